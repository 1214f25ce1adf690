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
