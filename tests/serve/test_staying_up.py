"""Nothing that a caller sends, and no reader of its output, holds the server up."""

import json
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import openai
import pytest

SLOW = "^(a+)+$"
LONG = "a" * 60 + "!"


@contextmanager
def unread(server, *setup):
    """A server whose output and errors go to one pipe, and a connection to it."""
    code = "; ".join([*setup, "import moot.cli", "moot.cli.main()"])
    command = [sys.executable, "-c", code, "serve", "single", "--port", "0", "--log-content"]
    with subprocess.Popen(
        [*command, *server.flags], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        url = next(filter(None, (re.search(r"Serving at (\S+)", line) for line in process.stdout)))
        connection = HTTPConnection(urlsplit(url[1]).netloc, timeout=30)
        try:
            yield process, connection
        finally:
            connection.close()
            process.kill()


def send(connection, path, question=None):
    chat = {"model": "single", "messages": [{"role": "user", "content": question}]}
    connection.request("POST" if question else "GET", path, question and json.dumps(chat))
    response = connection.getresponse()
    return response.status, response.read().decode()


def fill_the_pipe(connection):
    for number in range(30):
        assert send(connection, "/v1/chat/completions", f"{number} {'word ' * 4000}")[0] == 200
    assert send(connection, "/health")[0] == 200


def test_a_late_reader_gets_every_line(server):
    with unread(server) as (process, connection):
        fill_the_pipe(connection)
        lines = [json.loads(process.stdout.readline()) for _ in range(30)]
    assert [int(line["question"].split()[0]) for line in lines] == list(range(30))


def test_with_no_reader_it_drops_lines_counts_them_and_can_be_stopped(server):
    small = "import moot.serve.output as output; output.MAX_WAITING_BYTES = 50_000"
    with unread(server, small) as (process, connection):
        fill_the_pipe(connection)
        dropped = re.search(r"\nmoot_dropped_log_lines (\d+)", send(connection, "/metrics")[1])
        assert 0 < int(dropped[1]) < 30
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0


def test_it_outlives_its_reader(server):
    with unread(server) as (process, connection):
        process.stdout.close()
        fill_the_pipe(connection)


def response_format(field, **more):
    schema = {"type": "object", "properties": {"code": field}, **more}
    return {"type": "json_schema", "json_schema": {"name": "x", "schema": schema}}


def test_a_slow_pattern_is_refused_wherever_it_is_checked(serve, server, tmp_path):
    (tmp_path / "text.toml").write_text(
        'method = "single"\nmodels = ["openai/scripted"]\n[form]\nkind = "text"'
    )
    (tmp_path / "label.toml").write_text(
        f'method = "single"\nmodels = ["openai/scripted"]\n[form]\nlabels = ["{LONG}", "b"]\n'
        'kind = "label"'
    )
    served = serve("single", "text.toml", "label.toml")
    slow = response_format({"type": "string", "pattern": SLOW})
    for model, reply, wanted in [
        ("single", json.dumps({"code": LONG}), slow),
        ("single", json.dumps({LONG: 1}), response_format({}, patternProperties={SLOW: {}})),
        ("text.toml", f"Final answer: {LONG}", slow),
        ("label.toml", "Final answer: b", slow),
    ]:
        server.script = lambda call, reply=reply: reply
        with pytest.raises(openai.BadRequestError) as refused:
            served.chat(model, response_format=wanted)
        assert refused.value.code == "schema_too_slow"
    server.script = lambda call: '{"code": "aaa"}'
    looks_ahead = response_format({"type": "string", "pattern": r"^(?!b)(a+)+$"})
    reply = served.chat("single", response_format=looks_ahead)
    assert json.loads(reply.choices[0].message.content) == {"code": "aaa"}
