"""Retries, limits and replicas, on a clock that jumps ahead whenever everything is waiting."""

import asyncio
import random
import re
import selectors
import time
from email.utils import formatdate

import pytest
from models.calling import request, send_together

import moot
from moot.models import CallFailed, Reply, Throttled, TryAgain
from moot.models.catalog import register_provider
from moot.models.faults import ErrorResponse
from moot.models.model import TimedOut, Unreachable
from moot.models.network import Secrets
from moot.models.providers import Providers
from moot.models.replicas import Replicas
from moot.models.retrying import Retrying, SilenceWarning


class Jumping(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "everything waits for ever"
        self.now += timeout
        return []


def run(job):
    clock = Jumping()
    loop = asyncio.SelectorEventLoop(clock)
    loop.time = lambda: clock.now
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        return runner.run(job)


def now():
    return asyncio.get_running_loop().time()


class Fake:
    """Raises at once what `fault(request)` returns, or else takes a second to reply."""

    def __init__(self, fault=lambda request: None):
        self.fault = fault
        self.times, self.questions, self.crowds = [], [], []
        self.in_flight = 0

    async def complete(self, request):
        self.times.append(now())
        self.questions.append(request.draw.question)
        if fault := self.fault(request):
            raise fault
        self.in_flight += 1
        self.crowds.append(self.in_flight)
        await asyncio.sleep(1)
        self.in_flight -= 1
        return Reply("4", 150, 50)


@pytest.fixture
def fake(own_providers, real_waits):
    real_waits(1)
    model = Fake()
    register_provider("fake", lambda name: model)
    return model


def questions(count, model="fake/m", **options):
    return [request(model, question=f"q{n}", **options) for n in range(count)]


@pytest.mark.parametrize(
    ("headers", "body", "wait"),
    [
        ({"retry-after": "7"}, "", 7),
        ({"retry-after": "1.5"}, "", 1.5),
        ({"retry-after": "7", "retry-after-ms": "250"}, "", 0.25),
        ({"retry-after": "7", "retry-after-ms": "nan"}, "", 7),
        ({"retry-after": formatdate(1030, usegmt=True)}, "", 30),
        ({"retry-after": formatdate(10, usegmt=True)}, "", 0),
        ({"retry-after": "soon"}, "", None),
        ({}, '[{"error": {"details": [{"retryDelay": "37s"}]}}]', 37),
    ],
)
def test_the_forms_of_retry_after(monkeypatch, headers, body, wait):
    monkeypatch.setattr(time, "time", lambda: 1000)
    assert ErrorResponse(429, headers, body, Secrets([])).error("m").wait == wait


def test_an_asked_wait_is_kept_and_holds_no_place(fake):
    fake.fault = lambda request: len(fake.times) == 1 and Throttled("slow down", 90)
    run(send_together(questions(3), concurrency=1))
    assert fake.questions == ["q0", "q1", "q2", "q0"]
    assert fake.times[2] == 1
    assert fake.times[3] >= 90


def test_a_pause_of_hours_stops_the_job(fake):
    fake.fault = lambda request: Throttled("daily limit", 7200)
    with pytest.raises(moot.MootError, match=r"120 minutes \(daily limit\)"):
        run(send_together(questions(1)))


@pytest.mark.parametrize(
    ("fault", "attempts", "least", "most"),
    [(TryAgain, 16, 30, 70), (Throttled, 16, 90, 210), (Unreachable, 6, 2, 5)],
)
def test_giving_up(fake, fault, attempts, least, most):
    fake.fault = lambda request: fault("no")
    with pytest.raises(moot.MootError, match=f"tried {attempts} times") as failure:
        run(send_together(questions(1)))
    assert isinstance(failure.value, CallFailed) == (fault is not Unreachable)
    assert len(fake.times) == attempts
    assert least < fake.times[-1] < most


def test_thousands_of_calls_outlast_a_third_of_attempts_failing(fake):
    luck = random.Random(0)
    fake.fault = lambda request: luck.random() < 1 / 3 and TryAgain("no")
    assert len(run(send_together(questions(5000), concurrency=500))) == 5000
    assert len(fake.times) > 7000


def test_a_call_that_always_hangs_is_given_up_sooner(fake):
    async def hang(request):
        await asyncio.sleep(600)
        raise TryAgain("deadline")

    fake.complete = hang
    with pytest.raises(CallFailed, match="tried 7 times"):
        run(send_together(questions(1)))


class Hanging(Fake):
    """Misses a deadline of 600 s on the questions for which `fault(request)` is true."""

    async def complete(self, request):
        self.times.append(now())
        hangs = self.fault(request)
        await asyncio.sleep(600 if hangs else 1)
        if hangs:
            raise TimedOut(600)
        return Reply("4", 150, 50)


@pytest.mark.parametrize(("concurrency", "last_start"), [(16, 1201), (1, 1801)])
def test_a_server_that_hangs_on_every_call_stops_the_job(fake, concurrency, last_start):
    hung = Hanging(lambda request: True)
    register_provider("fake", lambda name: hung)
    with pytest.raises(moot.MootError, match="not answering") as stopped:
        run(send_together(questions(100), concurrency=concurrency))
    assert not isinstance(stopped.value, CallFailed)
    assert hung.times[-1] < last_start


def test_one_question_that_hangs_fails_alone(fake):
    hung = Hanging(lambda request: request.draw.question == "q0")
    register_provider("fake", lambda name: hung)
    with pytest.raises(CallFailed, match="tried 3 times"):
        run(send_together(questions(5)))


def test_one_wave_of_missed_deadlines_is_retried(fake):
    hung = Hanging(lambda request: len(hung.times) <= 8)
    register_provider("fake", lambda name: hung)
    assert len(run(send_together(questions(8), concurrency=8))) == 8
    assert len(hung.times) > 8


def test_silence_is_logged_early_and_ever_less_often_but_steady_replies_are_not(caplog):
    async def ask(model, count):
        async def one_after_another():
            for each in questions(count):
                await model.complete(each)

        await asyncio.gather(one_after_another(), one_after_another(), return_exceptions=True)

    run(ask(SilenceWarning(Fake(), "fake/m", 600), 100))
    assert caplog.text == ""
    run(ask(SilenceWarning(Hanging(lambda request: True), "fake/m", 600), 1))
    assert re.findall(r"fake/m for (\d+) s, with 2 calls", caplog.text) == [
        "30",
        "90",
        "210",
        "450",
    ]


def test_a_hung_http_server_is_logged_before_the_deadline_and_stops_the_job(
    server, monkeypatch, caplog
):
    monkeypatch.setenv("MOOT_TIMEOUT", "0.3")
    server.script = lambda call: asyncio.sleep(60)
    with pytest.raises(moot.MootError, match="not answering"):
        asyncio.run(send_together(questions(40, "openai/m"), [server.url]))
    assert "No reply from openai/m" in caplog.messages[0]
    assert len(server.calls) <= 12


def test_a_server_that_has_answered_is_given_time_to_restart(fake):
    fake.fault = lambda request: 0 < now() < 25 and Unreachable("refused")
    assert len(run(send_together(questions(2), concurrency=1))) == 2


def test_concurrency_backs_off_on_429_and_recovers(fake):
    fake.fault = lambda request: now() < 100 and fake.in_flight >= 4 and Throttled("too many")
    run(send_together(questions(2000), concurrency=32))
    assert len(fake.times) - 2000 < 150
    assert max(fake.crowds) == max(fake.crowds[-100:]) == 32


def test_one_models_429s_do_not_slow_another(fake):
    other = Fake(lambda request: now() < 20 and Throttled("too many"))
    register_provider("other", lambda name: other)
    run(send_together(questions(30, "other/m") + questions(80), concurrency=8))
    assert fake.times[-1] == 9


def test_a_tight_rate_limit_fails_no_call(fake):
    def six_a_minute(request):
        return len(fake.crowds) >= 6 * (now() // 60 + 1) and Throttled("too many")

    fake.fault = six_a_minute
    assert len(run(send_together(questions(60), concurrency=16))) == 60


def busiest_minute(times):
    return max(sum(start <= t < start + 59.999 for t in times) for start in times)


def test_rpm_counts_retries_too(fake):
    fake.fault = lambda request: len(fake.times) % 3 == 0 and TryAgain("no")
    run(send_together(questions(100), concurrency=16, rpm=30))
    assert busiest_minute(fake.times) == 30


def test_tpm_counts_what_replies_used_rather_than_their_caps(fake):
    run(send_together(questions(100, max_tokens=1000), concurrency=16, tpm=5000))
    assert 4000 <= busiest_minute(fake.times) * 200 <= 5000


@pytest.mark.parametrize(("prefix", "calls"), [("azure", 4), ("vllm", 8)])
def test_azures_tpm_counts_the_whole_cap(provider, monkeypatch, prefix, calls):
    provider(prefix)
    fake = Fake()

    async def without_http(*arguments):
        return fake

    # A socket cannot be waited for on the clock that jumps.
    monkeypatch.setattr(Providers, "_open_http", without_http)

    async def job():
        async with Providers([f"{prefix}/m"], tpm=5000).connect(1) as model:
            for each in questions(8, f"{prefix}/m", max_tokens=1000):
                await model.complete(each)

    run(job())
    assert busiest_minute(fake.times) == calls


def test_a_call_larger_than_tpm_goes_alone(fake):
    run(send_together(questions(2), tpm=50))
    assert fake.times[1] - fake.times[0] >= 60


@pytest.mark.parametrize("fault", [Unreachable("gone"), TryAgain("gone"), TimedOut(600)])
def test_a_replica_that_dies_loses_only_its_questions_and_gets_them_back(real_waits, fault):
    real_waits(1)
    copies = [Fake(), Fake(), Fake()]
    model = Retrying(Replicas(copies))

    async def served():
        for copy in copies:
            copy.questions.clear()
        await asyncio.gather(*map(model.complete, questions(60)))
        return [set(copy.questions) for copy in copies]

    async def story():
        homes = await served()
        assert sum(map(len, homes)) == 60
        assert min(map(len, homes)) > 10
        copies[0].fault = lambda request: fault
        _, second, third = await served()
        assert (second > homes[1], third > homes[2], len(second) + len(third)) == (True, True, 60)
        assert len(copies[0].questions) <= 3
        copies[0].fault = lambda request: None
        await asyncio.sleep(10)
        assert len((await served())[0]) == 1
        assert await served() == homes

    run(story())
