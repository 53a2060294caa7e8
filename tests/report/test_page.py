import base64
import json
import re
import zlib
from pathlib import Path

import pytest
from playwright.sync_api import expect
from scripted_server import ScriptedServer, error

import moot
from moot.report.publishing import open_report
from moot.run_folder import read_folder, summary_of

MARKUP = '</script><!-- <img src="none.png" onerror="alert(1)"><b>bold</b> & $x$ {{ 1 + 1 }}'
TALKERS, LONER = "society:traits=oe,rounds=D", "<b>loner</b>"
QUESTIONS = 10


def script(call):
    """q0 gets markup, q1 a change of mind, q2 a wrong answer, q3 no answer and q4 an outage."""
    n = int(re.findall(r"What is (\d+)", call.everything)[-1])
    if n == 3:
        return "No idea."
    if n == 4:
        return error(400, MARKUP)
    wrong = n == 2 or (n == 1 and "<reply>" not in call.prompt)
    reasons = MARKUP if n == 0 else f"Here are my long and careful reasons, no. {call.number}."
    return f"{reasons}\nFinal answer: {n + 2 + wrong}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("page")
    rows = (
        {"id": f"q{n}", "question": f"What is {n} + 2? <i>", "answer": n + 2, "<u>": MARKUP}
        for n in range(QUESTIONS)
    )
    data = out / "questions.jsonl"
    data.write_text("\n".join(map(json.dumps, rows)))
    server = ScriptedServer()
    server.script = script
    teams = {TALKERS: TALKERS, LONER: "single"}
    moot.run(str(data), teams=teams, out=out, baselines=False, **server.settings)
    server.close()
    with pytest.MonkeyPatch.context() as patch, read_folder(out) as run:
        patch.setattr("moot.report.page.archive.CHUNK_TRANSCRIPTS", 4)
        with open_report(run, summary_of(run, by=["<u>"])) as report:
            report.write(out)
    return out


def expect_listed(page, *ids):
    about = page.locator(".gist small")
    expect(about).to_have_text([re.compile(f" · {name} · ") for name in ids])


def test_filters_search_and_pages(visit, folder):
    page = visit(folder)
    expect(page.locator("#count")).to_have_text("1–15 of 20 transcripts")
    page.click("#next")
    expect_listed(page, "q7", "q8", "q8", "q9", "q9")
    expect(page.locator("#next")).to_be_disabled()

    page.check("#changed")
    expect_listed(page, "q1")
    page.click(".transcript > summary")
    expect(page.get_by_text("changed its mind from 4")).to_have_count(2)
    page.uncheck("#changed")

    page.select_option("#team", label=LONER)
    for outcome, ids in {"wrong": ["q1", "q2"], "unparsed": ["q3"], "failed": ["q4"]}.items():
        page.select_option("#outcome", outcome)
        expect_listed(page, *ids)

    page.select_option("#outcome", "")
    for words, ids in {"FINAL ANSWER: 11": ["q9"], "is 5 + 2?": ["q5"], "q7": ["q7"]}.items():
        page.fill("#search", words)
        expect_listed(page, *ids)
    page.fill("#search", "nowhere")
    expect(page.locator("#count")).to_have_text("No transcripts match")


def test_markup_shows_as_text_and_prompts_are_whole(visit, folder):
    page = visit(folder)
    page.click(".transcript > summary")
    with read_folder(folder) as run:
        turns = list(run.transcripts("q0")[0].turns())
    expect(page.locator(".reply")).to_have_count(4)
    assert page.locator(".reply").all_text_contents() == [f"{MARKUP}\nFinal answer: 2"] * 4
    assert page.locator(".prompt").all_text_contents() == [turn.prompt for turn in turns]
    expect(page.locator("#table-teams")).to_contain_text(LONER)
    expect(page.locator("#table-breakdown-1 h3")).to_have_text("Accuracy by <u>")
    assert page.locator("td b, th b, h3 u, .gist i, img:not(picture img)").count() == 0
    first, second = (page.locator(".turn").nth(n).bounding_box() for n in (0, 1))
    assert first["y"] == second["y"]


def test_a_heading_sorts_its_table(visit, folder):
    page = visit(folder)
    names = page.locator("#table-teams td:first-child")
    talkers = "1 overconfident + 1 easy-going: debate"
    for order in ([talkers, LONER], [LONER, talkers]):
        page.click("#table-teams th:has-text('Tokens')")
        expect(names).to_have_text(order)


def test_the_page_fits_a_phone_and_its_figures_follow_the_theme(visit, folder):
    page = visit(folder, viewport={"width": 360, "height": 700}, color_scheme="dark")
    page.click(".transcript > summary")
    expect(page.locator(".reply")).to_have_count(4)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    image = page.locator("#figure-accuracy-spend img")
    assert image.evaluate("image => image.naturalWidth") > 0
    svg = base64.b64decode(image.evaluate("image => image.currentSrc").partition(",")[2]).decode()
    paper = page.evaluate("getComputedStyle(document.body).getPropertyValue('--paper')")
    assert f"fill: {paper}" in svg


def test_a_reply_is_stored_once_though_prompts_quote_it(folder):
    html = Path(folder, "report.html").read_text("utf-8")
    chunks = re.findall(r'id="chunk-\d+">(.*)</script>', html)
    stored = b"".join(zlib.decompress(base64.b64decode(chunk)) for chunk in chunks)
    numbers = re.findall(rb"reasons, no\. (\d+)", stored)
    assert len(chunks) > 1
    assert len(numbers) == len(set(numbers)) > QUESTIONS
    assert "default-src &#39;none&#39;" in html
