"""What the outbox stores."""

from typing import NamedTuple

import msgspec

from edge_agent.protocol.events import Event
from edge_agent.protocol.topics import Topics


class OutboxRecord(NamedTuple):
    """An event, ready to send."""

    epoch: str
    seq: int
    topic: str
    payload: bytes

    @classmethod
    def of(cls, event: Event) -> "OutboxRecord":
        """The record of an event that has its `epoch` and `seq`."""
        return cls(
            event.epoch, event.seq, Topics(event.device).camera(event.camera, "match"), msgspec.json.encode(event)
        )

    @classmethod
    def parse(cls, payload: bytes) -> "OutboxRecord | None":
        """The record of a stored payload, or None if that is no numbered event."""
        try:
            event = msgspec.json.decode(str(payload, "utf-8"), type=Event)  # as bytes, unknown keys go unchecked
        except (ValueError, TypeError, RecursionError):
            return None
        return cls.of(event)._replace(payload=payload) if event.epoch and event.seq > 0 else None


class OutboxState(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What must be known after a restart, besides the records."""

    epoch: str
    seq: int = 0
    dropped: int = 0
    unfinished: dict[str, Event] = {}
    """The latest event of each appearance that has not ended, by its id."""
    receipts: list[tuple[int, int]] = []
    """Each says that the broker has been up for so many seconds since it acknowledged all but so many records."""

    def after(self, events: list[Event]) -> "OutboxState":
        """The state once these events have happened."""
        unfinished = dict(self.unfinished)
        for event in events:
            if event.type == "end":
                unfinished.pop(event.id, None)
            else:
                unfinished[event.id] = event
        return msgspec.structs.replace(self, seq=self.seq + len(events), unfinished=unfinished)
