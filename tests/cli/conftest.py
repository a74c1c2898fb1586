import os
import shutil

import pytest

QUIET = [
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        why = "needs Chromium on PATH, to drive pages in a browser"
        (pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip)(why)
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield chromium.new_context(viewport={"width": 1280, "height": 800})
