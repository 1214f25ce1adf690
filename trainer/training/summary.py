"""Reports as a few lines of text."""

from collections.abc import Iterator

from trainer.text import count, join_first, percent, printable_lines
from trainer.training.report import FEW_PHOTOS, Report

MEANINGS = {
    "top1": "first candidate right",
    "named": "named rightly",
    "misnamed": "named wrongly",
    "fooled": "strangers named",
}
_TOLD_APART = 0.9
"""With fewer first candidates right, the larger network is worth offering."""
_LOST_TO_CAUTION = 0.2
"""When the threshold costs more right answers than this, a closed set is worth offering."""


def training_summary(report: Report) -> str:
    """Format a training report for the terminal: its counts, the expected rates, and advice."""
    photos = count(report.photos, "photo")
    if not report.labels:
        return printable_lines(
            [f"{photos} and no labels: plain image search, which gives the nearest photos.", *finding_lines(report)]
        )
    heading = f"{photos}, {count(report.labels, 'label')}."
    return printable_lines(
        [heading, *rates_table(report, "Expected on new photos"), *_training_notes(report), *finding_lines(report)]
    )


def rates_table(report: Report, title: str) -> Iterator[str]:
    """Yield the lines of a table of the report's rates, on clean and on noisy photos."""
    rows = [
        (text, getattr(report.clean, key, None), getattr(report.noisy, key, None)) for key, text in MEANINGS.items()
    ]
    if any(clean is not None for _, clean, _ in rows):
        yield f"  {title:<24}{'clean':>7}{'noisy':>7}"
    for text, clean, noisy in rows:
        if clean is not None:
            yield f"  {text:<24}{percent(clean):>7}{percent(noisy):>7}"


def _training_notes(report: Report) -> Iterator[str]:
    if report.region:
        left, top, right, bottom = map(percent, report.region)
        yield (
            f"The labels are states of one fixed view. They differ from {left} to {right} across and from {top} to "
            f"{bottom} down, so only that is looked at. If they are things that come and go, train with --kind things."
        )
        return
    yield _stranger_note(report)
    if report.cropped:
        yield f"The things are small in their photos, so they were cut out of {count(report.cropped, 'photo')}."
    if found := report.keypoints:
        yield (
            f"Keypoints also find {count(found.labels, 'label')} as flat things: in simulated clutter, "
            f"{percent(found.clean)} of clean shots and {percent(found.noisy)} of noisy ones."
        )
    if not report.clean or report.clean.top1 is None:
        yield "Accuracy cannot be estimated: no label has two clearly different photos."
    elif report.clean.top1 - (report.clean.named or 0) > _LOST_TO_CAUTION and not report.closed_set:
        yield (
            "Labels look alike, so refusing look-alike strangers leaves many photos unknown. "
            "If everything that can appear is in the gallery, train with --closed-set."
        )
    if report.preset in ("fast", "balanced") and report.clean and (report.clean.top1 or 1) < _TOLD_APART:
        yield "Some labels are hard to tell apart. --preset accurate takes a second look with a larger network."
    if report.unlabeled:
        yield f"Without a label, so found only as neighbours: {count(report.unlabeled, 'photo')}."


def _stranger_note(report: Report) -> str:
    rate, expected = f"{100 * (report.false_match_rate or 0):g}%", report.lookalikes
    if report.closed_set:
        return "This is a closed set: unrelated pictures stay unknown, but look-alike strangers will be named."
    if not expected:
        return (
            f"The threshold aims for {rate} of look-alike strangers to be named, but there are no grounds for a "
            "figure. To measure it, run falcn evaluate with --strangers FOLDER."
        )
    grounds = ["what other galleries show"] * expected.prior
    grounds += [f"{count(expected.held_out, 'label')} left out in turn"] * bool(expected.held_out)
    if expected.twins:
        return (
            "These labels pass for each other when one is left out, so strangers that are as much alike will often be "
            f"named ({percent(expected.most)} of them here), and others about {rate} of the time. To refuse them, give "
            "photos of them with --strangers FOLDER."
        )
    return (
        f"Expect about {rate} of look-alike strangers to be named: from none to {percent(expected.most)} in nine "
        f"galleries of ten. This rests on {' and on '.join(grounds)}."
    )


def finding_lines(report: Report) -> Iterator[str]:
    """Yield a sentence for each kind of flaw in the gallery that the user could fix."""
    findings = {
        "Confused": [f"{c.label} taken for {c.taken_for} ({percent(c.share)})" for c in report.confusions],
        f"Fewer than {FEW_PHOTOS} different photos": report.few_photos,
        "Duplicates": [" = ".join(group[:3]) for group in report.duplicates],
        "The same photo is under two labels; keep it under one": [" = ".join(g[:3]) for g in report.contradictions],
        "Perhaps mislabelled": [f"{suspect.image} looks like {suspect.looks_like}" for suspect in report.suspects],
    }
    yield from (f"{title}: {join_first(items)}." for title, items in findings.items() if items)
    for label in report.stranger_labels:
        yield f"The photos of '{label}' were taken for strangers. To learn it as a label, give --keep-label {label}."
    if report.judgements:
        yield f"Learned from {count(report.judgements, 'saved judgement')}."
    yield from (f"Skipped {skipped.image}: {skipped.reason}." for skipped in report.skipped)
