"""The page in real Chromium, apart from the main loop."""

import json
import re

from playwright.sync_api import expect

from tests.support.cameras import jpeg

MARKUP = "<img src=x onerror=alert(1)>"


def drop(page, target, *paths):
    """As from a file manager."""
    box, session = target.bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": box["x"] + 5, "y": box["y"] + 5, "data": data})


def test_the_gallery_by_keyboard_mouse_and_webcam(open_studio, tmp_path, sights):
    page = open_studio(folder := tmp_path / "photos")
    page.get_by_role("button", name="Try sample photos").click()
    page.get_by_role("button", name="astronaut/left.jpg").focus()
    for key in ("Space", "ArrowRight", "Space", "m"):
        page.keyboard.press(key)
    page.keyboard.type("people\n")
    expect(page.get_by_role("heading", name="people")).to_be_attached()
    assert sorted(path.name for path in (folder / "people").iterdir()) == ["left.jpg", "near.jpg"]
    page.keyboard.press("Control+z")
    expect(page.get_by_role("button", name="astronaut/near.jpg")).to_be_visible()
    assert not (folder / "people").exists()

    page.get_by_role("button", name="astronaut/near.jpg").drag_to(page.get_by_role("heading", name="cat"))
    expect(page.get_by_role("button", name="cat/near (2).jpg")).to_be_visible()

    for name, data in {
        "new.jpg": jpeg(sights["cat"]),
        "broken.jpg": b"text",
        "all/mug/a.jpg": jpeg(sights["coffee"]),
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    drop(page, page.get_by_role("heading", name="Gallery"), tmp_path / "all")
    expect(page.get_by_text("21 photos of 6 things")).to_be_visible()
    assert (folder / "mug/a.jpg").is_file()
    drop(page, page.get_by_role("heading", name="cat"), tmp_path / "broken.jpg", tmp_path / "new.jpg")
    expect(page.get_by_text("Not added: broken.jpg")).to_be_visible()
    assert (folder / "cat/new.jpg").read_bytes() == jpeg(sights["cat"])

    page.get_by_role("button", name="Take photos: cat").click()
    page.get_by_role("button", name="Take a photo").click()
    expect(page.get_by_text("1 photo taken")).to_be_visible()
    assert len(list(folder.glob("cat/webcam*.jpg"))) == 1

    page.get_by_role("button", name="Done").click()
    for number in range(1000):
        (folder / f"{number:03}.jpg").write_bytes(number.to_bytes(2, "big"))
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.get_by_text("1,023 photos")).to_be_visible()
    page.get_by_role("button", name="cat/new.jpg").press("End")
    expect(page.get_by_role("button", name="999.jpg")).to_be_in_viewport()
    assert page.locator(".thumb").count() < 200


def test_labels_and_the_brokers_words_stay_text_and_fit_a_phone(open_studio, trained, broker, subscriber):
    (trained / "cat").rename(trained / MARKUP)
    subscriber.publish(f"falcn/{MARKUP}/availability", "online", retain=True)
    page = open_studio(trained, "--broker", broker.url)
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    page.keyboard.press("5")
    expect(page.get_by_role("article", name=MARKUP)).to_be_visible()
    event = {"label": MARKUP, "score": 1, "cluster": 0, "candidates": [], "neighbors": [], "objects": [], "type": "new"}
    event |= dict.fromkeys(("id", "time", "device", "camera", "model"), MARKUP)
    for payload in ("[", json.dumps(event), json.dumps(event), json.dumps(event | {"seq": 1, "type": "end"})):
        subscriber.publish("falcn/x/camera/match", payload)
    lines = page.get_by_role("list", name="Events").get_by_role("listitem")
    expect(lines).to_contain_text([f"{MARKUP} left", f"{MARKUP} appeared"])
    assert (lines.count(), page.locator("img[src=x]").count()) == (2, 0)
    page.keyboard.press("2")
    for warning in ("made or changed by a command", "The next model will not know these"):
        expect(page.get_by_text(warning)).to_be_visible()
    caption = "async () => (await import('/page/js/views/map-painter.js')).captionOf(['pets/cat', 'dog', 'horse'], 9)"
    assert page.evaluate(caption) == "cat, dog +1"
    for number, view in enumerate(("Gallery", "Train", "Search", "Map", "Devices", "Inbox"), 1):
        page.keyboard.press(str(number))
        expect(page).to_have_title(re.compile(view))
        too_wide = "all => all.filter(element => element.scrollWidth > element.clientWidth).length"
        assert page.locator("html, .view, .scroll").evaluate_all(too_wide) == 0, view

    page.keyboard.press("3")
    page.get_by_role("button", name="One from the gallery").click()
    expect(page.locator(".verdict")).to_be_visible()
    (trained / ".falcn/model.falcn").write_text("words")
    expect(page.locator(".verdict")).to_be_hidden()
