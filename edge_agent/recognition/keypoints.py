"""Retrieval by keypoints, which finds flat things wherever they lie in the picture."""

import math

from edge_agent.keypoints.index import KeypointTable
from edge_agent.keypoints.matcher import LEAST_EVIDENCE, KeypointMatcher, Match
from edge_agent.modelfile.archive import ModelFile
from edge_agent.modelfile.manifest import Scale
from edge_agent.pictures.boxes import clip_box
from edge_agent.recognition.catalog import Catalog
from edge_agent.recognition.decision import Decision
from edge_agent.recognition.merging import merge_results, without_guess
from edge_agent.recognition.retriever import Query
from edge_agent.results import Candidate, Result
from edge_agent.timing import Timer

PART = "keypoints"


class KeypointRetriever:
    """Adds keypoint matches to the earlier result."""

    def __init__(self, model: ModelFile, catalog: Catalog, scale: Scale, timer: Timer) -> None:
        table = model.table(PART, KeypointTable)
        self._matcher, self._decision = KeypointMatcher(table), Decision(scale)
        self._catalog, self._timer = catalog, timer
        if not all(0 <= entry.photo < len(catalog.label_numbers) for entry in table.entries):
            raise ValueError("it has keypoints of a photo that it lacks")

    def retrieve(self, query: Query, previous: Result) -> Result:
        with self._timer("Keypoints"):
            places = list(self._matcher.find(query.picture))
        results = [self._result(matches, query, previous) for matches in places]
        return merge_results([*results, without_guess(previous, results)], query.top)

    def _result(self, matches: list[Match], query: Query, previous: Result) -> Result:
        """The result for one place.

        Only one photo can be right there, so the others' scores fall with their evidence.
        """
        catalog, best = self._catalog, matches[0].alignment
        score = self._decision.score_evidence(math.log(best.evidence))
        scores = [(match.photo, round(score * match.alignment.evidence / best.evidence, 4)) for match in matches]
        candidates = [Candidate(label, own) for photo, own in scores if (label := catalog.label_of(photo))]
        neighbors = previous.neighbors
        if best.evidence >= LEAST_EVIDENCE:  # a photo that is in the picture is nearer than any that resembles it
            neighbors = [catalog.neighbor(matches[0].photo, max(score, neighbors[0].similarity)), *neighbors]
        height, width = query.picture.shape[:2]
        across, down = best.corners.real / width, best.corners.imag / height
        box = clip_box(across.min(), down.min(), across.max(), down.max())
        things = [catalog.thing(catalog.label_of(matches[0].photo), score, box)] if score >= query.threshold else []
        return Result(None, score, previous.cluster, candidates, neighbors, things)
