"""The fleet and its outcomes as text. Whatever devices say stays text."""

from collections.abc import Iterable, Sequence

import msgspec
from rich.cells import cell_len, set_cell_size

from edge_agent.protocol.status import Status
from edge_agent.text import printable
from trainer.fleet.configuring import Configured
from trainer.fleet.connection import Device
from trainer.fleet.listing import History, in_order, label_of
from trainer.fleet.operations import Outcome
from trainer.text import local_time


def outcome_table(outcomes: Iterable[Outcome]) -> str:
    """A table with a line for each outcome: the device, the result, its model and a note."""
    rows = [(o.device, o.state, o.model or "-", _with_size(o)) for o in outcomes]
    return _table([("DEVICE", "RESULT", "MODEL", ""), *rows])


def device_table(devices: Iterable[Device]) -> str:
    """A table with a line for each device: its state, model, keys, cameras and problems."""
    rows = [(d.name, "online" if d.online else "offline", *_cells(d.status)) for d in devices]
    return _table([("DEVICE", "STATE", "MODEL", "RUNS ON", "KEYS", "CAMERAS", "SEEN", ""), *rows])


def settings_table(outcomes: Iterable[Configured]) -> str:
    """A table with a line for each camera's setting, written as `falcn configure` takes it."""
    rows = [
        (outcome.device, camera, f"{name}={msgspec.json.encode(own).decode()}")
        for outcome in outcomes
        for camera, settings in outcome.settings.items()
        for key, value in settings.items()
        for name, own in (
            {f"{key}.{n}": v for n, v in value.items()} if isinstance(value, dict) else {key: value}
        ).items()
        if own is not None
    ]
    return _table([("DEVICE", "CAMERA", "SETTING"), *rows])


def history_table(outcomes: Iterable[History]) -> str:
    """A table with a line for each appearance on any of the devices, oldest first and in local time."""
    rows = [
        (
            local_time(seen.time, "%Y-%m-%d %H:%M:%S"),
            "/".join(filter(None, (device, seen.camera, seen.zone))),
            (seen.id or "-")[:8],
            label_of(seen),
            ", ".join(f"{candidate.label} {candidate.score:.2f}" for candidate in seen.candidates),
        )
        for device, seen in in_order(outcomes)
    ]
    return _table([("TIME", "CAMERA", "ID", "LABEL", "CANDIDATES"), *rows])


def _with_size(outcome: Outcome) -> str:
    return outcome.note + (f" ({outcome.bytes_sent / 1000:,.0f} kB sent)" if outcome.bytes_sent >= 5000 else "")


def _cells(status: Status | None) -> tuple[str, ...]:
    if status is None:
        return ("-", "-", "-", "-", "-", "")
    healthy = sum(camera.health == "ok" for camera in status.cameras.values())
    setback = status.updates.setback
    remarks = (
        f"{'passed over' if setback.passed_over else 'gave up'} {setback.model}: {setback.reason}" if setback else None,
        f"its --model file has displaced pushed model {displaced}" if (displaced := status.updates.displaced) else None,
        status.updates.error,
        status.outbox.error,
        f"{status.outbox.dropped:,} events lost" if status.outbox.dropped else None,
        *(f"{name}: {camera.error}" for name, camera in status.cameras.items() if camera.error),
    )
    return (
        status.model or "-",
        status.accelerator,
        ",".join(status.updates.keys) or "-",
        f"{healthy}/{len(status.cameras)} ok",
        f"{status.time[:16].replace('T', ' ')} UTC",
        "; ".join(filter(None, remarks)),
    )


def _table(rows: Sequence[Sequence[str]]) -> str:
    """Lines are never wrapped or cut, so that `grep` finds a device's whole row."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in cells)
