"""The agent: a thread for each camera, one for the broker, and the caller's, which looks after them."""

import logging
import threading
import time
from contextlib import ExitStack

import msgspec

from edge_agent.cameras.feed import Feed
from edge_agent.cameras.frames import CameraError
from edge_agent.cameras.sources import make_source
from edge_agent.delivery.courier import Courier
from edge_agent.delivery.outbox import Outbox
from edge_agent.events.messages import timestamp
from edge_agent.mqtt.link import Link
from edge_agent.mqtt.topics import Topics, escape
from edge_agent.recognizer import Recognizer
from edge_agent.service.config import Config
from edge_agent.service.device import temperature
from edge_agent.service.home_assistant import HomeAssistant
from edge_agent.service.status import OutboxStatus, Status, versions
from edge_agent.service.systemd import notify
from edge_agent.service.watcher import Watcher

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.25
_STATUS_SECONDS = 10.0
_STUCK_SECONDS = 60.0
_LAST_DELIVERY_SECONDS = 3.0


class Agent:
    """Watches the configured cameras and publishes what they see.

    >>> Agent(config, Recognizer.load("shop.falcn")).run()
    """

    def __init__(self, config: Config, recognizer: Recognizer) -> None:
        self.config, self.recognizer = config, recognizer
        self.topics = Topics(config.device_id)
        self.state = config.state_folder
        self.link = Link(config.broker, f"falcn-{escape(self.topics.device)}", self.topics.availability)
        self._stop = threading.Event()
        self._stop_wanted = False
        feeds = [Feed(camera, make_source(camera, self.link, self.state), self._stop) for camera in config.cameras]
        self._outbox = Outbox(self.state, config.outbox.limit)
        self._courier = Courier(self._outbox, self.link, config.outbox.resend_seconds)
        self._watchers = [Watcher(feed, self.topics, self.link, self._courier) for feed in feeds]
        self._home_assistant = HomeAssistant(config, self.topics, self.link) if config.home_assistant.enabled else None
        self._beats: dict[Watcher, float] = {}
        self._temperature: float | None = None
        self._crash: BaseException | None = None
        self._started_at, self._status_at = time.monotonic(), 0.0
        self.status = self._take_status()
        """The latest, renewed a few times a second."""
        self.use(recognizer)

    def use(self, recognizer: Recognizer) -> None:
        """Switch models, from any thread. Each frame is answered wholly by one or the other, and none is missed."""
        self.recognizer = recognizer
        if self._home_assistant:
            self._home_assistant.announce(recognizer.labels)

    def stop(self) -> None:
        """Make `run` return soon. This takes no lock, so a signal handler may call it."""
        self._stop_wanted = True

    def run(self) -> None:
        """Work until `stop` is called, or until every camera has come to its end and the outbox is delivered."""
        with ExitStack() as stack:
            stack.callback(self._courier.close)
            if self.config.metrics.port:
                from edge_agent.service.metrics import serve_metrics

                stack.enter_context(serve_metrics(self.config.metrics, lambda: (self.status, self.link.error is None)))
            self._tend()
            self.link.start()
            threads = [self._start(watcher) for watcher in self._watchers]
            stack.callback(self._wind_down, threads)
            log.info("model %s is publishing under %s/", self.recognizer.model_id, self.topics.base)
            notify("READY=1")
            while not self._stop_wanted and (working := next(filter(threading.Thread.is_alive, threads), None)):
                working.join(_TICK_SECONDS)
                self._tend()
            while not self._stop_wanted and self._outbox.depth:
                time.sleep(0.02)
                self._tend()
        if self._crash:
            raise self._crash
        for feed in (watcher.feed for watcher in self._watchers):
            if feed.source.finite and feed.error:
                raise CameraError(f"camera `{feed.camera.name}`: {feed.error}")

    def _start(self, watcher: Watcher) -> threading.Thread:
        thread = threading.Thread(target=self._watch, args=(watcher,), name=watcher.feed.camera.name, daemon=True)
        thread.start()
        return thread

    def _watch(self, watcher: Watcher) -> None:
        try:
            for frame in watcher.feed.frames():
                self._beats[watcher] = time.monotonic()
                watcher.handle(frame, self.recognizer)
                # A file can wait for the broker, so it never pushes an event out.
                while watcher.feed.source.finite and self._outbox.crowded and not self._stop.wait(0.02):
                    self._beats[watcher] = time.monotonic()
            watcher.end_all()
        except Exception as error:  # a fault of our own: better restarted than blind on one camera
            self._crash = error
            self.stop()
        finally:
            self._beats.pop(watcher, None)

    def _tend(self) -> None:
        now = time.monotonic()
        self._courier.tend()
        previous, self.status = self.status, self._take_status()
        if self.status.gist != previous.gist or now >= self._status_at:
            self._publish_status()
        if all(now - beat < _STUCK_SECONDS for beat in list(self._beats.values())):
            notify("WATCHDOG=1")

    def _wind_down(self, threads: list[threading.Thread]) -> None:
        notify("STOPPING=1")
        self._stop.set()
        deadline = time.monotonic() + _LAST_DELIVERY_SECONDS
        readers = [watcher.feed.reader for watcher in self._watchers if watcher.feed.reader.is_alive()]
        for thread in threads:
            thread.join(max(0.0, deadline - time.monotonic()))
        while self._outbox.depth and not self.link.error and time.monotonic() < deadline:
            time.sleep(0.01)
        for reader in readers:
            reader.join(min(0.5, max(0.0, deadline - time.monotonic())))
        if self._outbox.depth:
            fate = "are lost with this process" if self._outbox.disk_error else "will be sent at the next start"
            log.warning("%d undelivered events %s", self._outbox.depth, fate)
        self._publish_status()

    def _publish_status(self) -> None:
        self._status_at = time.monotonic() + _STATUS_SECONDS
        self._temperature = temperature()
        self.status = self._take_status()
        self.link.retain(self.topics.status, msgspec.json.encode(self.status))

    def _take_status(self) -> Status:
        outbox = self._outbox
        return Status(
            time=timestamp(),
            model=self.recognizer.model_id,
            versions=versions(),
            uptime=round(time.monotonic() - self._started_at),
            cameras={watcher.feed.camera.name: watcher.status() for watcher in self._watchers},
            outbox=OutboxStatus(outbox.depth, outbox.dropped, outbox.disk_error or self._courier.refusal),
            temperature=self._temperature,
        )
