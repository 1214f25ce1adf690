"""Whole commands, on names that could be taken for code and on a disk that fills up."""

import json
import resource
import shutil

import cv2

from edge_agent.pictures.files import read_picture

LABELS = {"cat": "<img src=x>\"'", "coffee": "cafe\u0301/=1+1 #牛奶", "rocket": "\x1b[31m[red]"}


def test_labels_stay_text_in_json_html_and_the_terminal(falcn, gallery, tmp_path):
    photos, tests, model = tmp_path / "photos", tmp_path / "tests", tmp_path / "model.falcn"
    for (thing, label), other in zip(LABELS.items(), ["coffee", "rocket", "cat"], strict=True):
        shutil.copytree(gallery / thing, photos / label)
        (tests / label).mkdir(parents=True)
        mistake = read_picture(gallery / other / "whole.jpg")[5:, 5:]
        (tests / label / "<b>.jpg").write_bytes(cv2.imencode(".jpg", mistake)[1].tobytes())
    runs = [
        falcn("train", photos, "-o", model, "--encoder", "classic"),
        falcn("query", model, photos),
        falcn("info", model),
        falcn("evaluate", model, tests, "--html", tmp_path / "page.html"),
    ]
    assert [(status, "\x1b" in out + err) for status, out, err in runs] == [(0, False)] * len(runs)
    assert "\\x1b[31m[red]" in runs[1][1]
    page = (tmp_path / "page.html").read_text("utf-8")
    assert ("&lt;img src=x&gt;" in page, "<img src=x" in page, "<b>.jpg" in page) == (True, False, False)
    results = map(json.loads, falcn("query", model, photos, "--json")[1].splitlines())
    named = {result["candidates"][0]["label"] for result in results}
    assert named == {LABELS["cat"], "caf\u00e9/=1+1 #牛奶", LABELS["rocket"]}


def test_a_full_disk_leaves_the_previous_model_and_is_named(falcn, gallery, model, tmp_path):
    target, limits = shutil.copy(model, tmp_path / "shop.falcn"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (model.stat().st_size // 2, limits[1]))
    try:
        status, _, err = falcn("train", gallery, "-o", target, "--encoder", "classic")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, err.splitlines()[-1]) == (1, f"falcn: {target}: File too large")
    assert (list(tmp_path.iterdir()), target.read_bytes()) == ([target], model.read_bytes())
