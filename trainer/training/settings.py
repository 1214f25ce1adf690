"""What a user can choose about training."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edge_agent.errors import FalcnError
from edge_agent.modelfile.manifest import MOST_ENCODERS
from trainer.encoding.presets import DEFAULT_PRESET, PRESETS
from trainer.graphs.formats import check_format
from trainer.learning.heads import check_head
from trainer.learning.indexing import CLUSTERINGS

KEYPOINT_CHOICES = ("auto", "always", "never")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of `falcn train`, under the same names. `encoders`, if any, replace the preset's."""

    preset: str = DEFAULT_PRESET
    encoders: Sequence[str] = ()
    vote: bool = False
    weights: Path | None = None
    labels: str | Path | None = None
    strangers: Path | None = None
    false_match_rate: float = 0.05
    closed_set: bool = False
    keypoints: str = "auto"
    runtime: str = "onnx"
    clusters: str = "falcn"
    head: str = "rbf"
    kernel: str = "gaussian"
    cuckoo: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if self.preset not in PRESETS:
            raise FalcnError(f"no preset is named '{self.preset}': choose from {', '.join(PRESETS)}")
        if not 0 < self.false_match_rate <= 0.5:
            raise FalcnError(f"the false-match rate must be above 0 and at most 50%, not {self.false_match_rate:.0%}")
        if self.keypoints not in KEYPOINT_CHOICES:
            raise FalcnError(f"keypoints must be one of {', '.join(KEYPOINT_CHOICES)}, not '{self.keypoints}'")
        if len(set(self.encoders)) > MOST_ENCODERS:
            raise FalcnError(f"a model can have at most {MOST_ENCODERS} encoders")
        if self.clusters not in CLUSTERINGS:
            raise FalcnError(f"clusters must be one of {', '.join(CLUSTERINGS)}, not '{self.clusters}'")
        check_format(self.runtime)
        check_head(self.head, self.kernel, self.cuckoo)
        if self.seed < 0:
            raise FalcnError(f"the seed must be 0 or more, not {self.seed}")
