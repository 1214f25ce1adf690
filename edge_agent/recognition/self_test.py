"""A model's self-test: pictures that it holds, with the answers that it gave to them on the workstation."""

from collections.abc import Mapping

import msgspec

from edge_agent.encoders import Execution
from edge_agent.errors import ModelError
from edge_agent.modelfile.archive import ModelFile, in_memory
from edge_agent.modelfile.manifest import Manifest
from edge_agent.modelfile.tables import Packed
from edge_agent.pictures.files import decode_picture
from edge_agent.recognition.recognizer import Recognizer
from edge_agent.runtime.gpu import Gpu

PART = "exam"
CROPS_PART = "crops"
"""Thumbnails of the things alone, in a model whose photos were cropped."""
_CASES = 8
_SCORE_TOLERANCE, _SIMILARITY_TOLERANCE = 0.15, 0.05


class SelfTestCase(msgspec.Struct, frozen=True):
    """A test picture, with the expected first candidate, score and similarity of the nearest photo."""

    jpeg: bytes
    label: str | None
    score: float
    similarity: float


def with_self_test(manifest: Manifest, parts: Mapping[str, bytes]) -> dict[str, bytes]:
    """Give a model's parts with a self-test added, made of some of its own thumbnails."""
    model = in_memory(manifest, parts)
    recognizer, thumbnails = Recognizer(model), model.table(CROPS_PART if CROPS_PART in parts else "thumbnails", Packed)
    cases = []
    for number in range(0, len(thumbnails), -(-len(thumbnails) // _CASES)):
        result = recognizer.recognize(decode_picture(thumbnails[number]))
        label = result.candidates[0].label if result.candidates else None
        cases.append(SelfTestCase(thumbnails[number], label, result.score, result.neighbors[0].similarity))
    return {**parts, PART: msgspec.msgpack.encode(cases)}


def run_self_test(model: ModelFile, gpu: Gpu | None = None) -> None:
    """Verify every part's checksum and the results on the test pictures, or raise `ModelError`.

    Processors round differently, so up to a quarter of the results may drift.
    """
    for name in model.manifest.parts:
        model.check(name)
    recognizer, cases = Recognizer(model, Execution(gpu=gpu)), model.table(PART, list[SelfTestCase])
    wrong = sum(not _passes(case, recognizer) for case in cases)
    if 4 * wrong > len(cases):
        raise ModelError(f"it answers {wrong} of its {len(cases)} test pictures wrongly")


def _passes(case: SelfTestCase, recognizer: Recognizer) -> bool:
    result = recognizer.recognize(decode_picture(case.jpeg))
    scores = {None: result.score} | {candidate.label: candidate.score for candidate in result.candidates}
    return (
        abs(scores.get(case.label, -1.0) - case.score) <= _SCORE_TOLERANCE
        and abs(result.score - case.score) <= _SCORE_TOLERANCE
        and abs(result.neighbors[0].similarity - case.similarity) <= _SIMILARITY_TOLERANCE
    )
