"""One round of feedback: from the verdicts so far to the best photos, and the region that counts in each."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from edge_agent.modelfile.tables import NO_LABEL
from trainer.arrays import Array, chunks, squared_distances
from trainer.estimators.kernels import Kernel
from trainer.feedback.bags import DESCRIPTORS, REGIONS
from trainer.feedback.network import BagNetwork
from trainer.feedback.regions import Bags

_PRIOR = np.array([20.0, 0, 0, 0, 0, 0, 8, 4])
"""Each cue's initial weight: the whole picture, the five descriptors, those five together, and the tag."""
_TOGETHER = np.array([0.5, 0.15, 0.1, 0.15, 0.1], np.float32)
_KERNEL, _RIDGE = Kernel("gaussian", 1.5), 0.2
_REGION_GAMMA = 5.0
_WITNESSES = 2
_SHORTLIST = 200
_LEAST_IRRELEVANT, _MOST_PER_VERDICT = 8, 100


class Example(NamedTuple):
    """The query picture's embedding and its bag of regions. `bag` has one entry."""

    embedding: Array
    bag: Bags


class Ranking(NamedTuple):
    """Photos' numbers, best first, with the score and the number of the best region of each."""

    photos: Array
    scores: Array
    regions: Array


def rank(query: Example, embeddings: Array, bags: Bags, relevant: Array, irrelevant: Array, top: int) -> Ranking:
    """Rank the relevant photos and at least `top` unjudged ones. Verdicts are photos' numbers, the latest last."""
    judged = np.concatenate([relevant, irrelevant])
    good, bad = relevant[-_MOST_PER_VERDICT:], irrelevant[-_MOST_PER_VERDICT:]
    whole = whole_picture_scores(query.embedding, embeddings, good, bad)
    common = np.concatenate([bad, _pseudo_negatives(whole, judged, _LEAST_IRRELEVANT - len(bad))])

    # No photo is evidence for itself. The query has the number -1, and so is evidence for all.
    owners, positives = np.append(good, -1), Bags(*map(np.concatenate, zip(bags.at(good), query.bag, strict=True)))
    against = bags.at(common), common
    standing_out = _cues((positives, owners), (positives, owners), against)[..., len(DESCRIPTORS)]
    witnesses = positives.at((np.arange(len(owners))[:, None], (-standing_out).argsort(kind="stable")[:, :_WITNESSES]))

    count = max(top, _SHORTLIST) + len(judged)
    alike = bags.best_similarity(witnesses.descriptors[:, 0].mean(axis=0))
    shortlist = np.unique(np.concatenate([_best(whole, count), _best(alike, count), relevant, bad]))
    parts = (shortlist[part] for part in chunks(len(shortlist), REGIONS**3 * (len(owners) + len(common))))
    cues = np.concatenate([_cues((bags.at(part), part), (witnesses, owners), against) for part in parts])
    inputs = np.concatenate([np.broadcast_to(whole[shortlist, None, None], (*cues.shape[:2], 1)), cues], axis=2)

    network = BagNetwork(_PRIOR)
    if len(good) and len(bad):
        taught = np.concatenate([good, bad])
        network.fit(inputs[shortlist.searchsorted(taught)], np.arange(len(taught)) < len(good))
    odds = network.decision_function(inputs)
    order = (-odds.max(axis=1)).argsort(kind="stable")
    order = order[~np.isin(shortlist[order], irrelevant)]
    return Ranking(shortlist[order], expit(odds.max(axis=1))[order], odds.argmax(axis=1)[order])


def whole_picture_scores(query: Array, embeddings: Array, good: Array, bad: Array) -> Array:
    """Score every embedding by kernel ridge regression on the query and the judged photos.

    The target is 1 for the query and the photos numbered in `good`, and 0 for those in `bad`.
    """
    judged = np.concatenate([good, bad])
    centers = np.vstack([query, embeddings[judged]])
    targets = np.arange(len(centers)) <= len(good)
    inverse = np.linalg.inv(_KERNEL.activations(centers, centers) + _RIDGE * np.eye(len(centers)))
    weights = (inverse @ targets).astype(np.float32)
    parts = chunks(len(embeddings), len(centers))
    scores = np.concatenate([_KERNEL.activations(embeddings[part], centers) @ weights for part in parts])
    # What a judged photo would score had it been left out, so that the network learns how far this can be trusted.
    scores[judged] = (targets - weights / inverse.diagonal())[1:]
    return scores


def _pseudo_negatives(whole: Array, judged: Array, count: int) -> Array:
    """Photos from the worse half, which show what is common in the gallery until enough are judged irrelevant."""
    if count <= 0:
        return judged[:0]
    worse = whole.argsort()[: len(whole) // 2]
    worse = worse[~np.isin(worse, judged)]
    return worse[:: max(1, len(worse) // count)][:count]


def _cues(asked: tuple[Bags, Array], positives: tuple[Bags, Array], negatives: tuple[Bags, Array]) -> Array:
    """For each region and way of comparing: the share of relevant bags among the judged ones with a region like it."""
    support, objections = _support(*asked, *positives), _support(*asked, *negatives)
    return np.asarray(support / (support + objections + 1))


def _support(asked: Bags, numbers: Array, judged: Bags, owners: Array) -> Array:
    """How many of the other `judged` bags have a region like each asked one, as bags x regions x ways of comparing."""
    bags, regions, width = asked.descriptors.shape
    rows, theirs = asked.descriptors.reshape(-1, width), judged.descriptors.reshape(-1, width)
    shape = (*judged.tags.shape, bags * regions)
    others = owners[:, None] != numbers.repeat(regions)
    together, nearest = np.zeros(shape, np.float32), []
    for weight, part in zip(_TOGETHER, DESCRIPTORS.values(), strict=True):
        distances = squared_distances(theirs[:, part], rows[:, part]).reshape(shape)
        nearest.append(distances.min(axis=1))
        together += weight * distances
    similarities = [np.exp(-_REGION_GAMMA * distances) for distances in (*nearest, together.min(axis=1))]
    tags = asked.tags.ravel()
    similarities.append((judged.tags[..., None] == tags).any(axis=1) & (tags != NO_LABEL))
    return np.stack([(each * others).sum(axis=0) for each in similarities], axis=1).reshape(bags, regions, -1)


def _best(scores: Array, count: int) -> Array:
    return np.argpartition(-scores, min(count, len(scores)) - 1)[:count]
