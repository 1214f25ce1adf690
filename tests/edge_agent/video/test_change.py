import numpy as np
import pytest

from edge_agent.encoders.backbone import grid_of, prepare
from edge_agent.video.change import ChangeDetector
from edge_agent.video.thresholds import REFRESH
from tests.support.cameras import noisy
from tests.support.things import room, with_toy

GRID = grid_of(room())


def changes(*frames, sigma=0, step=0.2):
    detector, rng = ChangeDetector(), np.random.default_rng(0)
    return detector, [detector.changed(prepare(noisy(f, rng, sigma), GRID), n * step) for n, f in enumerate(frames)]


@pytest.mark.parametrize("sigma", [0, 8, 25])
def test_noise_is_no_change_and_a_small_thing_changes_its_own_cells(sigma):
    first, *still, last = changes(*[room()] * 6, with_toy(room(), "ball", (320, 240), 40), sigma=sigma)[1]
    assert (first.all(), np.any(still)) == (True, False)
    assert 1 <= last.sum() == last[6:10, 9:12].sum()


def test_a_still_scene_is_looked_at_afresh_now_and_then():
    assert [cells.all() for cells in changes(*[room()] * 5, step=REFRESH / 2)[1]] == [True, False, True, False, True]


def test_a_nudge_is_measured():
    detector, _ = changes(room(), np.roll(room(), (20, -32), (0, 1)))
    assert detector.shift == pytest.approx((-32 / 640, 20 / 480), abs=0.015)
