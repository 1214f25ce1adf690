import shutil

import numpy as np

from trainer.encoding import photos
from trainer.graphs.encoders.loading import load_encoders


def test_the_cache_goes_by_content_and_survives_damage(gallery, tmp_path, monkeypatch):
    monkeypatch.setenv("FALCN_CACHE", str(tmp_path / "cache"))
    decoded, decode = [], photos.decode_picture
    monkeypatch.setattr(photos, "decode_picture", lambda data: decoded.append(data) or decode(data))

    def encode(path, seed=0):
        return next(photos.PhotoEncoder(load_encoders(["classic"]), seed).files([path], 8)).features

    first = encode(gallery / "cat/whole.jpg")
    renamed = shutil.copy(gallery / "cat/whole.jpg", tmp_path / "renamed.jpg")
    assert np.array_equal(encode(renamed), first)
    assert len(decoded) == 1

    (entry,) = tmp_path.rglob("*.msgpack")
    entry.write_bytes(entry.read_bytes()[:3000])
    assert np.array_equal(encode(renamed), first)
    assert not np.array_equal(encode(renamed, seed=1), first)
    assert len(decoded) == 3
