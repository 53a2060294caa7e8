"""Load questions from files, benchmarks and generators."""

from moot.questions.generate import arithmetic
from moot.questions.load import load_questions
from moot.questions.question import Dataset, Form, Question, check_columns, content_id
from moot.questions.single import single_question
from moot.questions.table import as_text
from moot.settings import Layout

__all__ = [
    "Dataset",
    "Form",
    "Layout",
    "Question",
    "arithmetic",
    "as_text",
    "check_columns",
    "content_id",
    "load_questions",
    "single_question",
]
