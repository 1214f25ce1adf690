"""A model's built-in test pictures, with the answers that it gave to them on the workstation.

A device has a new model answer them in a child process, which runs this module. So a model that crashes the runtime,
hangs it or eats its memory never reaches the agent.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from edge_agent.errors import FalcnError, ModelError
from edge_agent.modelfile.archive import ModelFile, in_memory, open_model
from edge_agent.modelfile.manifest import Manifest
from edge_agent.modelfile.tables import Packed
from edge_agent.pictures.files import decode_picture
from edge_agent.recognizer import Recognizer
from edge_agent.runtime import gpu
from edge_agent.updates.messages import CHECK_SECONDS, RefusedError

PART = "exam"
_QUESTIONS = 8
_SCORE_TOLERANCE, _SIMILARITY_TOLERANCE = 0.15, 0.05
_CPU_SECONDS = 180


class Question(msgspec.Struct, frozen=True):
    """A picture, its first candidate, that one's score, and the nearest photo's similarity."""

    jpeg: bytes
    label: str | None
    score: float
    similarity: float


def with_exam(manifest: Manifest, parts: Mapping[str, bytes]) -> dict[str, bytes]:
    """The parts, and an exam made of some of the model's own thumbnails."""
    model = in_memory(manifest, parts)
    recognizer, thumbnails = Recognizer(model), model.table("thumbnails", Packed)
    questions = []
    for number in range(0, len(thumbnails), -(-len(thumbnails) // _QUESTIONS)):
        result = recognizer.recognize(decode_picture(thumbnails[number]))
        label = result.candidates[0].label if result.candidates else None
        questions.append(Question(thumbnails[number], label, result.score, result.neighbors[0].similarity))
    return {**parts, PART: msgspec.msgpack.encode(questions)}


def take_exam(model: ModelFile) -> None:
    """Raise unless every part is whole and the answers are right. Processors round differently, so a few may drift."""
    for name in model.manifest.parts:
        model.check(name)
    recognizer, questions = Recognizer(model), model.table(PART, list[Question])
    wrong = sum(not _is_answered(question, recognizer) for question in questions)
    if 4 * wrong > len(questions):
        raise ModelError(f"it answers {wrong} of its {len(questions)} test pictures wrongly")


def examine(path: Path, model_id: str) -> None:
    """Have the model take its exam in a child process."""
    engines = [str(folder.absolute())] if (folder := gpu.engines()) else []
    seconds = CHECK_SECONDS if engines else _CPU_SECONDS
    command = [sys.executable, "-m", __name__, path.name, model_id, *engines]
    try:
        child = subprocess.run(
            command, cwd=path.parent, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds, check=False
        )
    except subprocess.TimeoutExpired:
        raise RefusedError(f"the model did not answer its test pictures within {seconds} seconds") from None
    if child.returncode < 0:
        cause = "out of memory?" if child.returncode == -signal.SIGKILL else signal.strsignal(-child.returncode)
        raise RefusedError(f"the model crashed on its test pictures ({cause})")
    if child.returncode:
        cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2].removeprefix(f"{path.name}: ")
        raise RefusedError(f"the model failed its test: {cause[:500]}")


def _is_answered(question: Question, recognizer: Recognizer) -> bool:
    result = recognizer.recognize(decode_picture(question.jpeg))
    scores = {None: result.score} | {candidate.label: candidate.score for candidate in result.candidates}
    return (
        abs(scores.get(question.label, -1.0) - question.score) <= _SCORE_TOLERANCE
        and abs(result.score - question.score) <= _SCORE_TOLERANCE
        and abs(result.neighbors[0].similarity - question.similarity) <= _SIMILARITY_TOLERANCE
    )


def _main(path: str, model_id: str, engines: str | None = None) -> None:
    os.nice(5)  # the cameras come first
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # and if memory runs out, this process goes
    if engines:
        gpu.use_gpu(Path(engines))
    try:
        with open_model(Path(path)) as model:
            if model.id != model_id:
                raise ModelError("it is not the model that was announced")
            take_exam(model)
    except FalcnError as error:
        sys.exit(" ".join(str(error).split()))


if __name__ == "__main__":
    _main(*sys.argv[1:])
