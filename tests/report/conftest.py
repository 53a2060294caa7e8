import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")
def browser():
    """For one module only: while Playwright is up, this thread has an event loop running."""
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        stop = pytest.fail if os.environ.get("MOOT_REQUIRE_BROWSER") else pytest.skip
        stop("The page is tested in Chromium, and none is on the PATH; install it.")
    with sync_playwright() as playwright:
        # Chromium's sandbox cannot start as root.
        sandbox = not hasattr(os, "geteuid") or os.geteuid() != 0
        launched = playwright.chromium.launch(executable_path=program, chromium_sandbox=sandbox)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Opens a run's page. Any error, console message, dialog or request fails the test."""
    pages, troubles = [], []

    def open_page(folder, fragment="", **options):
        address = (Path(folder).resolve() / "report.html").as_uri()
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: troubles.append(str(what)))
        page.on("request", lambda sent: sent.url == address or troubles.append(sent.url))
        page.goto(f"{address}#{fragment}" if fragment else address)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert troubles == []
