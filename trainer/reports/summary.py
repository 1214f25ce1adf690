"""A report as a few lines for the terminal."""

from collections.abc import Iterator, Sequence

from edge_agent.console import printable
from trainer.reports.findings import FEW_PHOTOS, Report

MEANINGS = {
    "top1": "first candidate right",
    "named": "named rightly",
    "misnamed": "named wrongly",
    "fooled": "strangers named",
}
_LISTED = 4
_LOST_TO_CAUTION = 0.2
"""When the threshold costs more right answers than this, a closed set is worth offering."""


def summary(report: Report) -> str:
    return "\n".join(map(printable, [*_figures(report), *advice(report)]))


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _figures(report: Report) -> Iterator[str]:
    if not report.labels:
        yield f"{count(report.photos, 'photo')} and no labels: plain image search, which gives the nearest photos."
        return
    yield f"{count(report.photos, 'photo')}, {count(report.labels, 'label')}."
    rows = [
        (meaning, getattr(report.clean, key, None), getattr(report.noisy, key, None))
        for key, meaning in MEANINGS.items()
    ]
    if rows := [row for row in rows if row[1] is not None]:
        yield f"  {'On photos it had not seen':<26}{'clean':>7}{'noisy':>7}"
        yield from (f"  {meaning:<26}{percent(clean):>7}{percent(noisy):>7}" for meaning, clean, noisy in rows)
    if report.false_match_rate is not None:
        strangers = "unrelated pictures" if report.closed_set else "strangers"
        yield f"The threshold lets at most {100 * report.false_match_rate:g}% of {strangers} pass."


def advice(report: Report) -> Iterator[str]:
    """A sentence for each thing that the user could mend."""
    clean, trained = report.clean, report.false_match_rate is not None
    if clean and clean.top1 is None and trained:
        yield "Accuracy cannot be estimated: no label has two clearly different photos."
    if clean and clean.top1 and clean.top1 - (clean.named or 0) > _LOST_TO_CAUTION and not report.closed_set:
        yield (
            "Labels look alike, so refusing look-alike strangers leaves many photos unknown. "
            "If everything that can appear is in the gallery, train with --closed-set."
        )
    if report.labels and report.unlabeled:
        yield f"Without a label, so found only as neighbours: {count(report.unlabeled, 'photo')}."
    findings = {
        "Confused": [f"{c.label} taken for {c.taken_for} ({percent(c.share)})" for c in report.confusions],
        f"Fewer than {FEW_PHOTOS} different photos": report.few_photos,
        "Duplicates": [" = ".join(group[:3]) for group in report.duplicates],
        "Perhaps mislabelled": [f"{suspect.image} looks like {suspect.looks_like}" for suspect in report.suspects],
    }
    yield from (f"{title}: {_first_of(items)}." for title, items in findings.items() if items)
    yield from (f"Skipped {skipped.image}: {skipped.reason}." for skipped in report.skipped)


def _first_of(items: Sequence[str]) -> str:
    return "; ".join(items[:_LISTED]) + (f"; and {len(items) - _LISTED} more" if len(items) > _LISTED else "")
