"""The labels table: a CSV file with a `label` column, and usually an `image` column."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from pathlib import Path

from edge_agent.errors import FalcnError
from edge_agent.storage import read_text

MAX_TABLE_BYTES = 128 << 20
_IMAGE_COLUMNS = ("image", "file", "filename", "path", "photo")
_LABEL_COLUMN = re.compile(r'(?im)(^|(?P<before>[,;\t|])) *"? *label *"? *($|(?P<after>[,;\t|]))')
"""What stands beside this header cell is the file's separator."""

Labels = dict[str, str | None]
Details = dict[str, dict[str, str]]


def read_table(path: Path, labels: Mapping[str, str | None]) -> tuple[Labels, Details]:
    """Apply a CSV table to `labels`, which go by photo name. Gives the new labels, and each label's other columns."""
    by_path_end = defaultdict(list)
    for name in labels:
        steps = _text(name).split("/")
        for start in range(len(steps)):
            by_path_end["/".join(steps[start:])].append(name)
    in_use = set(labels.values())
    spellings = {_single_spaced(label): label for label in sorted(filter(None, in_use))}
    given: Labels = {}
    details: Details = {}
    rows = list(_rows(path))
    if not rows:
        raise FalcnError(f"{path} has no rows under its header")
    for line, image, cell, others in rows:
        place = f"{path}, line {line}"
        label = cell if cell in in_use else spellings.get(_single_spaced(cell), _single_spaced(cell))
        if image:
            photo = _find_photo(image, by_path_end, place)
            if given.setdefault(photo, label or None) != (label or None):
                raise FalcnError(f"{place}: '{image}' is already labelled '{given[photo] or ''}'")
            in_use.add(label)
        elif not label or label not in in_use:
            raise FalcnError(f"{place}: the row names no image, and no photo has the label '{label}'")
        for column, value in others.items():
            if label and (first := details.setdefault(label, {}).setdefault(column, value)) != value:
                raise FalcnError(f"{place}: {column} of '{label}' is '{value}' here, but '{first}' further up")
    return {**labels, **given}, details


def _find_photo(image: str, by_path_end: Mapping[str, list[str]], place: str) -> str:
    image = image.replace("\\", "/").removeprefix("./")
    found = by_path_end.get(image, [])
    found = [name for name in found if _text(name) == image] or found
    if len(found) != 1:
        problem = f"could be {found[0]} or {found[1]}: give its folder too" if found else "is not in the gallery"
        raise FalcnError(f"{place}: '{image}' {problem}")
    return found[0]


def _rows(path: Path) -> Iterator[tuple[int, str, str, dict[str, str]]]:
    """Each row's line, image, label and other filled cells. Anything above the header is a title."""
    try:
        text = io.StringIO(read_text(path, MAX_TABLE_BYTES), newline=None).read()
    except UnicodeDecodeError as error:
        raise FalcnError(
            f"{path} is not Unicode text, so its accents could be misread: save it as 'CSV UTF-8'"
        ) from error
    label_column = _LABEL_COLUMN.search(text)
    if not label_column:
        raise FalcnError(f"{path} has no column named 'label'")
    delimiter = label_column["after"] or label_column["before"] or ","
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = ([_text(cell) for cell in row] for row in reader)
    try:
        header = next((row for row in rows if "label" in map(str.lower, row)), None)
        if header is None:
            raise ValueError("the header mixes separators")
        yield from ((reader.line_num, *_cells(header, row)) for row in rows if any(row) and row != header)
    except (csv.Error, ValueError) as error:
        raise FalcnError(f"{path}, line {reader.line_num}: {error}") from error


def _cells(header: list[str], row: list[str]) -> tuple[str, str, dict[str, str]]:
    if any(row[len(header) :]):
        raise ValueError("the row has more cells than the header: put quotes round a value that holds the separator")
    cells = {column: cell for column, cell in zip_longest(header, row, fillvalue="") if column}
    if len(cells) < sum(map(bool, header)):
        raise ValueError("two columns of the header have the same name")
    spelling = {column.lower(): column for column in cells}
    image = next((cells.pop(spelling[column]) for column in _IMAGE_COLUMNS if column in spelling), "")
    label = cells.pop(spelling["label"])
    return image, label, {column: cell for column, cell in cells.items() if cell}


def _single_spaced(label: str) -> str:
    """Pasting brings odd spaces, which would make a second label that looks like the first."""
    return " ".join(label.split())


def _text(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).strip()
