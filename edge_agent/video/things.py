"""Things in one view: locate, track, identify, announce."""

from collections.abc import Iterator, Sequence
from weakref import WeakSet

from edge_agent.camera_settings import CameraSettings
from edge_agent.encoders.backbone import grid_of, prepare
from edge_agent.pictures import Image
from edge_agent.pictures.boxes import area, clip_box, containment, crop, iou
from edge_agent.pictures.masks import Region
from edge_agent.recognition.cropping import crop_window
from edge_agent.recognition.locator import CONFIDENT
from edge_agent.recognition.memory import NO_MEMORY, Memory
from edge_agent.recognition.merging import held_to
from edge_agent.recognition.recognizer import Recognizer
from edge_agent.recognition.regions import view_of
from edge_agent.results import WHOLE_FRAME, Box, Change, Result, Sighting
from edge_agent.video.appearances import Announcer, unannounced
from edge_agent.video.change import Cells, ChangeDetector, signature
from edge_agent.video.detectors import Detection, LocatorDetector, ViewDetector, with_outline
from edge_agent.video.foreground import ForegroundDetector
from edge_agent.video.identity import Identity, score_for
from edge_agent.video.thresholds import IDLE_INTERVAL, LOOK_INTERVAL, NOTHING_LIKE, PART_OF, SAME_PLACE, UNKNOWN_AFTER
from edge_agent.video.tracker import Track, Tracker
from edge_agent.video.unknown import UnknownThings


class ThingWatcher:
    """Turns the looks at one view into the appearances of things. Boxes are in fractions of that view."""

    def __init__(self, recognizer: Recognizer, camera: CameraSettings) -> None:
        self._tracker, self._announcer = Tracker(camera.grace), Announcer(camera)
        self._unknown, self._foreground = UnknownThings(camera.grace), ForegroundDetector()
        self._sighted = WeakSet[Track]()
        self.sightings: list[Sighting] = []
        """What the last look has announced, or has given up naming."""
        self.use(recognizer, camera)

    def use(self, recognizer: Recognizer, camera: CameraSettings) -> None:
        """Go on with another model or other thresholds. Appearances stay open for as long as those agree with them."""
        self._camera = self._announcer.camera = camera
        self._recognizer, self._change = recognizer, ChangeDetector()
        self._searches = self._camera.foreground and bool(recognizer.labels)
        self._locator = LocatorDetector(recognizer.locator) if recognizer.locator and self._searches else None
        self._view = ViewDetector(recognizer, camera)
        self._identities: dict[Track, Identity] = {}

    @property
    def interval(self) -> float:
        """The seconds until the next look is due."""
        is_busy = any(identity.is_promising or not track.is_at_rest for track, identity in self._identities.items())
        return LOOK_INTERVAL if is_busy else IDLE_INTERVAL

    @property
    def tracks(self) -> dict[Track, Change]:
        """The named things' tracks, with their latest reports."""
        return self._announcer.reports

    @property
    def is_empty(self) -> bool:
        """Whether nothing in view is named, or comes near to it by the model's own threshold."""
        results = (self._view.latest, *(identity.latest for identity in self._identities.values()))
        return not self.tracks and all(result.score < NOTHING_LIKE for result in results if result)

    def in_view(self) -> list[Change]:
        """Give the latest report of each named thing."""
        return list(self.tracks.values())

    def look(self, image: Image, time: float) -> list[Change]:
        """Take in a frame, and give the appearances that began, changed or ended with it."""
        picture = prepare(image, grid_of(image))
        changed = self._change.changed(picture, time)
        regions = self._regions(image, time, changed)
        unsettled = any(track.detection.result and known.is_promising for track, known in self._identities.items())
        known = self._view.detect(image, time, changed=bool(changed.any()), unsettled=unsettled)
        placed = [found.box for found in known if found.box != WHOLE_FRAME]
        guesses = self._guess(picture, changed, regions)
        guesses = [found for found in guesses if all(iou(found.box, box) < SAME_PLACE for box in placed)]
        self._tracker.update(known + guesses, time, self._change.shift, self.tracks)
        for track in self._tracker.tracks:
            self._identify(track, image, time)
        self._tracker.expire(time, self.tracks)
        self._identities = {track: self._identities[track] for track in self._tracker.tracks}
        changes = self._announcer.update(self._identities, time)
        if self._camera.unknown:
            named = [track.box for track in self.tracks]
            changes = self._unknown.update(image, time, regions, named, lambda d: self._recognize(image, d)) + changes
        self.sightings = [*self._announced(changes, image), *self._unnamed(image, time)]
        return changes

    def end_all(self) -> list[Change]:
        """End every open appearance."""
        return self._announcer.end_all() + self._unknown.end_all()

    def _announced(self, changes: list[Change], image: Image) -> Iterator[Sighting]:
        for change in (change for change in changes if change.type == "new"):
            own = (track.detection for track, report in self.tracks.items() if report.id == change.id)
            yield Sighting(change, self._view_of(next(own, Detection(change.box)), image))

    def _unnamed(self, image: Image, time: float) -> Iterator[Sighting]:
        """Each track once, when it has had its chance. With nothing tracked, the whole view when it looks different."""
        named = self.tracks
        self._sighted.update(named)
        for track, identity in self._identities.items():
            is_due = identity.checked_at == time >= track.began_at + UNKNOWN_AFTER and not identity.is_promising
            if is_due and identity.latest and track not in self._sighted and not _meets(track.box, [*named]):
                self._sighted.add(track)
                yield unannounced(identity.latest, clip_box(*track.box), self._view_of(track.detection, image))
        if self._view.looked_at == time and self._view.latest and not self._identities:
            yield unannounced(self._view.latest, WHOLE_FRAME, WHOLE_FRAME)

    def _view_of(self, found: Detection, image: Image) -> Box:
        return view_of(found.box, image, self._recognizer.framing, outlined=found.mask is not None)

    def _regions(self, image: Image, time: float, changed: Cells) -> list[Region]:
        """Background subtraction costs as much as the locator, so where it is only a help, it waits for stillness."""
        if not (self._searches or self._camera.unknown):
            return []
        unnamed = (i.is_promising or not (i.verdict or track.is_at_rest) for track, i in self._identities.items())
        needs_outlines = self._recognizer.framing.backdrop is not None and any(unnamed)
        always = self._camera.unknown or not self._locator or needs_outlines
        named = [clip_box(*track.box) for track in self.tracks]
        return self._foreground.detect(image, time, changed, named, always=always)

    def _guess(self, picture: Image, changed: Cells, regions: list[Region]) -> list[Detection]:
        """What the locator finds, and the regions that it has missed. Without a locator, regions stand in for it."""
        # A region as large as this is no other view than the whole one is.
        regions = [region for region in regions if self._searches and area(region.box) < PART_OF]
        if not self._locator:
            return [Detection(region.box, mask=region.mask) for region in regions]
        located, framing = self._locator.detect(picture, changed), self._recognizer.framing
        resting = [region for region in self._foreground.resting if area(region.box) < PART_OF]
        if framing.backdrop:  # an outline lets the thing be put back on it
            located = [with_outline(found, regions or resting) for found in located]
        located = [found for found in located if found.confidence >= CONFIDENT or not _meets(found.box, resting)]
        # A shadow's crop may hold the thing that casts it.
        missed = (region for region in resting if not _meets(crop_window(picture, region.box, framing), located))
        return located + [Detection(region.box, mask=region.mask) for region in missed]

    def _identify(self, track: Track, image: Image, time: float) -> None:
        identity = self._identities.setdefault(track, Identity(self._camera))
        found, report = track.detection, self.tracks.get(track)
        if found.result:
            if track.seen_at == time and found.result is not identity.latest:
                identity.add(found.result, time)
        elif track.seen_at == time or (report and track.is_at_rest and not self._is_covered(track, time)):
            look = signature(crop(image, clip_box(*found.box)))
            if identity.wants(look, time, announced=report is not None, missed=track.seen_at < time):
                if track.seen_at < time:  # earlier crops, or the floor cut to its outline, would pass for it
                    identity.memory.forget_crops()
                    found = found._replace(mask=None) if self._recognizer.framing.backdrop else found
                settled = identity.is_promising or bool(identity.verdict)
                memory = identity.memory.turn_to(time, look, settled=settled, moving=not track.is_at_rest)
                identity.add(self._recognize(image, found, memory, at_rest=track.is_at_rest), time, look)
            # A thing that lies still is there for as long as it is recognised, even if it is no longer detected.
            score = score_for(report.result, identity.latest) if report and identity.latest else 0.0
            if report and score >= self._camera.threshold_of(report.result.label):
                track.seen_at = time

    def _is_covered(self, track: Track, time: float) -> bool:
        others = (other for other in self._tracker.tracks if other.seen_at == time and other.box != WHOLE_FRAME)
        return any(containment(track.box, other.box) >= SAME_PLACE for other in others)

    def _recognize(
        self, image: Image, found: Detection, memory: Memory = NO_MEMORY, *, at_rest: bool = False
    ) -> Result:
        leave = self._camera.lowest_leave
        if found.mask is not None:
            result = self._recognizer.recognize_region(image, Region(found.box, found.mask), leave, memory)
        else:
            result = self._recognizer.recognize_box(image, found.box, leave, memory, at_rest=at_rest)
        return held_to(self._camera.leave_of, result)


def _meets(box: Box, others: Sequence[Region | Detection | Track]) -> bool:
    return any(containment(box, other.box) >= SAME_PLACE for other in others)
