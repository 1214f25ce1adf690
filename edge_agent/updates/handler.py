"""The device's end of a session: it carries out commands one at a time, on a thread of its own."""

import logging
import queue
import threading
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from edge_agent.errors import FalcnError
from edge_agent.mqtt.connection import Message
from edge_agent.mqtt.link import Link
from edge_agent.protocol import commands
from edge_agent.protocol.commands import (
    MAX_MESSAGE_BYTES,
    Collect,
    Command,
    Configure,
    ListKept,
    RefusedError,
    Reply,
)
from edge_agent.protocol.topics import Topics
from edge_agent.rate_limit import RateLimiter
from edge_agent.text import as_text
from edge_agent.updates.download import Download
from edge_agent.updates.identity import DeviceIdentity
from edge_agent.updates.keyring import Keyring
from edge_agent.updates.manager import ModelManager
from edge_agent.updates.verifier import CommandVerifier

log = logging.getLogger(__name__)

_WAITING_MESSAGES = 64
_BURST, _SECONDS_EACH = 50, 0.2
"""For refusals and tickets, which need no fresh signature. A flood of them must not crowd out events."""
_IDLE_SECONDS = 5.0


class CommandHandler:
    """`configure` and `collect` carry out those commands, and `camera_works` says whether any camera does."""

    def __init__(
        self,
        link: Link,
        topics: Topics,
        keyring: Keyring,
        identity: DeviceIdentity,
        models: ModelManager,
        configure: Callable[[Configure], Reply],
        collect: Callable[[Collect | ListKept], Reply],
        camera_works: Callable[[], bool],
    ) -> None:
        self._link, self._topics, self._keyring, self._models = link, topics, keyring, models
        self._configure, self._collect, self._camera_works = configure, collect, camera_works
        self._verifier = CommandVerifier(topics.device, keyring, identity, self._answer)
        self._download: Download | None = None
        self._refusals, self._tickets = RateLimiter(_BURST, _SECONDS_EACH), RateLimiter(_BURST, _SECONDS_EACH)
        self._inbox: queue.Queue[bytes | None] = queue.Queue(_WAITING_MESSAGES)
        self._thread = threading.Thread(target=self._serve, name="commands", daemon=True)

    def start(self) -> None:
        self._link.subscribe(self._topics.requests, self._take)
        self._thread.start()

    def close(self) -> None:
        """This does not wait for a command that is under way, since any can be cut short without harm."""
        with suppress(queue.Full):
            self._inbox.put_nowait(None)
        self._thread.join(0.2)

    def _take(self, message: Message) -> None:
        with suppress(queue.Full):  # the workstation asks again
            self._inbox.put_nowait(message.payload[: MAX_MESSAGE_BYTES + 1])

    def _serve(self) -> None:
        while self._serve_one():
            pass

    def _serve_one(self) -> bool:
        """Returns whether to go on."""
        try:
            self._models.retry()
            if (payload := self._inbox.get(timeout=_IDLE_SECONDS)) is None:
                return False
            self._respond(payload)
        except queue.Empty:
            pass
        except Exception:  # the next command may be the one that mends it
            log.exception("a command has failed")
        return True

    def _respond(self, payload: bytes) -> None:
        response = self._verifier.respond(payload)
        if (response.refusal and not self._refusals.allow()) or (response.ticket and not self._tickets.allow()):
            return
        if response.refusal:
            log.warning("a command is refused: %s", response.refusal)
        self._link.publish(self._topics.replies, msgspec.msgpack.encode(response))

    def _answer(self, command: Command, key: bytes) -> Reply:
        try:
            reply = self._execute(command, key) or Reply()
        except FalcnError as error:
            reply = Reply(refusal=as_text(str(error)))
        except OSError as error:
            reply = Reply(refusal=f"its state folder cannot be written ({error.strerror})")
        except Exception as error:
            log.exception("a command has failed")
            reply = Reply(refusal=f"it failed with {type(error).__name__}: see its log")
        if reply.refusal:
            log.warning("a command is refused: %s", reply.refusal)
        models, works = self._models, self._camera_works()
        return replace(reply, model=models.model_id, crashes=models.crashes, setback=models.setback, camera_works=works)

    def _execute(self, command: Command, key: bytes) -> Reply | None:
        match command:
            case commands.Offer():
                self._download = self._models.expect(command)
            case commands.Place(model, chunks):
                return Reply(missing=self._download_of(model).place(chunks))
            case commands.Write(model, offset, data):
                self._download_of(model).write(offset, data)
            case commands.Install(model):
                download, self._download = self._download_of(model), None
                self._models.install(download)
            case commands.Rollback(leave):
                self._models.roll_back(leave)
            case commands.Rotate(successor):
                self._keyring.rotate(key, successor)
            case commands.Configure():
                return self._configure(command)
            case commands.Collect() | commands.ListKept():
                return self._collect(command)
        return None

    def _download_of(self, model_id: str) -> Download:
        if not self._download or self._download.offer.model != model_id:
            raise RefusedError("another push has taken this one's place")
        return self._download
