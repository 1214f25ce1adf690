"""Facts about the machine that the agent runs on."""

import hashlib
import mmap
import os
import socket
from pathlib import Path

from edge_agent.protocol.topics import escape


def default_device_id(root: Path = Path("/")) -> str:
    """A name that comes from the hardware, because cards flashed from one image share host name and machine id."""
    serial = _read(root / "sys/firmware/devicetree/base/serial-number") or _read(
        root / "proc/device-tree/serial-number"
    )
    fingerprint = serial.strip("0") or _network_address(root) or _read(root / "etc/machine-id") + socket.gethostname()
    return f"device-{hashlib.sha256(fingerprint.encode()).hexdigest()[:8]}"


def default_state_folder(device: str) -> Path:
    """The folder that systemd gives the service, or else one of the user's for this device name."""
    if from_systemd := os.environ.get("STATE_DIRECTORY"):
        return Path(from_systemd.partition(":")[0])
    home = Path(os.environ.get("XDG_STATE_HOME") or Path("~/.local/state").expanduser())
    return home / "falcn" / escape(device).replace(".", "%2E")


def temperature(root: Path = Path("/")) -> float | None:
    """The hottest part of the processor, in degrees Celsius, where the system tells."""
    zones = (zone for zone in root.glob("sys/class/thermal/thermal_zone*") if "PMIC" not in _read(zone / "type"))
    readings = [_read(zone / "temp") for zone in zones]  # Jetson's PMIC always claims 100 degrees
    return max((round(int(reading) / 1000, 1) for reading in readings if reading.isdecimal()), default=None)


def resident_mib() -> float | None:
    """This process's memory, where the system tells."""
    pages = _read(Path("/proc/self/statm")).split()
    return round(int(pages[1]) * mmap.PAGESIZE / 2**20, 1) if pages else None


def _network_address(root: Path) -> str:
    """The address burnt into a network card: one that is built in, if any is."""
    cards = [
        ("usb" in str((card / "device").resolve().relative_to(root.resolve())), _read(card / "address"))
        for card in root.glob("sys/class/net/*")
        if (card / "device").exists() and _read(card / "addr_assign_type") == "0"
    ]
    return min(cards)[1] if cards else ""


def _read(path: Path) -> str:
    try:
        with path.open("rb", buffering=0) as file:  # a sensor that is asleep reads as None
            return (file.read() or b"").decode(errors="replace").strip("\0\n ")
    except OSError:
        return ""
