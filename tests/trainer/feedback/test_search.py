import itertools
import json
import shutil

import cv2
import numpy as np
import pytest

from edge_agent import Recognizer
from edge_agent.errors import FalcnError
from tests.support.models import CLASSIC
from tests.support.things import TOYS, with_toy, write_photos
from trainer.feedback import Feedback, cache
from trainer.feedback.bags import describe
from trainer.training import train

PLACES = {0: (0.25, 0.5), 1: (0.75, 0.5)}


def scene(toys, seed):
    """Two small toys on a floor whose colours fill most of the picture."""
    rng = np.random.default_rng(seed)
    picture = cv2.resize(rng.integers(60, 190, (2, 3, 3), np.uint8), (128, 96))
    for place, toy in enumerate(toys):
        picture = with_toy(picture, toy, (32 + 64 * place, rng.uniform(42, 54)), 48, rng.uniform(0, 6))
    return picture


@pytest.fixture(scope="module")
def playroom(tmp_path_factory):
    """An unlabelled gallery in which half of the photos have any one toy, and its model."""
    pairs = [*itertools.permutations(TOYS, 2)] * 5
    photos = {f"{left}+{right}+{seed}.png": scene((left, right), seed) for seed, (left, right) in enumerate(pairs)}
    gallery = write_photos(tmp_path_factory.mktemp("playroom") / "gallery", photos)
    train(gallery, gallery.with_name("model.falcn"), CLASSIC)
    return gallery.with_name("model.falcn"), gallery


def judge(search, toy, hits):
    search.judge(*([hit.image for hit in hits if (toy in hit.image) is kind] for kind in (True, False)))


@pytest.mark.parametrize("meant", ["ball", "brick"])
def test_it_finds_whichever_thing_in_the_query_the_user_means(playroom, meant):
    search = Feedback(*playroom).search(scene(("ball", "brick"), 100))
    first = search.ranking(60)
    judge(search, meant, first[:20])
    hits = search.ranking(10, unjudged=True)
    assert sum(meant in hit.image for hit in first[20:30]) <= 8
    assert all(meant in hit.image and hit.relevant is None for hit in hits)
    for hit in hits:
        centre = np.reshape(hit.box, (2, 2)).mean(axis=0)
        assert centre == pytest.approx(PLACES[hit.image.split("+").index(meant)], abs=0.2)


def test_before_any_verdict_it_is_the_plain_search(playroom):
    picture = scene(("cone", "ball"), 100)
    neighbors = Recognizer.load(playroom[0]).recognize(picture).neighbors
    hits = Feedback(playroom[0]).search(picture).ranking(5)
    assert [(hit.image, hit.score) for hit in hits] == [(each.image, each.similarity) for each in neighbors]


@pytest.mark.parametrize(("liked", "disliked"), [(1, 0), (0, 1), (3, 2), (60, 0), (0, 60), (30, 30)])
def test_relevant_photos_lead_and_irrelevant_ones_go(playroom, liked, disliked):
    feedback = Feedback(*playroom)
    search, names = feedback.search(scene(("cone", "ball"), 100)), feedback.names
    search.judge(irrelevant=names[:liked])  # the user thinks again
    search.judge(names[:liked], names[liked : liked + disliked])
    hits = search.ranking(100)
    assert sorted(hit.image for hit in hits) == sorted(names[:liked] + names[liked + disliked :])
    assert [hit.relevant for hit in hits] == [True] * liked + [None] * (60 - liked - disliked)
    assert all(1 >= one.score >= other.score >= 0 for one, other in itertools.pairwise(hits))


def test_a_bad_verdict_changes_nothing(playroom):
    feedback = Feedback(*playroom)
    search, name = feedback.search(scene((), 0)), feedback.names[0]
    for irrelevant, cause in (([name], "both"), (["no.png"], "no photo 'no.png'"), ([f"no/{name}"], "no photo")):
        with pytest.raises(FalcnError, match=cause):
            search.judge([name], irrelevant)
    with pytest.raises(FalcnError, match="no judgements"):
        search.save()


def test_a_file_is_not_taken_for_a_gallery_photo_by_its_name_alone(playroom, tmp_path):
    feedback = Feedback(playroom[0])
    one, other = feedback.names[:2]
    assert feedback.number_of(str(shutil.copy(playroom[1] / one, tmp_path / one))) == 0
    with pytest.raises(FalcnError, match="no photo"):
        feedback.number_of(str(shutil.copy(playroom[1] / one, tmp_path / other)))


def test_regions_are_tagged_with_the_label_and_the_backdrop_is_not(toy_model):
    feedback = Feedback(toy_model)
    search = feedback.search(with_toy(np.full((128, 128, 3), 25, np.uint8), "cone", (64, 64), 120))
    search.judge(["cone/0.png"], ["ball/0.png"])
    assert [(hit.label, hit.tag) for hit in search.ranking(4)] == [("cone", "cone")] * 4
    tag, _ = feedback.prepare()
    both = np.full((48, 96, 3), 25, np.uint8)
    for toy, x in (("ball", 24), ("brick", 72)):
        both = with_toy(both, toy, (x, 24), 44)
    bag = tag(describe(both)[None], np.array([-1]))
    tags = {(feedback.label_of(tag), bool(box[0] > 0.5)) for tag, box in zip(bag.tags[0], bag.boxes[0], strict=True)}
    assert {("ball", False), ("brick", True), (None, False)} <= tags


@pytest.mark.parametrize("shape", [(1, 1), (1, 96), (96, 2), (7, 5)])
def test_any_thumbnail_has_a_bag(shape):
    bag = describe(np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8))
    assert np.isfinite(bag["descriptors"]).all()


def test_regions_are_described_once_and_a_cancelled_start_is_kept(playroom, tmp_path, monkeypatch):
    monkeypatch.setenv("FALCN_CACHE", str(tmp_path))
    described = []
    monkeypatch.setattr(cache, "describe", lambda picture: described.append(picture) or describe(picture))

    def cancel(step, done, total):
        if done == 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Feedback(*playroom).prepare(cancel)
    fresh, cached = (Feedback(*playroom).prepare()[1] for _ in range(2))
    assert (len(described), (fresh.descriptors == cached.descriptors).all()) == (60, True)
    next(tmp_path.rglob("*.npz")).write_bytes(b"PK torn")
    assert (Feedback(*playroom).prepare()[1].descriptors == fresh.descriptors).all()


def test_saved_judgements_make_the_next_model_better(playroom, tmp_path):
    gallery = shutil.copytree(playroom[1], tmp_path / "gallery")
    feedback = Feedback(playroom[0], gallery)
    search = feedback.search(scene(("ball", "cone"), 100))
    judge(search, "ball", search.ranking(40))
    search.save()
    train(gallery, tmp_path / "next.falcn", CLASSIC)

    def precision(model):
        recognizer, others = Recognizer.load(model), ["cone", "brick", "untaught"] * 4
        results = [recognizer.recognize(scene(("ball", toy), 200 + seed), 20) for seed, toy in enumerate(others)]
        return np.mean(["ball" in neighbor.image for result in results for neighbor in result.neighbors])

    assert precision(tmp_path / "next.falcn") > precision(playroom[0]) + 0.1


def test_the_command_searches_again_draws_and_saves(falcn, playroom, tmp_path):
    gallery = shutil.copytree(playroom[1], tmp_path / "gallery")
    query, liked, disliked = gallery / "ball+cone+0.png", "ball+brick+1.png", "cone+brick+4.png"
    verdicts = ("--relevant", gallery / liked, "--irrelevant", disliked)
    status, out, _ = falcn("query", playroom[0], query, *verdicts, "--json", "--save", gallery)
    neighbors = json.loads(out)["neighbors"]
    assert (status, len(neighbors), neighbors[0]["image"], len(neighbors[1]["box"])) == (0, 5, liked, 4)
    saved = json.loads(next((gallery / ".falcn/feedback").iterdir()).read_text())
    assert saved.pop("contents").keys() == {liked, disliked}
    assert saved == {"format": 1, "relevant": [liked], "irrelevant": [disliked]}
    lines = falcn("query", playroom[0], query, *verdicts, "--sheet", tmp_path / "sheet.png")[1].splitlines()
    assert [line.split()[0] for line in lines] == [neighbor["image"] for neighbor in neighbors]
    assert (cv2.imread(str(tmp_path / "sheet.png"))[:170, 170:] == (0, 230, 0)).all(axis=2).any()


def test_the_command_refuses_a_folder_of_queries_and_another_gallery(falcn, playroom, tmp_path):
    model, gallery = playroom
    query, verdict = gallery / "ball+cone+0.png", ("--relevant", "ball+brick+1.png")
    assert falcn("query", model, gallery, *verdict) == (1, "", "falcn: feedback is about one picture, not 60\n")
    assert "not this model's gallery" in falcn("query", model, query, *verdict, "--save", tmp_path)[2]
    assert not list(tmp_path.iterdir())
