"""What a user can choose about training."""

from collections.abc import Sequence
from dataclasses import dataclass

from edge_agent.errors import FalcnError
from edge_agent.modelfile.manifest import MOST_ENCODERS
from edge_agent.storage import StrPath
from trainer.estimators.kernels import KERNELS
from trainer.graphs.formats import check_format
from trainer.presets import DEFAULT_PRESET, PRESETS

_CHOICES = {
    "kind": ("auto", "things", "states"),
    "keypoints": ("auto", "always", "never"),
    "clusters": ("falcn", "cmeans"),
    "head": ("rbf", "falcn"),
    "kernel": KERNELS,
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of `falcn train`, under the same names. `encoders`, if any, replace the preset's."""

    preset: str = DEFAULT_PRESET
    kind: str = "auto"
    encoders: Sequence[StrPath] = ()
    vote: bool = False
    weights: StrPath | None = None
    labels: StrPath | None = None
    strangers: StrPath | None = None
    keep_labels: Sequence[str] = ()
    false_match_rate: float = 0.05
    closed_set: bool = False
    keypoints: str = "auto"
    runtime: str = "onnx"
    clusters: str = "falcn"
    head: str = "rbf"
    kernel: str = "gaussian"
    cuckoo: bool = False
    seed: int = 0
    drop_enrolled: bool = False

    def __post_init__(self) -> None:
        if self.preset not in PRESETS:
            raise FalcnError(f"no preset is named '{self.preset}': choose from {', '.join(PRESETS)}")
        if not 0 < self.false_match_rate <= 0.5:
            raise FalcnError(f"the false-match rate must be above 0 and at most 50%, not {self.false_match_rate:.0%}")
        for name, choices in _CHOICES.items():
            if (choice := getattr(self, name)) not in choices:
                raise FalcnError(f"{name} must be one of {', '.join(choices)}, not '{choice}'")
        if self.head == "falcn" and (self.cuckoo or self.kernel != "gaussian"):
            raise FalcnError("--kernel and --cuckoo are for the RBF network, so they do not go with --head falcn")
        for name in ("encoders", "keep_labels"):
            if isinstance(given := getattr(self, name), str):
                raise FalcnError(f"{name} must be a list, such as ['{given}']")
        if len(set(self.encoders)) > MOST_ENCODERS:
            raise FalcnError(f"a model can have at most {MOST_ENCODERS} encoders")
        check_format(self.runtime)
        if self.seed < 0:
            raise FalcnError(f"the seed must be 0 or more, not {self.seed}")
