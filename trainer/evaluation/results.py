"""What an evaluation finds."""

from msgspec import Struct

from trainer.training.report import Rates, Report


class TradeOff(Struct, frozen=True):
    """The shares of known photos named rightly and of strangers accepted at one threshold, clean and noisy."""

    threshold: float
    named_clean: float | None
    named_noisy: float | None
    fooled_clean: float | None
    fooled_noisy: float | None


class Mistake(Struct, frozen=True):
    """A clean photo whose first candidate is wrong, or a stranger that is named. A stranger's `label` is None."""

    image: str
    label: str | None
    taken_for: str
    score: float
    nearest: str


class Flip(Struct, frozen=True):
    """A photo that one of two models answers rightly, and the other does not. None is a stranger, and "unknown"."""

    image: str
    label: str | None
    before: str | None
    after: str | None
    score_before: float
    score_after: float


class Comparison(Struct, frozen=True):
    """How an earlier `model` does on the same clean photos, and which of them have got `better` and `worse` since."""

    model: str
    clean: Rates
    better: list[Flip]
    worse: list[Flip]


class Evaluation(Struct, frozen=True):
    """All that `evaluate` measures.

    `by_fault` gives the top-1 accuracy on the corrupted sample: clean, then at each of `strengths`.
    """

    model: str
    report: Report
    strangers: int
    untaught: list[str]
    """The test photos' labels that the model lacks. They count as strangers, though one may be only misspelt."""
    in_gallery: list[str]
    """Test photos that the model, or the earlier one, was trained on. They are left out, because they flatter."""
    strengths: list[float]
    by_fault: dict[str, list[float | None]]
    trade_off: list[TradeOff]
    mistakes: list[Mistake]
    against: Comparison | None = None
