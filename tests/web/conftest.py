"""The page's server, in this process and on a free loopback port."""

import os
import shutil
import threading
from contextlib import ExitStack, closing, contextmanager

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from mdmem.web.desk import Desk
from mdmem.web.server import Server

PATIENCE = 60_000  # milliseconds; the first reply waits for litellm to load


class Served:
    def __init__(self, server):
        self.address = server.address
        self.origin, self.token = server.address.split("/?token=")
        self.http = httpx.Client(base_url=self.origin, trust_env=False, timeout=60)
        self.api = f"/{self.token}/api"

    def get(self, route, **query):
        return self.http.get(f"{self.api}/{route}", params=query)

    def post(self, route, **body):
        return self.http.post(f"{self.api}/{route}", json=body)


@contextmanager
def serving(folder):
    with closing(Desk(str(folder), None, None, lambda _: None)) as desk:
        server = Server(desk, "127.0.0.1", 0)
        thread = threading.Thread(target=server.serve_until_stopped, daemon=True)
        thread.start()
        served = Served(server)
        try:
            yield served
        finally:
            served.http.close()
            server.should_exit = True
            thread.join(10)


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda folder: stack.enter_context(serving(folder))


@pytest.fixture
def served(memory, project, serve):
    return serve(project)


# Not for the session: while Playwright runs, no other test can start an event loop in this thread.
@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, serve, project):
    faults = []
    context = browser.new_context(viewport={"width": 1400, "height": 800})
    context.set_default_timeout(PATIENCE)

    def opened(view=""):
        served, page = serve(project), context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(served.origin) or faults.append(request.url))
        page.goto(served.address + view)
        return page

    yield opened
    context.close()
    assert faults == []


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def ask(page, message):
    page.get_by_label("Message").fill(message)
    page.keyboard.press("Enter")
