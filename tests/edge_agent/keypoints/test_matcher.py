import msgspec
import numpy as np
import pytest

from edge_agent.keypoints.index import KeypointTable
from edge_agent.keypoints.matcher import LEAST_EVIDENCE, KeypointMatcher
from tests.support.cameras import noisy, specked
from tests.support.things import poster, room
from trainer.training.keypoints.indexing import build_table
from trainer.training.keypoints.references import describe
from trainer.training.keypoints.simulation import paste

SERIES = 6


@pytest.fixture(scope="module")
def table():
    posters = [*map(poster, range(SERIES)), poster(SERIES, title=0), poster(SERIES + 1, title=0)]
    return build_table({number: describe(picture) for number, picture in enumerate(posters)})


@pytest.fixture(scope="module")
def find(table):
    matcher = KeypointMatcher(msgspec.msgpack.decode(msgspec.msgpack.encode(table), type=KeypointTable))

    def find(frame, without=()):
        best = (matches[0] for matches in matcher.find(frame, without))
        return [match for match in best if match.alignment.evidence >= LEAST_EVIDENCE]

    return find


def shot(*things, seed=0):
    frame, rng = room(seed), np.random.default_rng(seed)
    for picture, center, side in things:
        frame = paste(picture, frame, np.array(center), side, rng)
    return frame


FAULTS = {
    "clean": lambda frame, rng: frame,
    "grain": lambda frame, rng: noisy(frame, rng, 25),
    "specks": specked,
    "dark": lambda frame, rng: noisy(frame / 6, rng, 3),
    "enlarged": lambda frame, rng: frame.repeat(3, axis=0).repeat(3, axis=1),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("number", range(3))
def test_a_tilted_poster_is_found_where_it_lies(find, number, fault):
    frame = FAULTS[fault](shot((poster(number), (400, 220), 260), seed=number), np.random.default_rng(0))
    [(photo, alignment)] = find(frame)
    assert photo == number
    assert abs(alignment.corners.mean() * 640 / frame.shape[1] - (400 + 220j)) < 15


def test_several_posters_are_found_and_so_is_a_second_copy(find):
    frame = shot((poster(1), (130, 130), 220), (poster(2), (330, 340), 220), (poster(1), (520, 140), 220))
    found = sorted((round(alignment.corners.mean().real, -2), photo) for photo, alignment in find(frame))
    assert found == [(100, 1), (300, 2), (500, 1)]


def test_a_shared_title_neither_confuses_a_series_nor_lets_its_next_part_pass(find):
    for number in (SERIES, SERIES + 1):
        assert [photo for photo, _ in find(shot((poster(number, title=0), (320, 240), 350)))] == [number]
    assert find(shot((poster(99, title=0), (320, 240), 350))) == []


def test_strangers_mirror_images_and_photos_left_out_are_not_found(find):
    assert find(shot((poster(50), (320, 240), 350))) == []
    assert find(shot((poster(0)[:, ::-1].copy(), (320, 240), 350))) == []
    assert find(shot((poster(0), (320, 240), 350)), without={0}) == []


@pytest.mark.parametrize("shape", [(1, 1), (1, 3000), (3000, 2), (30, 30), (480, 640)])
def test_pictures_of_any_shape_without_a_thing_give_nothing(find, shape):
    for picture in (np.zeros((*shape, 3), np.uint8), np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)):
        assert find(picture) == []


def test_a_photo_without_detail_has_no_reference():
    for shape in ((1, 1), (2, 900), (300, 300)):
        assert describe(np.full((*shape, 3), 128, np.uint8)) is None


def test_plain_margins_are_no_part_of_the_thing():
    assert describe(np.pad(poster(0), ((20, 20), (120, 120), (0, 0)), constant_values=255)).size == (185, 256)


def test_a_reference_stays_small_and_one_that_names_no_cluster_is_refused(table):
    assert max(len(msgspec.msgpack.encode(entry)) for entry in table.entries) < 11_000
    broken = msgspec.structs.replace(table.entries[0], clusters=b"\xff\xff")
    with pytest.raises(ValueError, match="clusters"):
        KeypointMatcher(msgspec.structs.replace(table, entries=[broken]))
