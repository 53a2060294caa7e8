import json
from pathlib import Path

import pytest

from moot.questions import Form, Layout, load_questions


@pytest.fixture
def load():
    """Write a file from text, bytes or records, and load it with any of the flags."""

    def load(name, content=None, **flags):
        if isinstance(content, list):
            content = "\n".join(map(json.dumps, content))
        if content is not None:
            Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        form = {key: flags.pop(key) for key in Form.__struct_fields__ if key in flags}
        return load_questions(name, Form(**form), Layout(**flags))

    return load


@pytest.fixture
def pairs(load):
    """As `load`, giving each question's text followed by its known answers."""
    return lambda *file, **flags: [(q.text, *q.answers) for q in load(*file, **flags).questions]
