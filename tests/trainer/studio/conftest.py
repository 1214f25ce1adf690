"""A studio in this process for its requests, and a real one with Chromium for its page."""

import shutil
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.waiting import program, wait_until
from trainer.studio.server import create_app
from trainer.studio.workspace import Workspace

_PATIENCE_MS = 90_000
_CHROMIUM_FLAGS = (
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"),
    *("--disable-gpu", "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"),
)


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    """The studio keeps its state with the user, and its key and its broker in the folder that `_own_pins` replaces."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture
def folder(tmp_path, gallery):
    return shutil.copytree(gallery, tmp_path / "photos")


@pytest.fixture
def trained(folder, model):
    (folder / ".falcn").mkdir()
    shutil.copy(model, folder / ".falcn/model.falcn")
    return folder


class Api:
    """Requests as the page makes them."""

    def __init__(self, workspace):
        self.workspace, self.client = workspace, create_app(workspace, "secret", "once").test_client()

    def get(self, path, **query):
        return self.client.get(f"/api/{path}", query_string=query | {"token": "secret"})

    def put(self, path, data, **query):
        return self.client.put(f"/api/{path}", data=data, query_string=query | {"token": "secret"})

    def post(self, path, **value):
        return self.client.post(f"/api/{path}?token=secret", json=value)

    def finish(self, kind):
        wait_until(lambda: not self.workspace.runners[kind].busy, 120)
        return self.get("state").json["jobs"][kind]


@pytest.fixture
def api(folder):
    with closing(Workspace(folder)) as workspace:
        yield Api(workspace)


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_CHROMIUM_FLAGS)


@pytest.fixture
def open_studio(browser):
    """Starts `falcn studio` and gives its page, which must raise no error and load nothing from elsewhere."""
    faults = []

    def start(*arguments):
        command = [Path(sys.executable).with_name("falcn"), "studio", *arguments]
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(process.terminate)
        link = process.stdout.readline().strip()
        page = stack.enter_context(closing(browser.new_context())).new_page()
        page.set_default_timeout(_PATIENCE_MS)
        own = (link.partition("?")[0], "data:", "blob:")
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(link)
        return page

    with ExitStack() as stack:
        yield start
    assert not faults
