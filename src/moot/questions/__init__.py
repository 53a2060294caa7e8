"""Questions, from files and generators."""

from moot.questions.layout import Layout
from moot.questions.load import load_questions
from moot.questions.question import Dataset, Form, Question, content_id

__all__ = ["Dataset", "Form", "Layout", "Question", "content_id", "load_questions"]
