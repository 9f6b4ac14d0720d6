"""The page in a browser, as a reader meets it."""

import time

from symscope.commands.check.page.command import page
from symscope.inputs.install.wheel import closing_wheels
from symscope.inputs.keywords import selection_of
from symscope.pipeline import Pipeline


def html_of(targets, changed=lambda report: report, **options):
    analyses = []
    with closing_wheels():
        report = Pipeline(selection_of(targets, options)).report(keep=analyses)
        return page(changed(report), analyses, config=None)


class Tab:
    def __init__(self, driver, folder):
        self.driver, self._file = driver, folder / "page.html"
        self.run = driver.execute_script

    def open(self, html, scheme="light"):
        self._file.write_text(html, "ascii")
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        self.driver.get(self._file.as_uri())
        deadline = time.monotonic() + 20
        while self.text("#status").startswith("Reading") and time.monotonic() < deadline:
            time.sleep(0.02)

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        found = self.run(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
        )
        return [" ".join(text.split()) for text in found]

    def text(self, selector):
        return self.texts(selector)[0]

    @property
    def focused(self):
        return self.driver.switch_to.active_element

    def search(self, query):
        """The names that are shown."""
        self.run(
            "query.value = arguments[0]; query.dispatchEvent(new Event('input'))",
            query,
        )
        return self.texts("#results .symbol")

    def errors(self):
        return [entry["message"] for entry in self.driver.get_log("browser")]
