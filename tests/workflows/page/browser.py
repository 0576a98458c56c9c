"""Headless Chromium, as found on PATH."""

import shutil
from contextlib import contextmanager

import pytest


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@contextmanager
def watched_tab(browser):
    """A tab with no network. It may log no error, open no dialog and ask for nothing but its own file."""
    context = browser.new_context(offline=True, viewport={"width": 1280, "height": 1000})
    tab, faults = context.new_page(), []
    tab.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
    tab.on("pageerror", faults.append)
    tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    tab.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
    yield tab
    context.close()
    assert not faults


def open_page(tab, folder):
    tab.goto((folder / "compare.html").as_uri())
    tab.wait_for_selector("body[data-ready]")
