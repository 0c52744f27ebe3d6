"""A headless browser, which can reach nothing but loopback."""

import json
import urllib.parse
import urllib.request

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from harness.waiting import until

FLAGS = [
    "--headless=new",
    "--no-sandbox",  # which cannot work as root
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def serve(project, *args, **options):
    """Starts `drover ui`, and returns the address that it prints."""
    client = project.spawn("ui", *args, **options)
    client.expect("\n")
    assert client.out, client.err
    return client.out.strip()


def fetch(url, route, **fields):
    """Calls a route of the page at `url` as its script does."""
    address = f"{url.replace('/?', f'/{route}?')}&{urllib.parse.urlencode(fields)}"
    with urllib.request.urlopen(address, timeout=60) as answer:
        return json.load(answer)


def listed(url):
    return {run["name"]: run for run in fetch(url, "runs")["runs"]}


class BaseBrowser:
    """What needs only WebDriver. A subclass sets `driver`, and adds what each browser does its own
    way: resize(), prefer(), complaints() and requests()."""

    def open(self, url):
        self.driver.get(str(url))

    def evaluate(self, expression, *args):
        return self.driver.execute_script(f"return {expression}", *args)

    def texts(self, selector):
        """Of the elements that are shown."""
        shown = "[...document.querySelectorAll(arguments[0])].filter((e) => e.checkVisibility())"
        return self.evaluate(f"{shown}.map((e) => e.innerText)", selector)

    def expect(self, selector, *parts):
        """Returns the text of those elements, once it has all the parts."""

        def look():
            text = "\n".join(self.texts(selector))
            return all(part in text for part in parts) and text

        try:
            return until(look, f"{parts} in {selector}")
        except AssertionError as error:
            raise AssertionError(f"{error}, on:\n{self.texts('body')[0][:3000]}") from None

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def click(self, selector, text=""):
        """Does it in one step, since a live page may replace the element at any time."""
        found = "[...document.querySelectorAll(arguments[0])]"
        found += ".find((e) => e.checkVisibility() && e.innerText.includes(arguments[1]))"
        click = f"[{found}].filter(Boolean).map((e) => e.click()).length"
        until(lambda: self.evaluate(click, selector, text), f"{selector} to click")

    def drag(self, selector, *points):
        """The points count from the element's top left corner. Just one makes a click."""
        box = self.evaluate("arguments[0].getBoundingClientRect()", self.find(selector))
        actions = ActionChains(self.driver, duration=0)
        pointer = actions.w3c_actions.pointer_action
        for index, (x, y) in enumerate(points):
            pointer.move_to_location(box["left"] + x, box["top"] + y)
            if index == 0:
                pointer.pointer_down()
        pointer.pointer_up()
        actions.perform()

    def press(self, *keys, holding=None):
        """Sends the keys to whatever has the focus."""
        actions = ActionChains(self.driver)
        if holding:
            actions.key_down(holding)
        actions.send_keys(*keys)
        if holding:
            actions.key_up(holding)
        actions.perform()

    def type(self, selector, text):
        """Replaces the text of an input, one key at a time."""
        self.evaluate("arguments[0].focus(), arguments[0].select()", self.find(selector))
        self.press(text or Keys.BACKSPACE)

    def column(self, name):
        """The cells under that heading, in the rows that the table has made."""
        index = self.texts("#tasks [role=columnheader]").index(name)
        return self.texts(f"#tasks .rows .row > :nth-child({index + 1})")

    def close(self):
        self.driver.quit()


class Browser(BaseBrowser):
    """Chromium."""

    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = "/usr/bin/chromium"
        for flag in FLAGS:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
        self.resize(1400, 2000)

    def resize(self, width, height, scale=1):
        metrics = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def complaints(self):
        """What the console has shown since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def requests(self):
        """The addresses that pages have asked for since the last call."""
        events = [json.loads(e["message"])["message"] for e in self.driver.get_log("performance")]
        sent = [event for event in events if event["method"] == "Network.requestWillBeSent"]
        urls = [event["params"]["request"]["url"] for event in sent]
        return [url for url in urls if not url.startswith(("data:", "chrome:"))]
