import ast
import os

import numpy as np

from edge_agent.encoders import Encoder
from trainer.caches import cached_network
from trainer.encoding.cache import Encoding, EncodingCache


def test_only_sets_that_were_long_unused_are_removed(tmp_path, monkeypatch):
    def use(seed):
        EncodingCache([Encoder("classic", 96)], seed)
        return set((tmp_path / "encodings").iterdir())

    monkeypatch.setenv("FALCN_CACHE", str(tmp_path))
    (mine := tmp_path / "encodings" / "my notes").mkdir(parents=True)
    kept = use(seed=0)
    for folder in use(seed=1):
        os.utime(folder, (0, 0))
    assert use(seed=0) == kept
    assert mine in kept


def test_an_entry_comes_back_without_pythons_parser_and_a_damaged_one_does_not(tmp_path, monkeypatch):
    monkeypatch.setenv("FALCN_CACHE", str(tmp_path))
    cache, features = EncodingCache([Encoder("classic", 96)], 0), np.ones((3, 50), np.float16)
    cache.put("photo", Encoding(features, b"jpeg", 2 * features[0]))
    with monkeypatch.context() as unsafe_in_threads:
        unsafe_in_threads.delattr(ast, "parse")
        found = cache.get("photo", 2)
    assert (found.features.tolist(), found.thumbnail) == (features[:2].tolist(), b"jpeg")
    assert set(found.surroundings) == {2}
    assert cache.get("photo", 4) is None
    (entry,) = tmp_path.rglob("photo.*")
    entry.write_bytes(entry.read_bytes().replace(features.tobytes(), bytes(features.nbytes)))
    assert cache.get("photo", 2) is None


def test_a_network_is_built_again_only_for_another_recipe_or_after_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("FALCN_CACHE", str(tmp_path))
    assert cached_network("net", b"recipe", lambda: b"one") == cached_network("net", b"recipe", lambda: b"two")
    assert cached_network("net", b"other", lambda: b"two") == b"two"
    (path := tmp_path / "networks" / "net").write_bytes(path.read_bytes()[:-1])
    assert cached_network("net", b"other", lambda: b"three") == b"three"
