"""The second look: a larger network, asked only where the first leaves doubt."""

import numpy as np
from numpy.typing import NDArray

from edge_agent.encoders import Encoder, Execution, FeatureExtractor, read_graph
from edge_agent.modelfile.archive import ModelFile
from edge_agent.modelfile.manifest import SecondLook
from edge_agent.pictures import Image
from edge_agent.recognition.decision import Decision, Verdict
from edge_agent.recognition.memory import Memory
from edge_agent.recognition.prototypes import SECOND, PrototypeScorer
from edge_agent.runtime import Vectors

PART = "encoder-second"


def is_in_doubt(margin: Vectors, doubt: tuple[float, float]) -> NDArray[np.bool_]:
    """Tell which of the first look's margins call for a second look."""
    return np.asarray((doubt[0] < margin) & (margin < doubt[1]))


class SecondLooker:
    """Runs a model's second look."""

    def __init__(self, model: ModelFile, settings: SecondLook, execution: Execution) -> None:
        entry, self.doubt = settings.encoder, settings.doubt
        self._extractor = FeatureExtractor([Encoder(entry.name, entry.size, read_graph(model, PART))], execution)
        self._prototypes = PrototypeScorer(model, SECOND)
        self.decision = Decision(settings.scale, len(model.manifest.labels))

    def __call__(self, picture: Image, shortlist: NDArray[np.int64], first: Verdict, memory: Memory) -> Verdict:
        features = memory.second_look(int(shortlist[first.winner]), lambda: self._extractor(picture))
        return self.decision.second(shortlist, first, self._prototypes(features, shortlist))
