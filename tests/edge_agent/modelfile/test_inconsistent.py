"""Model files whose checksums are right, but whose contents are not. Each is tried with little memory to spare."""

import hashlib
import json
import zipfile

import msgspec
import pytest

from edge_agent import ModelError, Recognizer
from edge_agent.modelfile.archive import MANIFEST, MAX_FILE_BYTES, open_model, write_model
from tests.support.inputs import outcomes_within

SETUP = """
import numpy as np
from edge_agent import Recognizer
from edge_agent.modelfile.archive import open_model

def load_and_answer(path):
    recognizer = Recognizer.load(path)
    try:
        recognizer.recognize(np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8), top=99)
    except Exception as error:
        return f"unexpected after loading: {error!r}"
    return "answers"

def check(path):
    with open_model(path) as model:
        for name in model.manifest.parts:
            model.check(name)
    return "whole"
"""


def corruptions(value):
    """Every way to get one value of a table wrong, by name."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 1)):
            for name, wrong in corruptions(value[key]):
                yield f"{key}.{name}", value | {key: wrong} if isinstance(value, dict) else [wrong, *value[1:]]
    if isinstance(value, bytes):
        yield from {"ones": b"\xff" * len(value), "large": b"\x7f" * len(value)}.items()
    if isinstance(value, bytes | list):
        yield from {"empty": value[:0], "shorter": value[:-8], "twice": value * 2}.items()
    if isinstance(value, int | float):
        yield from {"zero": 0, "negative": -1, "less": value - 1, "more": value + 1, "huge": 2**31 - 1}.items()


def test_tables_that_disagree_are_refused_at_loading_or_do_no_harm(model, tmp_path):
    with open_model(model) as file:
        manifest, parts = file.manifest, {name: file.read(name) for name in file.manifest.parts}
    cases = {f"no {name}": (manifest, {other: parts[other] for other in parts.keys() - {name}}) for name in parts}
    for part in ("photos", "index"):
        cases[f"half of {part}"] = manifest, parts | {part: parts[part][: len(parts[part]) // 2]}
        for name, table in corruptions(msgspec.msgpack.decode(parts[part])):
            cases[f"{part}.{name}"] = manifest, parts | {part: msgspec.msgpack.encode(table)}
    for key in ("labels", "encoders"):
        for name, wrong in corruptions(msgspec.to_builtins(getattr(manifest, key))):
            cases[f"{key}.{name}"] = msgspec.structs.replace(manifest, **{key: wrong}), parts
    for name, contents in cases.items():
        with (tmp_path / name).open("wb") as target:
            write_model(target, *contents)

    outcomes = outcomes_within(300, SETUP, "load_and_answer(path)", [model, *(tmp_path / name for name in cases)])
    assert outcomes.pop(0) == "answers"
    assert {n: told for n, told in zip(cases, outcomes, strict=True) if "unexpected" in told or "memory" in told} == {}


@pytest.mark.parametrize("fixture", ["dual_model", "lite_model"])
def test_a_network_of_another_size_than_stated_is_refused_at_loading(request, fixture, tmp_path):
    with open_model(request.getfixturevalue(fixture)) as file, (path := tmp_path / "odd").open("wb") as target:
        encoders = [msgspec.structs.replace(entry, size=64) for entry in file.manifest.encoders]
        parts = {name: file.read(name) for name in file.manifest.parts}
        write_model(target, msgspec.structs.replace(file.manifest, encoders=encoders), parts)
    with pytest.raises(ModelError, match="do not fit together"):
        Recognizer.load(path)


def bomb(model, path, method, member=None):
    """The model, with 32 MiB of zeros as a further part, or in the place of a member."""
    zeros = bytes(32 << 20)
    with zipfile.ZipFile(model) as source, zipfile.ZipFile(path, "w") as copy:
        members = {name: source.read(name) for name in source.namelist()}
        if not member:
            manifest, digest = json.loads(members[MANIFEST]), hashlib.sha256(zeros).hexdigest()
            manifest["parts"]["zeros"] = {"sha256": digest, "size": len(zeros)}
            members[MANIFEST], member = json.dumps(manifest), f"parts/{digest}"
        for name, data in (members | {member: zeros}).items():
            copy.writestr(name, data, method if name == member else None)
    return path


def test_archives_that_unpack_to_too_much_are_refused_and_large_parts_are_checked_on_disk(model, tmp_path):
    with open_model(model) as file:
        index = f"parts/{file.manifest.parts['index'].sha256}"
    expected = {
        bomb(model, tmp_path / "claimed", zipfile.ZIP_DEFLATED): "unpack to far more",
        bomb(model, tmp_path / "unclaimed", zipfile.ZIP_DEFLATED, index): "unpack to far more",
        bomb(model, tmp_path / "manifest", zipfile.ZIP_DEFLATED, MANIFEST): "unpack to far more",
        bomb(model, tmp_path / "large", zipfile.ZIP_STORED): "whole",
        tmp_path / "huge": "the limit is 8",
    }
    with (tmp_path / "huge").open("wb") as file:
        file.seek(MAX_FILE_BYTES)
        file.write(model.read_bytes())
    outcomes = outcomes_within(16, SETUP, "check(path)", list(expected))
    (tmp_path / "huge").unlink()
    for told, cause in zip(outcomes, expected.values(), strict=True):
        assert cause in told
