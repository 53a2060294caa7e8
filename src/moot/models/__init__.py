"""Language models behind one protocol."""

from moot.models.model import (
    CallFailed,
    ContextOverflow,
    Draw,
    Finish,
    Message,
    Model,
    Reply,
    Request,
    Thinking,
    Throttled,
    TokenLogprob,
    TryAgain,
    estimate_tokens,
)

__all__ = [
    "CallFailed",
    "ContextOverflow",
    "Draw",
    "Finish",
    "Message",
    "Model",
    "Reply",
    "Request",
    "Thinking",
    "Throttled",
    "TokenLogprob",
    "TryAgain",
    "estimate_tokens",
]
