import cv2
import pytest
from playwright.sync_api import expect

from trainer.gallery import samples
from trainer.teaching.enrolling import enroll
from trainer.training.retraining import labels_of


@pytest.fixture
def enrolled(trained, tmp_path):
    """The studio's model, with a label that the gallery lacks."""
    cv2.imwrite(str(photo := tmp_path / "night.jpg"), samples.photograph("the moon"))
    enroll(path := trained / ".falcn/model.falcn", "moon", photo)
    return path


def test_enrolled_photos_are_dropped_only_with_consent(enrolled, folder, open_studio):
    page = open_studio(folder)
    page.get_by_role("navigation").get_by_role("link", name="Train").click()
    page.get_by_label("Classic").check()
    (start := page.get_by_role("button", name="Train", exact=True)).click()
    expect(page.get_by_text("'moon' (1 photo: night.jpg)").first).to_be_visible()
    assert "moon" in labels_of(enrolled)
    page.get_by_label("Drop enrolled photos").check()
    start.click()
    expect(page.get_by_label("Drop enrolled photos")).to_have_count(0)
    assert labels_of(enrolled) == sorted(samples.TAUGHT)


def test_a_label_that_was_renamed_in_the_gallery_needs_none(trained, api):
    (trained / "cat").rename(trained / "kitten")
    api.post("train", preset="classic")
    assert not api.finish("training")["error"]
    assert {"cat", "kitten"} & set(labels_of(trained / ".falcn/model.falcn")) == {"kitten"}
