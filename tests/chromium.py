"""The installed Chromium, headless and off the network."""

import os
import shutil
from contextlib import contextmanager

import pytest

FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"


@contextmanager
def chromium():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("needs chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        flags = [*FLAGS.split(), "--disable-sync"]
        with playwright.chromium.launch(executable_path=path, args=flags, chromium_sandbox=not is_root) as browser:
            yield browser
