import os

from edge_agent.encoders import Encoder
from trainer.encoding.cache import EncodingCache


def test_only_sets_that_were_long_unused_are_removed(tmp_path, monkeypatch):
    def use(seed):
        EncodingCache([Encoder("classic", 96)], seed, cut_out=False)
        return set((tmp_path / "encodings").iterdir())

    monkeypatch.setenv("FALCN_CACHE", str(tmp_path))
    (mine := tmp_path / "encodings" / "my notes").mkdir(parents=True)
    kept = use(seed=0)
    for folder in use(seed=1):
        os.utime(folder, (0, 0))
    assert use(seed=0) == kept
    assert mine in kept
