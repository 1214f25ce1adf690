"""Keeps what a user of this release would have stored, as a folder that every later release must open.

python -m tests.releases.record
"""

import os
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import cv2
import numpy as np
import onnx

from edge_agent.pictures.resizing import fit_within
from tests.releases.kinds import record_kinds
from tests.support.fleet import connect, device, new_key
from tests.support.servers import Mosquitto
from tests.support.waiting import wait_until
from trainer.fleet import push, rotate
from trainer.gallery import samples
from trainer.gallery.judgements import save_verdicts
from trainer.training import Settings, train

_NETWORK = """
    <ir_version: 8, opset_import: ["" : 17]>
    tiny (float[1, 3, 48, 48] image) => (float[1, 64, 8, 8] maps) {
        sums = Conv <strides = [6, 6]> (image, kernel)
        maps = Relu(sums)
    }
"""


def write_gallery(folder):
    """Two of scikit-image's photos, both CC0."""
    for label in ("cat", "coffee"):
        (folder / label).mkdir(parents=True)
        for margin in (0, 12, 24):
            cv2.imwrite(str(folder / label / f"{margin}.jpg"), fit_within(samples.photograph(label), 200)[:, margin:])
    save_verdicts(folder, "search", {"cat/0.jpg": True, "cat/12.jpg": True, "coffee/0.jpg": False})


def write_network(path):
    network, kernel = onnx.parser.parse_model(_NETWORK), np.random.default_rng(0).standard_normal((64, 3, 6, 6), "f4")
    network.graph.initializer.append(onnx.numpy_helper.from_array(kernel, "kernel"))
    onnx.save(network, path)
    return str(path)


def record(kept, scratch):
    write_gallery(gallery := kept / "gallery")
    pushed, network = scratch / "pushed.falcn", write_network(scratch / "tiny.onnx")
    train(gallery, kept / "model.falcn", Settings(encoders=[network], runtime="both", keypoints="always"))
    train(gallery, pushed, Settings(encoders=["classic", "tamura"], vote=True, keypoints="never"))
    (scratch / "kinds").mkdir()
    record_kinds(kept / "kinds", scratch / "kinds", network)

    first, second = new_key(scratch / "first"), new_key(scratch / "second")
    (inbox := scratch / "inbox").mkdir()
    with (
        Mosquitto(scratch) as broker,
        device(scratch, broker.url, source=f"watch:{inbox}", trust=[first.pub]) as agent,
    ):
        with connect(broker) as fleet:
            push(fleet, pushed, ["shop"], first)
            rotate(fleet, ["shop"], first, second)
        broker.stop()
        wait_until(lambda: agent.link.error)
        shutil.copy(gallery / "cat/0.jpg", inbox)
        wait_until(lambda: agent.status.outbox.depth == 2)
    shutil.copytree(scratch / "state-shop", kept / "state", ignore=shutil.ignore_patterns("watch-*"))
    for key in (first, second):
        shutil.copy(key.pub, kept)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        os.environ["XDG_CONFIG_HOME"] = name  # Keeps the device's pinned key out of the user's own.
        record(Path(__file__).with_name(version("falcn")), Path(name))
