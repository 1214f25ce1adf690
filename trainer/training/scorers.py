"""All that scores labels, fitted together, and run through the agent's own decision."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from edge_agent.modelfile.manifest import Scale
from edge_agent.modelfile.tables import NO_LABEL
from edge_agent.recognition import prototypes
from edge_agent.recognition.decision import Decision
from edge_agent.recognition.second_look import is_in_doubt
from trainer.arrays import Array, chunks, group_indices, normalize, renumber
from trainer.encoding.augmentation import CLEAN_VIEWS
from trainer.estimators.prototypes import Prototypes, Shown
from trainer.estimators.whitening import Whitening
from trainer.graphs.parts import whitening_graph
from trainer.training.classifier import Classifier
from trainer.training.examples import Examples
from trainer.training.priors import DOUBT, FIRST_LOOK, LOOKS, SECOND_LOOK, Prior


class Answers(NamedTuple):
    """The winning label, and the log odds against a look-alike stranger's doing as well, as photos x views."""

    labels: Array
    odds: Array


class Scorers:
    """A fitted `classifier`, and the prototypes of each look that has one of the `whitenings`.

    In a `closed_set` no look-alikes are expected, so labels have no offsets.
    """

    def __init__(
        self,
        classifier: Classifier,
        gallery: Examples,
        own_strangers: Examples,
        whitenings: Sequence[Whitening],
        *,
        closed_set: bool = False,
        prior: Prior = FIRST_LOOK,
    ) -> None:
        self._priors = prior, SECOND_LOOK
        self.classifier, self._whitenings, self._closed_set = classifier, whitenings, closed_set
        self._labels = np.unique(gallery.labels[gallery.labels != NO_LABEL])
        self.prototypes = [
            Prototypes.fit(_Labels(shown, whiten), normalize(whiten(strange.features).mean(axis=1)))
            for whiten, shown, strange in zip(whitenings, gallery.looks, own_strangers.looks, strict=False)
        ]

    def scales(self, odds: float = 0.0, raises: Array | float = 0.0) -> list[Scale]:
        """Give each look's calibration, as `Prior.scale` does."""
        return [
            prior.scale(None if self._closed_set else own.traits, odds, raises + np.zeros(len(self._labels)))
            for prior, own in zip(self._priors, self.prototypes, strict=False)
        ]

    def answer(self, examples: Examples) -> Answers:
        """Answer every view of these photos. Those that the larger network has not seen get the first look alone."""
        photos, views, width = examples.features.shape
        answers = Answers(np.empty((photos, views), int), np.empty((photos, views), np.float32))
        for part in chunks(photos, views * max(width, len(self._labels))):
            winners, answers.odds[part] = self._answer(examples[part])
            answers.labels[part] = self._labels[winners]
        return answers

    def parts(self) -> dict[str, bytes]:
        """Give the model file's parts for the prototypes, by name."""
        parts = {}
        for (ending, _), whitening, own in zip(LOOKS, self._whitenings, self.prototypes, strict=False):
            parts[prototypes.WHITENING_PART + ending] = whitening_graph(whitening)
            parts[prototypes.PART + ending] = own.to_bytes()
        return parts

    def _answer(self, examples: Examples) -> tuple[Array, Array]:
        every = np.arange(len(self._labels))
        decisions = [Decision(scale, len(every)) for scale in self.scales()]
        looks = zip(self._whitenings, examples.looks, self.prototypes, strict=False)
        own, *second = (whiten(look.features) @ fitted.weights.T for whiten, look, fitted in looks)
        first = decisions[0].first(every, self.classifier.evidence(examples.features).reshape(own.shape), own)
        odds = first.margin / self._priors[0].spread
        if not second:
            return first.winner, odds
        # The larger network has seen the photo, one warped view and one spoiled, which stand in for the others.
        alike = np.searchsorted([1, CLEAN_VIEWS], np.arange(own.shape[1]), side="right")
        final, doubted = decisions[1].second(every, first, second[0][:, alike]), is_in_doubt(odds, DOUBT)
        return np.where(doubted, final.winner, first.winner), np.where(doubted, final.margin / SECOND_LOOK.spread, odds)


class _Labels:
    """What each label shows, whitened only as it is read."""

    def __init__(self, gallery: Examples, whiten: Whitening) -> None:
        self._gallery, self._whiten = gallery, whiten

    def __iter__(self) -> Iterator[Shown]:
        gallery, labeled = self._gallery, np.flatnonzero(self._gallery.labels != NO_LABEL)
        assert gallery.surroundings is not None
        for own in group_indices(renumber(gallery.labels[labeled])):
            photos = labeled[own]
            yield Shown(self._whiten(gallery.features[photos]), self._whiten(gallery.surroundings[photos]))
