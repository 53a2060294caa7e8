"""Questions, from files and generators."""

from moot.questions.load import load_questions
from moot.questions.question import Dataset, Form, Question, content_id

__all__ = ["Dataset", "Form", "Question", "content_id", "load_questions"]
