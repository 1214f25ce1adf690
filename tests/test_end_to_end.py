"""Photos in, match events out: the real commands, mosquitto and `mosquitto_sub`."""

import json
import subprocess

import cv2
import numpy as np

from edge_agent import Recognizer
from tests.support.agent import FALCN_AGENT
from tests.support.waiting import program, wait_until
from trainer.encoding.faults import read_noise


def write_clip(path, photos):
    """Each photo for a second and a half, with grain, and then the empty, dark stage."""
    rng = np.random.default_rng(0)
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, (320, 320))
    for photo in photos:
        for frame in [cv2.resize(cv2.imread(str(photo)), (320, 320))] * 15 + [np.full((320, 320, 3), 20, "u1")] * 25:
            video.write(read_noise(frame, 0.25, rng))
    video.release()
    return path


def test_turntable_objects_are_named_and_strangers_are_not(falcn, hub, photo_sets, broker, tmp_path):
    photos, model = photo_sets / "turntable", tmp_path / "turntable.falcn"
    assert falcn("train", photos / "gallery", "-o", model)[0] == 0
    known = [min(folder.iterdir()) for folder in sorted((photos / "queries").iterdir())[::4]]
    strangers = sorted((photos / "strangers").rglob("*.png"))[::16]
    clip = write_clip(tmp_path / "clip.avi", sorted(known + strangers, key=lambda path: path.name))

    heard = tmp_path / "heard.txt"
    listen = [program("mosquitto_sub"), "-h", "127.0.0.1", "-p", str(broker.port), "-q", "1", "-v", "-t", "falcn/#"]
    with heard.open("w") as output, subprocess.Popen(listen, stdout=output) as listener:
        try:
            ping = [program("mosquitto_pub"), "-h", "127.0.0.1", "-p", str(broker.port), "-t", "falcn/ping", "-r", "-m"]
            subprocess.run([*ping, "ready"], check=True)
            wait_until(lambda: "ready" in heard.read_text())
            flags = ["--model", model, "--camera", clip, "--broker", broker.url, "--state", tmp_path / "state"]
            subprocess.run([FALCN_AGENT, "run", *flags], check=True)
            wait_until(lambda: "availability offline" in heard.read_text())
        finally:
            listener.terminate()
    events = [json.loads(line.partition(" ")[2]) for line in heard.read_text().splitlines() if "/match " in line]
    # A photo that scores near the threshold may go either way, as processors round differently.
    recognizer, labels = Recognizer.load(model), [event["label"] for event in events if event["type"] == "new"]
    photos = sorted(known + strangers, key=lambda path: path.name)
    results = {photo: recognizer.recognize(cv2.imread(str(photo))) for photo in photos}
    clear = [result.label for result in results.values() if result.score > 0.7]
    assert [label for label in labels if label in clear] == clear
    assert set(labels) <= {result.candidates[0].label for result in results.values() if result.score > 0.3}
    assert sum(results[photo].label == photo.parent.name for photo in known) >= 9
    assert sum(results[photo].label is not None for photo in strangers) <= 1
