import pytest

from edge_agent.errors import FalcnError
from trainer.gallery.judgements import read_verdicts, save_verdicts


def test_saving_again_adds_and_the_later_verdict_holds(tmp_path):
    save_verdicts(tmp_path, "first", {"a.jpg": True, "b.jpg": True, "gone.jpg": True})
    save_verdicts(tmp_path, "first", {"b.jpg": False})
    save_verdicts(tmp_path, "second", {"é.jpg": True})
    assert read_verdicts(tmp_path, ["a.jpg", "b.jpg", "é.jpg"]).toarray().tolist() == [[1, 0], [-1, 0], [0, 1]]
    assert read_verdicts(tmp_path, ["other.jpg"]) is None


def test_a_name_is_found_however_its_accents_are_stored(tmp_path):
    save_verdicts(tmp_path, "search", {"cafe\u0301.jpg": True, "th\u00e9.jpg": False})
    assert read_verdicts(tmp_path, ["caf\u00e9.jpg", "the\u0301.jpg"]).toarray().tolist() == [[1], [-1]]


@pytest.mark.parametrize(("text", "cause"), [('{"format": 1, "rel', "damaged"), ('{"format": 2}', "upgrade")])
def test_a_file_that_cannot_be_read_is_named_and_kept(tmp_path, text, cause):
    path = save_verdicts(tmp_path, "search", {"a.jpg": True})
    path.write_text(text)
    for use in (lambda: read_verdicts(tmp_path, ["a.jpg"]), lambda: save_verdicts(tmp_path, "search", {})):
        with pytest.raises(FalcnError, match=f"search.json.*{cause}"):
            use()
    assert path.read_text() == text


def write(gallery, files):
    for name, text in files.items():
        (gallery / name).write_text(text)


def test_a_verdict_follows_its_photo_and_never_passes_to_another_of_its_name(tmp_path):
    write(tmp_path, {"a.jpg": "1", "b.jpg": "2", "#1.mp4": "3"})
    save_verdicts(tmp_path, "search", {"a.jpg": True, "b.jpg": True, "#1.mp4#t=1.5": False})
    (tmp_path / "a.jpg").rename(tmp_path / "moved.jpg")
    (tmp_path / "#1.mp4").rename(tmp_path / "clip.mp4")
    write(tmp_path, {"a.jpg": "4", "b.jpg": "5"})
    names = ["a.jpg", "b.jpg", "moved.jpg", "clip.mp4#t=0.5", "clip.mp4#t=1.5"]
    assert read_verdicts(tmp_path, names).toarray().ravel().tolist() == [0, 0, 1, 0, -1]


def test_the_later_verdict_holds_under_a_photos_new_name(tmp_path):
    write(tmp_path, {"a.jpg": "1"})
    save_verdicts(tmp_path, "search", {"a.jpg": False})
    (tmp_path / "a.jpg").rename(tmp_path / "b.jpg")
    save_verdicts(tmp_path, "search", {"b.jpg": True})
    assert read_verdicts(tmp_path, ["b.jpg"]).toarray().tolist() == [[1]]
