"""The prototypes and thresholds of a model's looks, to which labels can be added, and from which they can be taken."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from edge_agent.modelfile.manifest import Manifest, Scale
from edge_agent.recognition import prototypes
from edge_agent.runtime import load_graph
from trainer.encoding.cache import Encoding
from trainer.estimators.prototypes import Prototypes, Shown
from trainer.training.priors import LOOKS, Prior


@dataclass(frozen=True)
class Look:
    """One look's `whitening` graph, prototypes and calibration."""

    whitening: bytes
    prototypes: Prototypes
    scale: Scale
    prior: Prior

    def with_examples(self, label: int, encodings: Sequence[Encoding], *, closed_set: bool) -> "Look":
        """Learn photos of one of the labels, or of the next number. What the user's strangers added to it stays."""
        features = np.array([[*encoding.features, encoding.surroundings] for encoding in encodings], np.float32)
        whitened = load_graph(self.whitening)(features=np.concatenate(features))[0].reshape(features.shape)
        learned = self.prototypes.with_examples(label, Shown(whitened[:, :-1], whitened[:, -1]))
        offsets = [*self.scale.offsets, 0.0][: len(learned.traits)]
        if not closed_set:
            before, now = (self.prior.offsets(each.traits[label : label + 1]) for each in (self.prototypes, learned))
            offsets[label] = round(offsets[label] + now.sum().item() - before.sum().item(), 5)
        return replace(self, prototypes=learned, scale=msgspec.structs.replace(self.scale, offsets=offsets))

    def without(self, label: int) -> "Look":
        """Take out a label."""
        scale = msgspec.structs.replace(self.scale, offsets=np.delete(self.scale.offsets, label).tolist())
        return replace(self, prototypes=self.prototypes.without(label), scale=scale)


def read_looks(manifest: Manifest, parts: Mapping[str, bytes]) -> list[Look]:
    """Read the first look and any second. A model of format 1 has no prototypes, and so none."""
    scales = [manifest.scale, *([manifest.second_look.scale] if manifest.second_look else [])]
    return [
        Look(parts[prototypes.WHITENING_PART + end], Prototypes.from_bytes(parts[prototypes.PART + end]), scale, prior)
        for (end, prior), scale in zip(LOOKS, scales, strict=False)
        if prototypes.PART + end in parts
    ]


def write_looks(manifest: Manifest, looks: Sequence[Look]) -> tuple[Manifest, dict[str, bytes]]:
    """Give the manifest with the looks' calibrations, and their changed parts."""
    second = manifest.second_look and msgspec.structs.replace(manifest.second_look, scale=looks[1].scale)
    parts = {prototypes.PART + end: look.prototypes.to_bytes() for (end, _), look in zip(LOOKS, looks, strict=False)}
    return msgspec.structs.replace(
        manifest, scale=looks[0].scale if looks else manifest.scale, second_look=second
    ), parts
