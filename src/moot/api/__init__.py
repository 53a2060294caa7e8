"""Everything that `import moot` offers. No other module is public."""

from moot.analysis import Summary, TeamSummary
from moot.analysis.comparison import Comparison, TeamChange
from moot.answers import Kind, register_kind
from moot.api.jobs import (
    ask,
    ask_async,
    label,
    label_async,
    probe,
    probe_async,
    run,
    run_async,
    train,
    train_async,
    tune,
    tune_async,
)
from moot.api.results import Run, compare, load, review
from moot.engine.scorers import scorer
from moot.models import (
    CallFailed,
    ContextOverflow,
    Message,
    Model,
    Reply,
    Request,
    TokenLogprob,
    TryAgain,
)
from moot.models.catalog import register_provider
from moot.models.scripted import scripted
from moot.questions import Question
from moot.teams import (
    Agent,
    Decision,
    FitData,
    Predictor,
    Score,
    Task,
    Team,
    Transcript,
    Turn,
    TurnResult,
    method,
    register_member,
)
from moot.workflow.review import Review

__all__ = [
    "Agent",
    "CallFailed",
    "Comparison",
    "ContextOverflow",
    "Decision",
    "FitData",
    "Kind",
    "Message",
    "Model",
    "Predictor",
    "Question",
    "Reply",
    "Request",
    "Review",
    "Run",
    "Score",
    "Summary",
    "Task",
    "Team",
    "TeamChange",
    "TeamSummary",
    "TokenLogprob",
    "Transcript",
    "TryAgain",
    "Turn",
    "TurnResult",
    "ask",
    "ask_async",
    "compare",
    "label",
    "label_async",
    "load",
    "method",
    "probe",
    "probe_async",
    "register_kind",
    "register_member",
    "register_provider",
    "review",
    "run",
    "run_async",
    "scorer",
    "scripted",
    "train",
    "train_async",
    "tune",
    "tune_async",
]
