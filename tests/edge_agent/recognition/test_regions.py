import numpy as np
import pytest

from edge_agent import Recognizer
from edge_agent.modelfile.manifest import Framing
from tests.support.cameras import noisy
from tests.support.things import BACKDROP, room, with_toy, write_photos
from trainer.gallery.folder import list_photos
from trainer.training.framing import find_framing


def test_training_measures_how_the_photos_frame_their_things(toy_model, tmp_path):
    assert Recognizer.load(toy_model).framing == Framing(1.0, pytest.approx(0.93, abs=0.05), BACKDROP)
    rooms = write_photos(tmp_path, {f"{number}.png": room(number) for number in range(3)})
    (rooms / "broken.png").write_bytes(b"no picture")
    assert find_framing(list_photos(rooms)) == Framing(1.333)


def test_small_things_on_a_plain_table_are_each_found_in_one_picture(toy_model):
    table = np.full((480, 640, 3), (170, 185, 190), np.uint8)
    picture = with_toy(with_toy(table, "ball", (160, 120), 110), "brick", (450, 330), 130)
    things = Recognizer.load(toy_model).recognize(noisy(picture, np.random.default_rng(0))).objects
    assert sorted((thing.label, thing.box) for thing in things) == [
        ("ball", pytest.approx((105 / 640, 65 / 480, 215 / 640, 175 / 480), abs=0.02)),
        ("brick", pytest.approx((385 / 640, 265 / 480, 515 / 640, 395 / 480), abs=0.02)),
    ]
