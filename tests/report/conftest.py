import shutil

import pytest
from playwright.sync_api import sync_playwright


# Not for the whole session: Prefect's blocking calls turn asynchronous while Playwright's event loop runs.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs Chromium on PATH to open the reports")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser):
    """Open a report. The test fails if the page logs an error, opens a dialog or asks for any other file."""
    problems, pages = [], []

    def opened(path, width=1200, javascript=True):
        page = browser.new_page(viewport={"width": width, "height": 900}, java_script_enabled=javascript)
        pages.append(page)
        page.set_default_timeout(120_000)
        page.on("console", lambda message: message.type in ("error", "warning") and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("dialog", lambda dialog: problems.append(dialog.message))
        page.on("request", lambda request: request.url != path.as_uri() and problems.append(request.url))
        page.goto(path.as_uri())
        if javascript:
            page.wait_for_selector("body[data-ready]")
        return page

    yield opened
    for page in pages:
        page.close()
    assert not problems
