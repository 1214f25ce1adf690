"""The device's end of the conversation: it carries out commands one at a time, on a thread of its own."""

import logging
import queue
import threading
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from edge_agent.errors import FalcnError
from edge_agent.mqtt.connection import Message
from edge_agent.mqtt.link import Link
from edge_agent.mqtt.topics import Topics
from edge_agent.updates import messages
from edge_agent.updates.album import Album
from edge_agent.updates.allowance import Allowance
from edge_agent.updates.download import Download
from edge_agent.updates.gate import Gate
from edge_agent.updates.keeper import Keeper
from edge_agent.updates.keys import Keyring
from edge_agent.updates.messages import MAX_MESSAGE_BYTES, Command, RefusedError, Reply, StaleError, digest

log = logging.getLogger(__name__)

_WAITING_MESSAGES = 64
_BURST, _SECONDS_EACH = 50, 0.2
"""For refusals and tickets, which need no fresh signature. A flood of them must not crowd out events."""


class Receiver:
    def __init__(self, link: Link, topics: Topics, keyring: Keyring, keeper: Keeper, album: Album) -> None:
        self._link, self._topics = link, topics
        self._keyring, self._keeper, self._album = keyring, keeper, album
        self._gate = Gate(topics.device, keyring)
        self._download: Download | None = None
        self._refusals, self._tickets = Allowance(_BURST, _SECONDS_EACH), Allowance(_BURST, _SECONDS_EACH)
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
        for payload in iter(self._inbox.get, None):
            reply = self._answer(payload)
            if (reply.refusal and not self._refusals.take()) or (reply.ticket and not self._tickets.take()):
                continue
            if reply.refusal:
                log.warning("a command is refused: %s", reply.refusal)
            keeper = self._keeper
            reply = replace(
                reply, to=digest(payload), model=keeper.model_id, crashes=keeper.crashes, setback=keeper.setback
            )
            self._link.publish(self._topics.replies, msgspec.msgpack.encode(reply))

    def _answer(self, payload: bytes) -> Reply:
        try:
            with self._gate.admit(payload) as (command, key):
                return self._obey(command, key) or Reply()
        except FalcnError as error:
            return Reply(refusal=str(error), stale=isinstance(error, StaleError))
        except OSError as error:
            return Reply(refusal=f"its state folder cannot be written ({error.strerror})")
        except Exception as error:  # the next command may be the one that mends it
            log.exception("a command has failed")
            return Reply(refusal=f"it failed with {type(error).__name__}: see its log")

    def _obey(self, command: Command, key: bytes) -> Reply | None:
        match command:
            case messages.Hello():
                return Reply(ticket=self._gate.issue_ticket())
            case messages.Offer():
                self._download = self._keeper.expect(command)
            case messages.Place(model, chunks):
                return Reply(missing=self._download_of(model).place(chunks))
            case messages.Write(model, offset, data):
                self._download_of(model).write(offset, data)
            case messages.Install(model):
                download, self._download = self._download_of(model), None
                self._keeper.install(download)
            case messages.Rollback(leave):
                self._keeper.roll_back(leave)
            case messages.Rotate(successor):
                self._keyring.rotate(key, successor)
            case messages.Collect():
                return self._collect(command)
        return None

    def _download_of(self, model_id: str) -> Download:
        if not self._download or self._download.offer.model != model_id:
            raise RefusedError("another push has taken this one's place")
        return self._download

    def _collect(self, command: messages.Collect) -> Reply:
        if command.received:
            self._album.discard(command.received)
        if command.shoot:
            self._album.shoot()
        return Reply(picture=self._album.first())
