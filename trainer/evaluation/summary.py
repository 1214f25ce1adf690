"""An evaluation as a few lines of text."""

from collections.abc import Iterator

from trainer.evaluation.results import Evaluation
from trainer.text import count, join_first, percent, printable_lines
from trainer.training.summary import MEANINGS, finding_lines, rates_table


def evaluation_summary(evaluation: Evaluation) -> str:
    """Format an evaluation for the terminal: its counts, a table of rates, and notes."""
    report = evaluation.report
    heading = (
        f"{count(report.photos, 'photo')}, {count(report.labels, 'label')}, {count(evaluation.strangers, 'stranger')}."
    )
    return printable_lines([heading, *rates_table(report, ""), *evaluation_notes(evaluation)])


def evaluation_notes(evaluation: Evaluation) -> Iterator[str]:
    """Yield a sentence on any comparison, the hardest faults, each kind of photo left out, and each finding."""
    if against := evaluation.against:
        rates = ((text, getattr(against.clean, key)) for key, text in MEANINGS.items())
        before = ", ".join(f"{text} {percent(rate)}" for text, rate in rates if rate is not None)
        yield f"The earlier model, on the same clean photos: {before}."
        for title, flips in (("Worse", against.worse), ("Better", against.better)):
            changes = [f"{flip.image} ({flip.before or 'unknown'}, now {flip.after or 'unknown'})" for flip in flips]
            yield f"{title} on {count(len(flips), 'photo')}{': ' * bool(flips)}{join_first(changes)}."
    shares = [(worst or 0, fault) for fault, (clean, *_, worst) in evaluation.by_fault.items() if worst != clean]
    if faults := [f"{fault.replace('_', ' ')} {percent(share)}" for share, fault in sorted(shares)[:3]]:
        yield f"First candidate right under the hardest faults: {join_first(faults)}."
    if not evaluation.strangers:
        yield "To measure false matches, add --strangers FOLDER."
    if evaluation.untaught:
        yield f"Counted as strangers, because the model has no such label: {join_first(evaluation.untaught)}."
    if evaluation.in_gallery:
        yield f"Left out, because the model was trained on them: {join_first(evaluation.in_gallery)}."
    if evaluation.report.unlabeled:
        yield f"Left out, for want of a label: {count(evaluation.report.unlabeled, 'photo')}."
    yield from finding_lines(evaluation.report)
