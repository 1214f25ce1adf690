import json
import zipfile

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edge_agent import ModelError, Recognizer
from edge_agent.modelfile.archive import open_model
from edge_agent.modelfile.tables import Packed


def rewritten(model, target, change, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(model) as source, zipfile.ZipFile(target, "w", method) as copy:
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


@settings(max_examples=100, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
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


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(share=st.floats(0, 0.99999))
def test_a_file_cut_anywhere_is_refused(model, tmp_path, share):
    (tmp_path / "m").write_bytes(model.read_bytes()[: int(share * model.stat().st_size)])
    with pytest.raises(ModelError, match="damaged"):
        parts(tmp_path / "m")


def test_a_model_that_was_zipped_again_loads_unless_by_a_method_without_bounds(model, tmp_path):
    assert parts(rewritten(model, tmp_path / "m", lambda _, data: data, zipfile.ZIP_DEFLATED)) == parts(model)
    with pytest.raises(ModelError, match="unpack"):
        parts(rewritten(model, tmp_path / "m", lambda _, data: data, zipfile.ZIP_BZIP2))


def test_a_part_is_taken_in_pieces_and_never_past_its_end(model):
    with open_model(model) as file:
        whole = file.read("index")
        with file.stream("index") as take:
            assert take(10) + take(0) + take(20) == whole[:30]
        with pytest.raises(ModelError, match="too short"), file.stream("index") as take:
            take(len(whole) + 1)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.binary(max_size=20)))
def test_a_packed_list_comes_back_as_it_was(items):
    packed = msgspec.msgpack.decode(msgspec.msgpack.encode(Packed.of(items)), type=Packed)
    assert [packed[number] for number in range(len(packed))] == items
