"""The agent: threads for each camera, the broker and commands, and the caller's, which looks after them."""

import logging
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec

from edge_agent.cameras.base import CameraError
from edge_agent.cameras.feed import CameraFeed
from edge_agent.cameras.sources import make_source
from edge_agent.delivery.outbox import Outbox
from edge_agent.delivery.publisher import OutboxPublisher
from edge_agent.errors import is_out_of_memory
from edge_agent.history.samples import SampleBuffer
from edge_agent.mqtt.link import Link
from edge_agent.pictures.frames import Frame
from edge_agent.protocol.commands import Configure, Reply
from edge_agent.protocol.events import timestamp
from edge_agent.protocol.signing import fingerprint, read_public_key
from edge_agent.protocol.status import OutboxStatus, Status, UpdateStatus
from edge_agent.protocol.topics import Topics, escape
from edge_agent.reserve import Reserve
from edge_agent.runtime import memory
from edge_agent.runtime.gpu import Gpu
from edge_agent.service.camera_worker import CameraWorker
from edge_agent.service.config import Config
from edge_agent.service.device import temperature
from edge_agent.service.home_assistant import HomeAssistant
from edge_agent.service.systemd import notify
from edge_agent.service.versions import versions
from edge_agent.storage import remove_drafts
from edge_agent.text import as_text
from edge_agent.updates.handler import CommandHandler
from edge_agent.updates.identity import DeviceIdentity
from edge_agent.updates.keyring import Keyring
from edge_agent.updates.manager import ModelManager
from edge_agent.updates.settings import SettingsStore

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
        self._settings = SettingsStore(self.state, config.cameras)
        feeds = [
            CameraFeed(camera, make_source(camera, self.link, self.state), self._stop)
            for camera in self._settings.cameras.values()
        ]
        self._keyring = Keyring([read_public_key(Path(path)) for path in config.trust], self.state)
        self._outbox = Outbox(self.state, config.outbox.limit)  # which also keeps a second agent out of the folder
        self._publisher = OutboxPublisher(
            self._outbox, self.link, self.topics, config.outbox.resend_seconds, config.outbox.rate
        )
        self._reserve = Reserve(self.state)
        self._reserve.refill()
        remove_drafts(self.state)
        self._settings.forget_superseded()
        gpu = Gpu(self.state / "engines") if config.gpu else None
        self.models = ModelManager(self.state, config.model_file, config.threads, self._announce, gpu)
        samples = SampleBuffer(self.state, config.keep_pictures)
        self._identity = DeviceIdentity(self.state)
        self._commands = CommandHandler(
            self.link,
            self.topics,
            self._keyring,
            self._identity,
            self.models,
            self._configure,
            samples.collect,
            self._camera_works,
        )
        self._workers = [
            CameraWorker(feed, self.topics, self.link, self._publisher, samples, self.state) for feed in feeds
        ]
        self._home_assistant = HomeAssistant(config, self.topics, self.link) if config.home_assistant.enabled else None
        self._heartbeats: dict[CameraWorker, float] = {}
        self._temperature: float | None = None
        self._crash: BaseException | None = None
        self.models.start()
        if config.trust:
            self.models.back_up()
            with suppress(OSError):  # each command tries again, and says what is wrong
                self._identity.load()
        self._started_at, self._polled_at, self._status_at = time.monotonic(), time.monotonic(), 0.0
        self.status = self._take_status()
        """The latest, renewed a few times a second."""

    def stop(self) -> None:
        """Make `run` return soon. This takes no lock, so a signal handler may call it."""
        self._stop_wanted = True

    def run(self) -> None:
        """Work until `stop` is called, or until every camera has come to its end and the outbox is delivered."""
        with ExitStack() as stack:
            stack.callback(self._publisher.close)
            stack.callback(lambda: None if self._crash and not is_out_of_memory(self._crash) else self.models.close())
            if self.config.metrics.port:
                from edge_agent.service.metrics import serve_metrics

                stack.enter_context(serve_metrics(self.config.metrics, lambda: (self.status, self.link.error is None)))
            self._poll()
            threads: list[threading.Thread] = []
            stack.callback(self._shut_down, threads)  # first, since any thread may fail to start
            self._commands.start()
            stack.callback(self._commands.close)
            self.link.start()
            threads.extend(map(self._start, self._workers))
            if model := self.models.model_id:
                log.info(
                    "model %s runs on %s and publishes under %s/", model, self.status.accelerator, self.topics.base
                )
            else:
                log.info("waiting for a model: falcn push MODEL.falcn --device %s ...", self.topics.device)
            notify("READY=1")
            while not self._stop_wanted and (working := next(filter(threading.Thread.is_alive, threads), None)):
                working.join(_TICK_SECONDS)
                self._poll()
            while not self._stop_wanted and self._outbox.depth:
                time.sleep(0.02)
                self._poll()
        if self._crash:
            raise self._crash
        for feed in (worker.feed for worker in self._workers):
            if feed.source.finite and feed.error:
                raise CameraError(f"camera `{feed.camera.name}`: {feed.error}")

    def _announce(self) -> None:
        if self._home_assistant:
            self._home_assistant.announce(recognizer.labels if (recognizer := self.models.recognizer) else ())

    def _configure(self, command: Configure) -> Reply:
        settings = self._settings.apply(command, recognizer.labels if (recognizer := self.models.recognizer) else ())
        for feed in (worker.feed for worker in self._workers):
            feed.camera = self._settings.cameras[feed.camera.name]
        return Reply(settings=settings)

    def _start(self, worker: CameraWorker) -> threading.Thread:
        thread = threading.Thread(target=self._watch, args=(worker,), name=worker.feed.camera.name, daemon=True)
        thread.start()
        return thread

    def _watch(self, worker: CameraWorker) -> None:
        try:
            for frame in worker.feed.frames():
                self._heartbeats[worker] = time.monotonic()
                if not self._handle(worker, frame):
                    break  # asking for the next picture would mark this one as handled
                # A file can wait for the broker, so it never pushes an event out.
                while worker.feed.source.can_wait and self._outbox.crowded and not self._stop.wait(0.02):
                    self._heartbeats[worker] = time.monotonic()
            worker.end_all()
        except Exception as error:  # a fault of our own: better restarted than blind on one camera
            self._crash = error
            self.stop()
        finally:
            self._heartbeats.pop(worker, None)

    def _handle(self, worker: CameraWorker, frame: Frame | None) -> bool:
        """Each frame is answered wholly by one model, and by the earlier one if a new one fails on it.

        Files and single pictures wait for a model. Returns False if the agent is stopped meanwhile.
        """
        while not (recognizer := self.models.recognizer) and not worker.feed.source.live:
            if self._stop.wait(0.1):
                return False
            self._heartbeats[worker] = time.monotonic()
        try:
            worker.handle(frame, recognizer)
        except Exception as error:
            if not (recognizer and self.models.blame(recognizer, error)):
                raise
            return self._handle(worker, frame)
        return True

    def _camera_works(self) -> bool:
        return any(worker.feed.health == "ok" for worker in self._workers)

    def _poll(self) -> None:
        now = time.monotonic()
        if self._camera_works():
            self.models.credit(now - self._polled_at)
        self._polled_at = now
        self._publisher.poll()
        if now >= self._status_at:
            memory.trim()
            self._reserve.refill()
        previous, self.status = self.status, self._take_status()
        if self.status.essentials != previous.essentials or now >= self._status_at:
            self._publish_status()
        if all(now - beat < _STUCK_SECONDS for beat in list(self._heartbeats.values())):
            notify("WATCHDOG=1")

    def _shut_down(self, threads: list[threading.Thread]) -> None:
        notify("STOPPING=1")
        self._stop.set()
        deadline = time.monotonic() + _LAST_DELIVERY_SECONDS
        readers = [worker.feed.reader for worker in self._workers if worker.feed.reader.is_alive()]
        for thread in threads:
            thread.join(max(0.0, deadline - time.monotonic()))
        while self._outbox.depth and not self.link.error and time.monotonic() < deadline:
            time.sleep(0.01)
            self._publisher.poll()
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
        outbox, models = self._outbox, self.models
        return Status(
            time=timestamp(),
            model=self.models.model_id,
            accelerator=recognizer.accelerator if (recognizer := self.models.recognizer) else "cpu",
            versions=versions(),
            uptime=round(time.monotonic() - self._started_at),
            cameras={worker.feed.camera.name: worker.status() for worker in self._workers},
            outbox=OutboxStatus(outbox.depth, outbox.dropped, outbox.disk_error or self._publisher.refusal),
            updates=UpdateStatus(
                keys=sorted(map(fingerprint, self._keyring.trusted)),
                on_trial=models.on_trial,
                setback=models.setback,
                displaced=models.displaced,
                error=models.error and as_text(models.error),
                device_key=self._identity.fingerprint,
            ),
            temperature=self._temperature,
        )
