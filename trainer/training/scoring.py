"""Fitting a gallery's scorers: once for the model, and again for each fold that calibrates them."""

from collections.abc import Callable, Sequence

import numpy as np

from edge_agent.encoders import Encoder, FeatureExtractor
from edge_agent.modelfile.tables import NO_LABEL
from edge_agent.pictures import Image
from trainer.arrays import Array
from trainer.encoding.scaling import fit_scaling
from trainer.estimators.whitening import Whitening
from trainer.presets import PRESETS
from trainer.progress import Progress, track
from trainer.training.calibration import Calibrator
from trainer.training.classifier import Classifier
from trainer.training.data import TrainingData
from trainer.training.examples import Examples
from trainer.training.priors import FIRST_LOOK, OTHER_ENCODERS
from trainer.training.scorers import Scorers
from trainer.training.settings import Settings
from trainer.training.validation import cross_validate


class Scoring:
    """Adds prototypes to the `classifier` that `fit` gave for the data and these `generic` strangers."""

    def __init__(
        self,
        data: TrainingData,
        generic: Examples,
        fit: Callable[[Examples, Examples], Classifier],
        classifier: Classifier,
        encoders: Sequence[Encoder],
        second: Encoder | None,
        settings: Settings,
    ) -> None:
        self._data, self._generic, self._fit, self._encoders, self._settings = data, generic, fit, encoders, settings
        first_look, self._measured = _whitening(data, encoders, settings)
        self._whitenings = [first_look, *filter(None, [second and Whitening.of(f"{second.name}@{second.size}")])]
        self.scorers = self._scorers(classifier, data.gallery)

    def calibrator(self, shots: Array, progress: Progress) -> Calibrator:
        """Cross-validate, with the photos of each of the `shots` on one side of every fold."""
        data, settings = self._data, self._settings
        validation = cross_validate(
            data.gallery,
            shots,
            self._generic,
            lambda shown, generic: self._scorers(self._fit(shown, data.strangers(generic)), shown),
            settings.seed,
            lambda folds: track(folds, "Calibrating", len(folds), progress),
        )
        own = self.scorers.answer(data.own)
        return Calibrator(validation, own, len(data.labels), settings.closed_set, self._measured)

    def predictor(self, odds: float) -> Callable[[Image], int]:
        """Give a function from a picture to the label number, or `NO_LABEL`, that the first look alone would answer."""
        features = FeatureExtractor(self._encoders)

        def predict(picture: Image) -> int:
            answer = self.scorers.answer(Examples(features(picture)[None, None], np.array([NO_LABEL])))
            return int(answer.labels.item()) if answer.odds.item() >= odds else NO_LABEL

        return predict

    def _scorers(self, classifier: Classifier, shown: Examples) -> Scorers:
        prior, closed_set = FIRST_LOOK if self._measured else OTHER_ENCODERS, self._settings.closed_set
        return Scorers(classifier, shown, self._data.own, self._whitenings, closed_set=closed_set, prior=prior)


def _whitening(data: TrainingData, encoders: Sequence[Encoder], settings: Settings) -> tuple[Whitening, bool]:
    """The first look's whitening, and whether it is a preset's, for which the prior was measured."""
    searched = encoders[:1] if settings.vote else encoders
    name = f"{encoders[0].name}@{encoders[0].size}"
    if len(encoders) == 1 and (shipped := Whitening.of(name)):
        return shipped, any(preset.encoder == name for preset in PRESETS.values())
    features = data.generic.features[..., : FeatureExtractor(searched).spans[-1].stop]
    return Whitening.fit(features, fit_scaling(features, searched).factor), False
