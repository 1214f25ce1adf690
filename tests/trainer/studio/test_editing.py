"""No change loses a photo, and each can be undone."""

import sys
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_agent.errors import FalcnError
from trainer.studio.editing import Editor
from trainer.studio.library import Library

START = {"cat/a.jpg": "1", "cat/b.jpg": "2", "dog/a.jpg": "3", "dog/pup/a.jpg": "4", ".falcn/inbox/a.jpg": "5"}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return Editor(Library(root))


def read(root):
    return {path.relative_to(root).as_posix(): path.read_text() for path in root.rglob("*") if path.is_file()}


LABELS = st.sampled_from(["cat", "Cat", "dog", "dog/pup", "cat/kitten", "new"])
ACTIONS = st.tuples(st.sampled_from(["move", "estrange", "remove", "restore", "rename", "drop"]), LABELS, LABELS)


def act(editor, root, action, pick):
    verb, label, other = action
    names = [item.name for number, item in enumerate(Library(root).scan()) if pick >> number & 1]
    with suppress(FalcnError):
        {
            "move": lambda: editor.move(names, label),
            "estrange": lambda: editor.move(names, None),
            "remove": lambda: editor.remove(names),
            "restore": lambda: editor.restore(names),
            "rename": lambda: editor.rename(label, other),
            "drop": lambda: editor.remove_label(label),
        }[verb]()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(ACTIONS, st.integers(1, 31)), max_size=6), st.none() | st.permutations(range(1, 13)))
def test_any_changes_keep_every_photo_and_undoing_in_turn_restores_all(actions, out_of_turn):
    with tempfile.TemporaryDirectory() as name:
        editor = write(root := Path(name).resolve(), START)
        for action, pick in actions:
            act(editor, root, action, pick)
        assert len(Library(root).scan()) == len(START)
        for step in out_of_turn or ():
            with suppress(FalcnError):
                editor.undo(step)
        while editor.latest and not out_of_turn:
            editor.undo(editor.latest.id)
        assert Counter(read(root).values()) == Counter(START.values())
        assert out_of_turn or read(root) == START


def test_undo_leaves_alone_what_has_changed_since(tmp_path):
    editor = write(tmp_path, START)
    step = editor.move(["cat/a.jpg", "cat/b.jpg"], "new")
    write(tmp_path, {"cat/a.jpg": "newcomer", "new/b.jpg": "replaced"})
    assert editor.undo(step.id) == "Undid: Moved 2 photos to new, but for 1 moved or changed since"
    assert read(tmp_path).items() >= {"cat/a.jpg": "newcomer", "cat/a (2).jpg": "1", "new/b.jpg": "replaced"}.items()


def test_an_added_photo_is_not_added_twice_and_goes_to_the_trash_when_undone(tmp_path):
    editor = write(root := tmp_path / "gallery", START)
    (new := tmp_path / "a.jpg").write_text("new")
    step = editor.add(new, " CAT ")
    assert not editor.add(new, "cat").moves
    editor.undo(step.id)
    assert read(root) == START | {".falcn/trash/cat/a (2).jpg": "new"}


def test_renaming_takes_the_whole_folder_or_merges_or_changes_only_the_case(tmp_path):
    editor = write(tmp_path, {"cat/a.jpg": "1", "cat/notes.txt": "2", "dog/a.jpg": "3"})
    editor.rename("cat", "Cat")
    editor.rename("dog", "cat")
    assert read(tmp_path) == {"Cat/a.jpg": "1", "Cat/notes.txt": "2", "Cat/a (2).jpg": "3"}


def test_what_belongs_to_a_photo_travels_with_it(tmp_path):
    files = {".falcn/inbox/a.jpg": "1", ".falcn/inbox/a.json": "2", "cat/b.heic": "3", "cat/b.MOV": "4"}
    editor = write(tmp_path, files)
    editor.remove([".falcn/inbox/a.jpg", "cat/b.heic"])
    assert read(tmp_path) == {f".falcn/trash/{name}": text for name, text in files.items()}
    editor.restore([item.name for item in Library(tmp_path).scan()])
    assert read(tmp_path) == files


@pytest.mark.parametrize(
    "label", ["..", "../out", "/top", ".falcn/trash", "a//b", "a\\b", "a\0", " ", "away", "away/x"]
)
def test_a_label_never_leads_out_of_the_gallery(tmp_path, label):
    editor = write(root := tmp_path / "gallery", START)
    (tmp_path / "elsewhere").mkdir()
    (root / "away").symlink_to(tmp_path / "elsewhere")
    before = read(tmp_path)
    for change in (lambda: editor.move(["cat/a.jpg"], label), lambda: editor.rename("cat", label)):
        with pytest.raises(FalcnError):
            change()
    assert read(tmp_path) == before


def test_links_are_left_alone_and_so_is_the_rest_of_their_selection(tmp_path):
    editor = write(tmp_path, START)
    (tmp_path / "dog/link.jpg").symlink_to("../cat/b.jpg")
    with pytest.raises(FalcnError, match="reached through a link"):
        editor.remove(["cat/a.jpg", "dog/link.jpg"])
    assert read(tmp_path) == START | {"dog/link.jpg": "2"}


def test_a_video_is_never_hidden_by_meeting_a_still_of_its_name(tmp_path):
    editor = write(tmp_path, {"cat/a.MOV": "1", "cat/b.heic": "2", "dog/a.jpg": "3", "dog/b.mov": "4"})
    editor.move(["cat/a.MOV", "cat/b.heic"], "dog")
    assert len(Library(tmp_path).scan()) == 4


def test_restoring_goes_to_the_label_as_it_is_spelled_now(tmp_path):
    editor = write(tmp_path, {"cat/a.jpg": "1", "cat/b.jpg": "2"})
    editor.remove(["cat/a.jpg"])
    editor.rename("cat", "Cat")
    editor.restore([".falcn/trash/cat/a.jpg"])
    assert read(tmp_path) == {"Cat/a.jpg": "1", "Cat/b.jpg": "2"}


@pytest.mark.skipif(sys.platform != "linux", reason="needs folders of any name")
@pytest.mark.parametrize("folders", [["caf\udce9"], ["a\\b"], ["cat", "cat "], ["caf\u00e9", "cafe\u0301"]], ids=ascii)
def test_every_label_that_is_listed_can_be_renamed_and_removed_whole(tmp_path, folders):
    editor = write(tmp_path, {f"{folder}/a.jpg": "1" for folder in folders})
    [label] = {item.photo.label for item in Library(tmp_path).scan()}
    step = editor.rename(label, "new")
    assert [item.photo.label for item in Library(tmp_path).scan()] == ["new"] * len(folders)
    editor.undo(step.id)
    editor.remove_label(label)
    assert [item.shelf for item in Library(tmp_path).scan()] == ["trash"] * len(folders)
