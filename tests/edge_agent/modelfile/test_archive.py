import json
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edge_agent import ModelError, Recognizer
from edge_agent.modelfile.archive import open_model


def rewritten(model, target, change):
    with zipfile.ZipFile(model) as source, zipfile.ZipFile(target, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, change(name, source.read(name)))
    return target


def test_it_holds_no_path_of_the_workstation(model, gallery):
    assert str(gallery.parent).encode() not in model.read_bytes()


def test_a_newer_format_asks_for_an_upgrade(model, tmp_path):
    newer = rewritten(model, tmp_path / "m", lambda name, data: json.dumps({"format": 99}) if "." in name else data)
    with pytest.raises(ModelError, match=r"format 99.*upgrade falcn"):
        Recognizer.load(newer)


def test_a_changed_part_fails_its_checksum(model, tmp_path):
    changed = rewritten(model, tmp_path / "m", lambda name, data: data if "." in name else data[::-1])
    with pytest.raises(ModelError, match="wrong checksum"):
        Recognizer.load(changed)


@pytest.mark.parametrize(("content", "cause"), [(None, "No such file"), (b"hello", "not a falcn model")])
def test_what_is_no_model_is_named(tmp_path, content, cause):
    if content:
        (tmp_path / "shop.falcn").write_bytes(content)
    with pytest.raises(ModelError, match=f"shop.falcn: {cause}"):
        Recognizer.load(tmp_path / "shop.falcn")


def parts(path):
    with open_model(path) as file:
        return file.id, [file.read(name) for name in file.manifest.parts]


@settings(max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(place=st.integers(-1200, 1200), flip=st.integers(1, 255))
def test_damage_to_the_headers_is_refused_or_harmless(model, tmp_path, place, flip):
    data = bytearray(model.read_bytes())
    data[place] ^= flip
    (tmp_path / "m").write_bytes(data)
    try:
        found = parts(tmp_path / "m")
    except ModelError:
        return
    assert found == parts(model)
