"""The tests' own browser: conda-forge's Firefox, in the cache that builds use, driven by Playwright."""

import os
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

import support
from fluidlean.toolchain import conda

# The package does not name the libraries that it expects of a desktop.
PACKAGES = ["firefox=157", "gtk3", "alsa-lib", "font-ttf-dejavu-sans-mono"]


@contextmanager
def firefox(home):
    prefix = conda.install(PACKAGES, support.cache() / "conda" / "firefox")
    with sync_playwright() as playwright:
        browser = playwright.firefox.launch(
            channel="moz-firefox",
            executable_path=prefix / "bin" / "FirefoxApp" / "firefox",
            env={"HOME": str(home), "PATH": os.environ["PATH"], "LD_LIBRARY_PATH": str(prefix / "lib")},
            firefox_user_prefs={"network.dns.disabled": True, "browser.chrome.site_icons": False},
        )
        yield browser
        browser.close()
