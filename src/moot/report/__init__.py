"""A run's results as terminal text, a web page, figures and exported files."""

from moot.report.export import labelled_table, long_rows, long_table, transcript_row, turns_table
from moot.report.summary import summary_of
from moot.report.terminal import plain, summary_view
from moot.report.transcripts import decision_view, question_view, round_view, transcript_view

__all__ = [
    "decision_view",
    "labelled_table",
    "long_rows",
    "long_table",
    "plain",
    "question_view",
    "round_view",
    "summary_of",
    "summary_view",
    "transcript_row",
    "transcript_view",
    "turns_table",
]
