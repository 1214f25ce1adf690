import msgspec
import numpy as np
import pytest
from msgspec.structs import asdict

from edge_agent import Pipeline, Recognizer
from edge_agent.camera_settings import CameraSettings
from edge_agent.history.samples import SampleBuffer
from edge_agent.pictures.files import decode_picture
from edge_agent.pictures.frames import Frame
from edge_agent.protocol.commands import Collect, ListKept
from tests.support.cameras import jpeg, noisy
from tests.support.things import room, with_toy

CAMERA = CameraSettings(0)


@pytest.fixture(scope="module")
def recognizer(model):
    return Recognizer.load(model)


def novelty(seed):
    return np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8).repeat(20, 0).repeat(20, 1)


def show(buffer, pictures, recognizer, times=None, camera=CAMERA):
    """Single pictures or, with `times`, a stream. Gives the changes."""
    pipeline, changes = Pipeline(recognizer, **asdict(camera)), []
    for number, picture in enumerate(pictures):
        changes += pipeline.process(picture, times[number] if times else None)
        buffer.keep(camera, Frame(picture, times[number]) if times else Frame(picture, number, "still"), pipeline)
    return changes


def emptied(buffer, shoot=False):
    pictures, command = [], Collect(shoot=shoot)
    while picture := buffer.collect(command).picture:
        pictures.append(picture)
        command = Collect(picture.name)
    return pictures


def test_nothing_is_written_unless_asked_for(tmp_path, recognizer, sights):
    show(SampleBuffer(tmp_path, 0), [novelty(0), sights["cat"]], recognizer)
    assert not list(tmp_path.iterdir())


def test_an_event_is_kept_under_its_id_and_an_unknown_sight_once(tmp_path, recognizer, sights):
    rng = np.random.default_rng(0)
    scene = [sights.nothing] * 4 + [sights["cat"], novelty(1), novelty(1), sights.nothing]
    new, _ = show(buffer := SampleBuffer(tmp_path, 10), [noisy(picture, rng) for picture in scene], recognizer)
    kept = emptied(buffer)
    assert [picture.label for picture in kept] == [None, "cat", None]
    assert (kept[1].id, kept[1].score, kept[1].model) == (new.id, new.result.score, recognizer.model_id)


def test_the_crop_of_a_small_thing_is_kept_and_gets_the_answer_that_the_event_gave(tmp_path, toy_model):
    recognizer, camera = Recognizer.load(toy_model), CameraSettings(0, zones={"right": (0.4, 0, 1, 1)})
    ball, grey = with_toy(room(), "ball", (400, 150), 120), room()
    grey[280:400, 400:520] = novelty(3)[:, :120]
    scene = [room()] * 5 + [ball] * 10 + [room()] * 10 + [grey] * 12
    new, _ = show(buffer := SampleBuffer(tmp_path, 10), scene, recognizer, [n / 5 for n in range(37)], camera)
    named, unnamed = (picture for picture in emptied(buffer) if picture.box != camera.zones["right"])
    assert (named.id, named.zone, named.box, decode_picture(named.view).shape) == (
        new.id,
        "right",
        new.box,
        (240, 320, 3),
    )
    assert max((crop := decode_picture(named.jpeg)).shape) < 200
    assert recognizer.recognize(crop).label == named.label == "ball"
    assert (unnamed.kind, unnamed.box) == ("unknown", pytest.approx((0.625, 0.583, 0.812, 0.833), abs=0.04))


def test_the_empty_scene_is_kept_every_few_hours_and_never_with_a_thing_in_it(tmp_path, recognizer, sights):
    def empty_views(picture, camera=CAMERA):
        times = [0, 0.2, 0.4, 30, 61, 3600, 7200, 11_000, 11_100]
        show(buffer := SampleBuffer(tmp_path, 10), [picture] * len(times), recognizer, times, camera)
        return [kept.kind for kept in emptied(buffer)].count("empty")

    assert (empty_views(sights.nothing), empty_views(sights["cat"])) == (2, 0)
    assert empty_views(sights["cat"], CameraSettings(0, threshold=0.999999)) == 0


def test_the_newest_are_kept_over_a_restart_and_a_busy_scene_spares_the_disk(tmp_path, recognizer):
    show(SampleBuffer(tmp_path, 100), map(novelty, range(50)), recognizer)
    files = sorted(tmp_path.glob("album/*"))
    assert len(files) == 30
    files[-2].write_bytes(b"damaged")
    show(SampleBuffer(tmp_path, 3), [novelty(99)], recognizer)
    pictures = emptied(SampleBuffer(tmp_path, 0))
    assert [picture.name for picture in pictures[:-1]] == [file.stem for file in [*files[1:-2], files[-1]]]
    assert not list(tmp_path.glob("album/*"))


def test_unknown_events_leave_the_named_ones_their_share_of_writes(tmp_path, recognizer, sights):
    scene = [sights.nothing] * 110 + [sights["cat"]]
    show(buffer := SampleBuffer(tmp_path, 200), scene, recognizer, camera=CameraSettings(0, unknown=True))
    assert [picture.label for picture in emptied(buffer)] == [None] * 30 + ["cat"]


def test_unknown_sights_do_not_push_out_the_one_event(tmp_path, recognizer, sights):
    show(buffer := SampleBuffer(tmp_path, 4), [sights["cat"], *map(novelty, range(10))], recognizer)
    assert [picture.label for picture in emptied(buffer)] == ["cat", None, None, None]


def test_the_list_comes_in_pages_and_has_the_pictures_of_the_first_release(tmp_path, sights):
    (tmp_path / "album").mkdir()
    old = {"kind": "doubtful", "time": "", "camera": "door", "zone": None, "jpeg": jpeg(sights["cat"]), "guess": "cat"}
    for name in (names := [f"{number:020}-00ff" for number in range(70)]):
        (tmp_path / f"album/{name}.picture").write_bytes(msgspec.msgpack.encode(old | {"name": name, "version": 1}))
    buffer = SampleBuffer(tmp_path, 100)
    first = buffer.collect(ListKept()).kept
    listed = first + buffer.collect(ListKept(after=first[-1].name)).kept
    assert (len(first), [(picture.name, picture.jpeg) for picture in listed]) == (60, [(name, b"") for name in names])
    assert buffer.collect(ListKept(3600)).kept == []
    assert buffer.collect(Collect(only=names[5])).picture.jpeg == old["jpeg"]
    assert buffer.collect(Collect(only="../album/" + names[5])).picture is None


def test_fresh_frames_are_cut_to_the_zones_and_never_stale(tmp_path, sights):
    camera = CameraSettings(0, zones={"left": (0, 0, 0.25, 1), "rest": (0.25, 0, 1, 1)})
    (buffer := SampleBuffer(tmp_path, 0)).observe(camera, sights["cat"])
    fresh = emptied(buffer, shoot=True)
    assert [(p.zone, decode_picture(p.jpeg).shape[1]) for p in fresh] == [("left", 40), ("rest", 120)]
    buffer.camera_lost(camera)
    assert emptied(buffer, shoot=True) == []
