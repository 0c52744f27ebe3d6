"""Headless Firefox, with the methods of `Browser`."""

import os
import socket

from selenium import webdriver
from selenium.webdriver.firefox.service import Service

from harness.browser import BaseBrowser
from harness.project import REPOSITORY

GECKODRIVER = REPOSITORY / "build/geckodriver/bin/geckodriver"

# Loopback never goes through a proxy. All else does, and is refused there.
PREFERENCES = {
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.allow_bypass": False,
    "network.proxy.failover_direct": False,
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.connectivity-service.enabled": False,
    "network.captive-portal-service.enabled": False,
    "general.smoothScroll": False,
}

# Only the requests of pages have a browsing context.
WATCH_REQUESTS = """
    window.requested = [];
    Services.obs.addObserver((channel) => {
        channel.QueryInterface(Ci.nsIHttpChannel);
        if (channel.loadInfo.browsingContextID) window.requested.push(channel.URI.spec);
    }, "http-on-modify-request");
"""
TAKE_ERRORS = """
    const all = Services.console.getMessageArray();
    Services.console.reset();
    return all
        .filter((each) => each instanceof Ci.nsIScriptError && each.flags === each.errorFlag)
        .filter((each) => /^(http|file):/.test(each.sourceName))
        .map((each) => each.message);
"""
RESIZE = """
    const [width, height] = [...arguments].map((side) => `${side}px`);
    Object.assign(gBrowser.selectedBrowser.style,
        { width, height, minWidth: width, maxWidth: width, minHeight: height, maxHeight: height });
"""


class Firefox(BaseBrowser):
    def __init__(self):
        assert GECKODRIVER.exists(), "run scripts/conda geckodriver"
        self.closed_port = socket.socket()
        self.closed_port.bind(("127.0.0.1", 0))
        port = self.closed_port.getsockname()[1]
        options = webdriver.FirefoxOptions()
        options.binary_location = "/usr/bin/firefox-esr"
        options.add_argument("-headless")
        proxy = {"network.proxy.http_port": port, "network.proxy.ssl_port": port}
        for name, value in (PREFERENCES | proxy).items():
            options.set_preference(name, value)
        words = ["--allow-system-access"]
        service = Service(str(GECKODRIVER), service_args=words, log_path=os.devnull)
        self.driver = webdriver.Firefox(service=service, options=options)
        self.driver.set_window_size(1500, 2200)
        self.resize(1400, 2000)
        self.in_browser(WATCH_REQUESTS)

    def in_browser(self, script, *args):
        """Runs the script in Firefox's own window, instead of in the page."""
        with self.driver.context(self.driver.CONTEXT_CHROME):
            return self.driver.execute_script(script, *args)

    def resize(self, width, height):
        self.in_browser(RESIZE, width, height)

    def prefer(self, scheme):
        setting = "layout.css.prefers-color-scheme.content-override"
        self.in_browser("Services.prefs.setIntPref(...arguments)", setting, int(scheme == "light"))

    def complaints(self):
        """Leaving a page fails its requests, and Firefox ends it before it can handle that."""
        return [text for text in self.in_browser(TAKE_ERRORS) if "ui` does not answer" not in text]

    def requests(self):
        return self.in_browser("return window.requested.splice(0)")

    def close(self):
        super().close()
        self.closed_port.close()
