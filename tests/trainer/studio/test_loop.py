"""A newcomer's whole loop, in real Chromium, with real mosquitto and the agent command that the page gives."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

from tests.support.cameras import jpeg
from tests.support.fleet import model_id
from tests.support.waiting import wait_until
from trainer.gallery import samples


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def visit(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()


def choose(page, button, files):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files(files)


def train(page, folder):
    visit(page, "Train")
    page.get_by_label("Classic").check()
    press(page, "Train")
    expect(page.get_by_text("The model is ready.")).to_be_visible()
    expect(page.get_by_role("row", name="Model").last).to_contain_text(model_id(folder / ".falcn/model.falcn")[:6])


def push(page):
    visit(page, "Devices")
    press(page, "Push")
    expect(page.get_by_role("article", name="till")).to_contain_text("Latest model")
    expect(page.get_by_text("till: updated")).to_be_visible()


@contextmanager
def running(script, folder):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["sh", "-c", script.replace("\nfalcn-agent", "\nexec falcn-agent")]
    with subprocess.Popen(command, cwd=folder, env=environment) as process:
        try:
            yield
        finally:
            process.terminate()


def test_from_an_empty_folder_to_a_device_that_learns(tmp_path, open_studio, broker, subscriber, gallery, sights):
    folder = tmp_path / "my photos"
    page = open_studio(folder)
    for label in ("cat", "coffee", "rocket"):
        press(page, "Add a thing")
        page.get_by_label("Label", exact=True).fill(label)
        page.keyboard.press("Enter")
        choose(page, f"Add photos: {label}", sorted((gallery / label).iterdir()))
        expect(page.get_by_role("button", name=f"{label}/whole.jpg")).to_be_visible()
    assert (folder / "cat/near.jpg").read_bytes() == (gallery / "cat/near.jpg").read_bytes()
    train(page, folder)

    visit(page, "Search")
    choose(page, "Choose a picture", {"name": "cat.jpg", "mimeType": "image/jpeg", "buffer": jpeg(sights["cat"])})
    expect(page.locator(".verdict")).to_have_text("cat")
    preview = page.get_by_alt_text("The picture asked about")
    clean = preview.get_attribute("src")
    page.get_by_label("Noise").fill("0.4")
    expect(preview).not_to_have_attribute("src", clean)
    hits = page.get_by_role("list", name="Nearest photos").get_by_role("listitem")
    hits.filter(has_text="rocket").first.get_by_role("button", name="Relevant", exact=True).click()
    expect(hits.first).to_contain_text("rocket")
    expect(hits.first.locator(".box")).to_be_visible()
    press(page, "Clear")
    expect(hits.first).to_contain_text("cat")
    hits.first.get_by_role("button", name="Relevant", exact=True).click()
    press(page, "Save the marks")
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert "cat/" in next(folder.glob(".falcn/feedback/*.json")).read_text()

    visit(page, "Map")
    expect(page.get_by_text("12 photos in")).to_be_visible()

    visit(page, "Devices")
    page.get_by_label("Address").fill(broker.url)
    press(page, "Connect")
    page.get_by_label("Name", exact=True).fill("till")
    page.get_by_label("Camera", exact=True).fill("mqtt:my pictures")
    events = page.get_by_role("list", name="Events")
    with running(page.locator("pre", has_text="falcn-agent run").inner_text(), tmp_path):
        expect(page.get_by_role("article", name="till")).to_contain_text("Waits for a model")
        push(page)
        first = model_id(folder / ".falcn/model.falcn")
        moon = samples.photograph("the moon")
        for picture in (moon[:400, :400], moon[100:, 100:], moon[:400, 100:], sights["coffee"]):
            subscriber.publish("my pictures", jpeg(picture))
        expect(events).to_contain_text("coffee appeared")
        wait_until(subscriber.events)
        assert {event["label"] for event in subscriber.events()} == {"coffee"}

        visit(page, "Inbox")
        press(page, "Fetch from devices")
        unknown = page.get_by_role("article").filter(has_text="unknown")
        expect(unknown).to_have_count(1)
        unknown.get_by_label("Label for the group").fill("moon")
        page.keyboard.press("Enter")
        expect(unknown).to_have_count(0)
        assert len(list(folder.glob("moon/*.jpg"))) == 3

        train(page, folder)
        expect(page.get_by_role("row", name="Model").last).to_contain_text(first[:6])
        push(page)
        subscriber.publish("my pictures", jpeg(moon[50:460, 40:450]))
        expect(events).to_contain_text("moon appeared")

        press(page, "Roll back")
        expect(page.get_by_role("article", name="till")).to_contain_text(first[:6])
