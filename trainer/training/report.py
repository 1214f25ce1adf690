"""The figures and findings that training and evaluation both report."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from edge_agent.results import Box
from trainer.arrays import Array, group_indices

FEW_PHOTOS = 3
ENOUGH_KINDS = 10
"""Fewer held-out labels are no grounds for a rate of strangers named."""
NO_GUESS = -1
MOST_LISTED = 100
_CONFUSED_SHARE = 0.1


class Rates(Struct, frozen=True):
    """Shares from 0 to 1. Each is None if there were no photos to measure it on."""

    top1: float | None
    """Known things whose first candidate is right."""
    named: float | None
    misnamed: float | None
    fooled: float | None
    """Strangers that are given a label."""


class Tradeoff(Struct, frozen=True):
    """What training with this false-match rate would give."""

    rate: float
    clean: Rates
    noisy: Rates


class Expectation(Struct, frozen=True):
    """The share of look-alike strangers that will be named: from none to `most`, in nine galleries of ten."""

    most: float
    held_out: int
    """It rests on so many of this gallery's labels."""
    prior: bool
    """Whether it also rests on what other galleries show with this encoder."""
    twins: bool = False
    """Whether `most` is the share of those labels that passed, which is beyond what other galleries show."""


class Confusion(Struct, frozen=True):
    """The share of a label's pictures, clean and noisy, whose first candidate is another."""

    label: str
    taken_for: str
    share: float


class Suspect(Struct, frozen=True):
    """A photo that is confidently given another label than its own."""

    image: str
    label: str
    looks_like: str


class Skipped(Struct, frozen=True):
    """A file that could not be read, and why."""

    image: str
    reason: str


class KeypointFindings(Struct, frozen=True):
    """How many labels and photos have keypoints, and the share of simulated shots in clutter that those named."""

    labels: int
    photos: int
    clean: float | None
    noisy: float | None


class Report(Struct, frozen=True, kw_only=True):
    """How a model did on photos that it had not learned from, and what is amiss in those photos."""

    photos: int
    labels: int
    kind: str = "things"
    region: Box | None = None
    """Where the states differ, in a model of states."""
    cropped: int = 0
    """The photos in which training found a small thing, and learnt only that."""
    clean: Rates | None = None
    noisy: Rates | None = None
    confusions: list[Confusion] = []
    suspects: list[Suspect] = []
    few_photos: list[str] = []
    duplicates: list[list[str]] = []
    contradictions: list[list[str]] = []
    """Duplicates whose labels differ."""
    skipped: list[Skipped] = []
    unlabeled: int = 0
    judgements: int = 0
    """Saved marks of relevant and irrelevant that training used."""
    false_match_rate: float | None = None
    """What training aimed for."""
    lookalikes: Expectation | None = None
    """None in a closed set, and where there are no grounds for one."""
    stranger_labels: list[str] = []
    """Folders such as `none`, whose photos were taken for strangers."""
    preset: str | None = None
    closed_set: bool = False
    keypoints: KeypointFindings | None = None
    tradeoffs: list[Tradeoff] = []

    def figures(self) -> "Report":
        """Without the findings about particular photos and labels."""
        return replace(self, confusions=[], suspects=[], few_photos=[], duplicates=[], contradictions=[], skipped=[])


class Predictions(NamedTuple):
    """Answers for photos x views. The first view is clean; those from `first_noisy` on are spoiled."""

    images: Sequence[str]
    truth: Array
    guesses: Array
    scores: Array
    stranger_scores: Array
    threshold: float
    first_noisy: int

    def rates(self, views: slice) -> Rates:
        """The rates over these views of each photo."""
        right, accepted = self.guesses[:, views] == self.truth[:, None], self.scores[:, views] >= self.threshold
        fooled = self.stranger_scores[:, views] >= self.threshold
        return Rates(*map(share, (right, right & accepted, ~right & accepted, fooled)))

    def clean(self) -> Rates:
        """The rates over the clean views."""
        return self.rates(slice(1))

    def noisy(self) -> Rates:
        """The rates over the spoiled views."""
        return self.rates(slice(self.first_noisy, None))

    def confusions(self, labels: Sequence[str]) -> list[Confusion]:
        """The worst first. One photo's bad luck is no confusion."""
        pairs = [(truth, guess) for truth, row in zip(self.truth, self.guesses, strict=True) for guess in row]
        views = self.guesses.shape[1]
        asked = Counter(self.truth)
        found = [
            Confusion(labels[truth], labels[guess], round(count / (asked[truth] * views), 3))
            for (truth, guess), count in Counter(pairs).items()
            if guess not in (truth, NO_GUESS) and count >= max(_CONFUSED_SHARE * asked[truth], 0.75) * views
        ]
        return sorted(found, key=lambda confusion: (-confusion.share, confusion.label))[:MOST_LISTED]

    def suspects(self, labels: Sequence[str]) -> list[Suspect]:
        """Photos that get a wrong label with confidence, and the same one in most of their other views."""
        confident = self.scores[:, 0] >= self.threshold
        steady = (self.guesses == self.guesses[:, :1]).mean(axis=1) > 0.75
        sure = (self.guesses[:, 0] != self.truth) & confident & steady
        found = [
            Suspect(self.images[i], labels[self.truth[i]], labels[self.guesses[i, 0]])
            for i in np.flatnonzero(sure).tolist()
        ]
        return sorted(found, key=lambda suspect: suspect.image)[:MOST_LISTED]


def duplicates(images: Sequence[str], copies: Array) -> list[list[str]]:
    """The groups of `copies` that have more than one photo."""
    groups = (sorted(images[photo] for photo in group) for group in group_indices(copies) if len(group) > 1)
    return sorted(groups)[:MOST_LISTED]


def share(hits: Array) -> float | None:
    """The share of `hits` that are true, or None if there are none to count."""
    return round(float(hits.mean()), 4) if hits.size else None
