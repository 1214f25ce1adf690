"""A model of each kind that a release can train, with its answers. It uses only the `falcn` command on the PATH.

The two larger presets are kept without their networks, which are many megabytes. `restored` puts those back.
"""

import json
import subprocess
import zipfile
from unittest import mock

import cv2
import msgspec

from edge_agent.modelfile.archive import write_model
from edge_agent.modelfile.manifest import Manifest
from trainer.gallery import samples
from trainer.graphs.encoders.loading import load_encoder

TAUGHT = ("astronaut", "cat", "coffee")
KINDS = {
    "fast": "--preset fast",
    "balanced": "--preset balanced",
    "accurate": "--preset accurate",
    "keypoints": "--encoder classic --keypoints always",
    "tflite": "--encoder {network} --runtime tflite",
    "vote": "--encoder classic --encoder tamura --encoder {network} --vote",
    "no-labels": "--encoder classic",
    "rules": "--encoder tamura --head falcn --clusters cmeans",
    "multiquadric": "--encoder {network} --kernel multiquadric",
}
WITHOUT_NETWORKS = ("balanced", "accurate")


def write_queries(folder):
    """Views that training has not seen, of taught things and of others."""
    folder.mkdir()
    for thing in (*TAUGHT, "rocket", *samples.UNTAUGHT):
        for share in (0.9, 0.65):
            cv2.imwrite(
                str(folder / f"{thing} {share}.png"), samples.crop_view(samples.photograph(thing), share, 0.3, 0.6)
            )


def record_kinds(kept, scratch, network):
    kept.mkdir()
    samples.write_gallery(scratch / "all")
    for label in TAUGHT:
        for photo in (scratch / "all" / label).iterdir():
            for copy in (scratch / "labels" / label / photo.name, scratch / "no-labels" / f"{label} {photo.name}"):
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(photo.read_bytes())
    write_queries(scratch / "queries")
    for kind, flags in KINDS.items():
        model, gallery = scratch / f"{kind}.falcn", scratch / (kind if kind == "no-labels" else "labels")
        subprocess.run(["falcn", "train", gallery, "-o", model, *flags.format(network=network).split()], check=True)
        answers = subprocess.check_output(["falcn", "query", model, "queries", "--json", "--top", "3"], cwd=scratch)
        (kept / f"{kind}.jsonl").write_bytes(answers)
        with zipfile.ZipFile(model) as whole, zipfile.ZipFile(kept / model.name, "w", zipfile.ZIP_DEFLATED) as copy:
            parts = json.loads(whole.read("manifest.json"))["parts"]
            networks = {f"parts/{part['sha256']}" for name, part in parts.items() if name.startswith("encoder")}
            for name in whole.namelist():
                if kind not in WITHOUT_NETWORKS or name not in networks:
                    copy.writestr(name, whole.read(name))


def restored(path):
    """The model at `path`, after its networks have been made again from the same weights."""
    with zipfile.ZipFile(path) as archive:
        manifest = msgspec.json.decode(archive.read("manifest.json"), type=Manifest)
        with mock.patch("trainer.graphs.encoders.loading.weigh_middle", lambda network: network):  # as that release
            parts = {e.part: load_encoder(f"{e.name}@{e.size}").graph for e in manifest.encoders}
        parts |= {name: archive.read(f"parts/{p.sha256}") for name, p in manifest.parts.items() if name not in parts}
    with path.open("wb") as file:
        write_model(file, manifest, parts)
    return path
