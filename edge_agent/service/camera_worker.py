"""One camera at work: its frames go through its pipeline, and what changes there is published."""

import logging
import time
from collections import deque
from copy import deepcopy
from pathlib import Path

import msgspec
from msgspec.structs import asdict

from edge_agent.camera_settings import CameraSettings
from edge_agent.cameras.feed import CameraFeed
from edge_agent.delivery.publisher import OutboxPublisher
from edge_agent.history.samples import SampleBuffer
from edge_agent.mqtt.link import Link
from edge_agent.pictures.frames import Frame
from edge_agent.pictures.resizing import small_jpeg
from edge_agent.protocol.events import Event, InView, State, timestamp
from edge_agent.protocol.status import CameraStatus
from edge_agent.protocol.topics import Topics
from edge_agent.recognition.recognizer import Recognizer
from edge_agent.results import Change
from edge_agent.service.totals import StoredTotals
from edge_agent.video.pipeline import Pipeline, count_labels

log = logging.getLogger(__name__)

_RATE_SECONDS = 5.0


class CameraWorker:
    """Takes one camera's frames, and publishes its events, its state and its snapshots."""

    def __init__(
        self,
        feed: CameraFeed,
        topics: Topics,
        link: Link,
        publisher: OutboxPublisher,
        samples: SampleBuffer,
        state: Path,
    ) -> None:
        self.feed, self._samples = feed, samples
        self._camera, self._topics, self._link, self._publisher = feed.camera, topics, link, publisher
        self._pipeline: Pipeline | None = None
        self._totals = StoredTotals(state, feed.camera.name)
        self._lines = self._totals.of(feed.camera.lines)
        self._model_id = ""
        self._position: float | None = None
        self._shown: object = None
        self._frames = self._events = 0
        self._counts = deque([(time.monotonic(), 0)])
        self._show([])

    def handle(self, frame: Frame | None, recognizer: Recognizer | None) -> None:
        """Take the feed's next item."""
        if self.feed.applied is not self._camera:
            self._reconfigure(self.feed.applied)
        if frame is None:
            if self.feed.overdue:
                self._samples.camera_lost(self._camera)
                self.end_all()
            return
        self._frames += 1
        self._samples.observe(self._camera, frame.image)
        if recognizer is None:
            self.end_all()
            return
        if recognizer.model_id != self._model_id:
            for label in self._camera.thresholds.keys() - recognizer.labels:
                log.warning("camera `%s` has a threshold for '%s', which the model lacks", self._camera.name, label)
        self._model_id, self._position = recognizer.model_id, frame.position
        if not self._pipeline:
            self._pipeline = Pipeline(recognizer, **asdict(self._camera))
            self._pipeline.totals = self._lines
        self._pipeline.recognizer, looks = recognizer, self._pipeline.looks
        changes = self._pipeline.process(frame.image, frame.time if frame.name is None else None)
        if looks == self._pipeline.looks and not changes:
            return
        self._post(changes, frame.name)
        self._samples.keep(self._camera, frame, self._pipeline)
        self._totals.save()
        begun = [change for change in changes if change.type != "end"]
        self._show(self._pipeline.in_view() if frame.name is None else begun)
        if begun and self._camera.snapshots:
            self._link.offer(self._topics.camera(self._camera.name, "snapshot"), small_jpeg(frame.image))

    def end_all(self) -> None:
        """End every open appearance."""
        self._post(self._pipeline.end_all() if self._pipeline else [], None)
        self._totals.save(now=True)
        self._show([])

    def status(self) -> CameraStatus:
        """Call it from one thread only. The frame rate is that of the last few seconds."""
        now = time.monotonic()
        while len(self._counts) > 1 and self._counts[1][0] <= now - _RATE_SECONDS:
            self._counts.popleft()
        since, frames_then = self._counts[0]
        self._counts.append((now, self._frames))
        fps = round((self._frames - frames_then) / max(now - since, 1e-3), 1)
        feed = self.feed
        return CameraStatus(
            feed.health,
            feed.error,
            fps,
            feed.size,
            self._frames,
            self._pipeline.looks if self._pipeline else 0,
            self._events,
            feed.source.skipped.count,
            feed.camera.adjustable,
        )

    def _reconfigure(self, camera: CameraSettings) -> None:
        self._camera, self._lines = camera, self._totals.of(camera.lines)
        if self._pipeline:
            self._pipeline.configure(**asdict(camera))
            self._pipeline.totals = self._lines

    def _post(self, changes: list[Change], image: str | None) -> None:
        origin = self._topics.device, self._camera.name, self._model_id
        events = [Event.of(change, *origin, image, self._position) for change in changes]
        if events:
            self._publisher.publish(events)
            self._events += len(events)

    def _show(self, reports: list[Change]) -> None:
        things = [
            InView(change.id, thing.label, thing.score, thing.box, change.zone)
            for change in reports
            for thing in change.result.objects
        ]
        things.sort(key=lambda thing: -thing.score)
        if (shown := (things, [*self._camera.zones], self._lines)) != self._shown:
            self._shown = deepcopy(shown)
            state = State(
                time=timestamp(),
                label=things[0].label if things else None,
                score=things[0].score if things else None,
                objects=things,
                counts=count_labels(reports),
                zones={zone: count_labels(r for r in reports if r.zone == zone) for zone in self._camera.zones},
                lines=self._lines,
            )
            self._link.retain(self._topics.camera(self._camera.name, "state"), msgspec.json.encode(state))
