"""The states of one view, each an appearance: one is open at a time, and its `end` comes with the next one's `new`."""

from edge_agent.camera_settings import CameraSettings
from edge_agent.encoders.backbone import grid_of, prepare
from edge_agent.pictures import Image
from edge_agent.pictures.boxes import crop
from edge_agent.recognition.recognizer import Recognizer
from edge_agent.results import WHOLE_FRAME, Box, Change
from edge_agent.video.appearances import begin, end
from edge_agent.video.change import ChangeDetector
from edge_agent.video.thresholds import BLOCKED_AFTER, LOOK_INTERVAL, STATE_CONFIRMATION, STATE_INTERVAL


class StateWatcher:
    """Turns the looks at one zone into its states. Boxes are in fractions of that zone."""

    def __init__(self, recognizer: Recognizer, camera: CameraSettings, zone: Box) -> None:
        self._zone = zone
        self._scores: dict[str, float] = {}
        self._region = WHOLE_FRAME
        self._open: Change | None = None
        self._seen_at = 0.0
        self._challenger: tuple[str, float] | None = None
        """The state that the latest looks have shown in place of the open one, and since when."""
        self.use(recognizer, camera)

    def use(self, recognizer: Recognizer, camera: CameraSettings) -> None:
        """Go on with another model or other thresholds. The open state stays for as long as those agree."""
        self._recognizer, self._camera, self._change = recognizer, camera, ChangeDetector()

    @property
    def interval(self) -> float:
        """The seconds until the next look is due."""
        return LOOK_INTERVAL if self._challenger else STATE_INTERVAL

    def in_view(self) -> list[Change]:
        """Give the open state's `new`, if one is open."""
        return [self._open] if self._open else []

    def look(self, frame: Image, time: float) -> list[Change]:
        """Take in a whole frame, and give the states that ended and began with it."""
        recognizer, camera, scores = self._recognizer, self._camera, self._read(frame, time)
        best, current = max(scores, key=scores.__getitem__), self._open.result.label if self._open else None
        threshold = camera.threshold_of(best)
        if scores.get(current or "", 0.0) >= camera.leave_of(current) or scores[best] >= threshold:
            self._seen_at = time
        # To displace a state, another must be clear: halfway between the threshold and certainty.
        if best == current or scores[best] < ((1 + threshold) / 2 if current else threshold):
            self._challenger = None
        elif not self._challenger or self._challenger[0] != best:
            self._challenger = best, time
        elif time - self._challenger[1] >= (STATE_CONFIRMATION if current else LOOK_INTERVAL):
            changes = self.end_all()
            self._open = begin(recognizer.recognize_state(frame, self._zone, threshold))
            return [*changes, self._open]
        return self.end_all() if self._open and time - self._seen_at >= max(BLOCKED_AFTER, camera.grace) else []

    def end_all(self) -> list[Change]:
        """End the open state."""
        changes, self._open, self._challenger = list(map(end, self.in_view())), None, None
        return changes

    def _read(self, frame: Image, time: float) -> dict[str, float]:
        """Each state's score. The network runs only if the region has changed, or a new state must be confirmed."""
        view = crop(frame, self._zone)
        changed = self._change.changed(prepare(view, grid_of(view)), time)
        if self._recognizer.states and (self._challenger or crop(changed, self._region).any()):
            scores, self._region = self._recognizer.states(frame, self._zone)
            self._scores = dict(zip(self._recognizer.labels, scores.tolist(), strict=True))
        return self._scores
