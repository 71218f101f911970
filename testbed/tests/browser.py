"""Opens a report in headless Chromium."""

import contextlib
import os
import shutil

from playwright.sync_api import sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextlib.contextmanager
def opened(path, **options):
    """Yields the page. It must ask for nothing but itself, and raise no error, dialog or breach of its policy."""
    program = next(filter(None, map(shutil.which, ["google-chrome", "chromium", "chromium-browser"])), None)
    assert program, "Chromium is not on PATH; scripts/install-viewers installs it"
    with sync_playwright() as playwright:
        # Chromium has no sandbox for root.
        browser = playwright.chromium.launch(executable_path=program, args=QUIET, chromium_sandbox=os.geteuid() != 0)
        page = browser.new_page(**{"viewport": {"width": 1360, "height": 900}, "offline": True, **options})
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        page.goto(path.resolve().as_uri())
        yield page
        browser.close()
    assert (requests, complaints) == ([path.resolve().as_uri()], [])


def shown_rows(page):
    return page.locator("#resources tbody tr:not([hidden])").all_inner_texts()
