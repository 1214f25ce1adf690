import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support.waiting import free_port
from trainer.demo import clip
from trainer.gallery import samples

FALCN = Path(sys.executable).with_name("falcn")


def without_hub(folder, *arguments):
    nowhere = {"HF_HOME": str(folder / "hub"), "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | nowhere
    return subprocess.run([FALCN, *arguments], env=environment, capture_output=True, text=True, check=False)


def test_a_tables_columns_travel_with_results_and_info_shows_the_model(falcn, gallery, tmp_path):
    table, model = tmp_path / "labels.csv", tmp_path / "shop.falcn"
    table.write_text("label,price\ncoffee,2.50\n")
    status, out, progress = falcn("train", gallery, "-o", model, "--encoder", "classic", "--labels", table)
    assert (status, out.splitlines()[0]) == (0, "20 photos, 5 labels.")
    assert "Encoding photos" in progress
    assert json.loads(falcn("query", model, gallery / "coffee/near.jpg", "--json")[1])["details"] == {"price": "2.50"}
    assert json.loads(falcn("info", model, "--json")[1])["labels"] == dict.fromkeys(samples.TAUGHT, 4)
    assert "cat (4)" in falcn("info", model)[1]


def test_without_the_hub_it_offers_the_classic_encoder(gallery, tmp_path):
    done = without_hub(tmp_path, "train", gallery, "-o", tmp_path / "shop.falcn")
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert "--encoder classic" in line


def test_the_demo_works_without_the_hub(tmp_path):
    done = without_hub(tmp_path, "demo")
    assert done.returncode == 0, done.stderr
    assert "classic encoder" in done.stdout
    announced = [line.split()[3] for line in done.stdout.splitlines() if "  new  " in line]
    story = [thing for thing in clip.STORY if thing in samples.TAUGHT]
    assert announced[: len(story)] == story
    assert sorted(announced[len(story) :]) == sorted(clip.PASSING)


def test_help_loads_no_heavy_library():
    for package in ("trainer", "edge_agent"):
        script = f"import sys, {package}.commands as c\ntry: c.main(['--help'])\nfinally: print(*sys.modules)"
        loaded = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1].split()
        assert not {"numpy", "cv2", "sklearn", "onnxruntime"} & set(loaded)
