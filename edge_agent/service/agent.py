"""The agent: threads for each camera, the broker and commands, and the caller's, which looks after them."""

import logging
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import msgspec

from edge_agent import runtime
from edge_agent.cameras.feed import Feed
from edge_agent.cameras.frames import CameraError, Frame
from edge_agent.cameras.sources import make_source
from edge_agent.delivery.courier import Courier
from edge_agent.delivery.outbox import Outbox
from edge_agent.events.messages import timestamp
from edge_agent.mqtt.link import Link
from edge_agent.mqtt.topics import Topics, escape
from edge_agent.runtime import memory
from edge_agent.service.config import Config
from edge_agent.service.device import temperature
from edge_agent.service.home_assistant import HomeAssistant
from edge_agent.service.status import OutboxStatus, Status, UpdateStatus, versions
from edge_agent.service.systemd import notify
from edge_agent.service.watcher import Watcher
from edge_agent.updates.album import Album
from edge_agent.updates.keeper import Keeper
from edge_agent.updates.keys import Keyring, fingerprint, read_public_key
from edge_agent.updates.receiver import Receiver

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.25
_STATUS_SECONDS = 10.0
_STUCK_SECONDS = 60.0
_LAST_DELIVERY_SECONDS = 3.0


class Agent:
    """Watches the configured cameras and publishes what they see.

    >>> Agent(read_config(Path("agent.toml"))).run()
    """

    def __init__(self, config: Config) -> None:
        self.config = config
        self.topics = Topics(config.device_id)
        self.state = config.state_folder
        self.link = Link(config.broker, f"falcn-{escape(self.topics.device)}", self.topics.availability)
        self._stop = threading.Event()
        self._stop_wanted = False
        feeds = [Feed(camera, make_source(camera, self.link, self.state), self._stop) for camera in config.cameras]
        self._keyring = Keyring([read_public_key(Path(path)) for path in config.trust], self.state)
        self._outbox = Outbox(self.state, config.outbox.limit)  # which also keeps a second agent out of the folder
        self._courier = Courier(self._outbox, self.link, config.outbox.resend_seconds)
        self.keeper = Keeper(self.state, config.model_file, config.threads, self._announce)
        album = Album(self.state, config.keep_pictures)
        self._receiver = Receiver(self.link, self.topics, self._keyring, self.keeper, album)
        self._watchers = [Watcher(feed, self.topics, self.link, self._courier, album) for feed in feeds]
        self._home_assistant = HomeAssistant(config, self.topics, self.link) if config.home_assistant.enabled else None
        self._beats: dict[Watcher, float] = {}
        self._temperature: float | None = None
        self._crash: BaseException | None = None
        if config.gpu:
            runtime.use_gpu(self.state / "engines")
        self.keeper.start()
        if config.trust:
            self.keeper.back_up()
        self._started_at, self._tended_at, self._status_at = time.monotonic(), time.monotonic(), 0.0
        self.status = self._take_status()
        """The latest, renewed a few times a second."""

    def stop(self) -> None:
        """Make `run` return soon. This takes no lock, so a signal handler may call it."""
        self._stop_wanted = True

    def run(self) -> None:
        """Work until `stop` is called, or until every camera has come to its end and the outbox is delivered."""
        with ExitStack() as stack:
            stack.callback(self._courier.close)
            stack.callback(lambda: None if self._crash else self.keeper.close())
            if self.config.metrics.port:
                from edge_agent.service.metrics import serve_metrics

                stack.enter_context(serve_metrics(self.config.metrics, lambda: (self.status, self.link.error is None)))
            self._tend()
            self._receiver.start()
            self.link.start()
            threads = [self._start(watcher) for watcher in self._watchers]
            stack.callback(self._wind_down, threads)
            stack.callback(self._receiver.close)
            if model := self.keeper.model_id:
                log.info("model %s runs on %s and publishes under %s/", model, runtime.accelerator(), self.topics.base)
            else:
                log.info("waiting for a model: falcn push MODEL.falcn --device %s ...", self.topics.device)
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

    def _announce(self) -> None:
        if self._home_assistant:
            self._home_assistant.announce(recognizer.labels if (recognizer := self.keeper.recognizer) else ())

    def _start(self, watcher: Watcher) -> threading.Thread:
        thread = threading.Thread(target=self._watch, args=(watcher,), name=watcher.feed.camera.name, daemon=True)
        thread.start()
        return thread

    def _watch(self, watcher: Watcher) -> None:
        try:
            for frame in watcher.feed.frames():
                self._beats[watcher] = time.monotonic()
                self._handle(watcher, frame)
                # A file can wait for the broker, so it never pushes an event out.
                while watcher.feed.source.finite and self._outbox.crowded and not self._stop.wait(0.02):
                    self._beats[watcher] = time.monotonic()
            watcher.end_all()
        except Exception as error:  # a fault of our own: better restarted than blind on one camera
            self._crash = error
            self.stop()
        finally:
            self._beats.pop(watcher, None)

    def _handle(self, watcher: Watcher, frame: Frame | None) -> None:
        """Each frame is answered wholly by one model, and by the earlier one if a new one fails on it."""
        # Files and single pictures can wait for the first model.
        while not self.keeper.recognizer and not watcher.feed.source.live and not self._stop.wait(0.1):
            self._beats[watcher] = time.monotonic()
        recognizer = self.keeper.recognizer
        try:
            watcher.handle(frame, recognizer)
        except Exception as error:
            if not (recognizer and self.keeper.blame(recognizer, error)):
                raise
            self._handle(watcher, frame)

    def _tend(self) -> None:
        now = time.monotonic()
        if any(watcher.feed.health == "ok" for watcher in self._watchers):
            self.keeper.credit(now - self._tended_at)
        self._tended_at = now
        self._courier.tend()
        if now >= self._status_at:
            memory.trim()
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
            model=self.keeper.model_id,
            accelerator=runtime.accelerator(),
            versions=versions(),
            uptime=round(time.monotonic() - self._started_at),
            cameras={watcher.feed.camera.name: watcher.status() for watcher in self._watchers},
            outbox=OutboxStatus(outbox.depth, outbox.dropped, outbox.disk_error or self._courier.refusal),
            updates=UpdateStatus(
                sorted(map(fingerprint, self._keyring.trusted)), self.keeper.on_trial, self.keeper.setback
            ),
            temperature=self._temperature,
        )
