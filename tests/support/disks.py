"""A small disk of its own, which a test can really fill."""

import subprocess
from contextlib import contextmanager, suppress

import pytest


class Disk:
    def __init__(self, folder):
        self.folder = folder

    def fill(self):
        """As a runaway log would. Calling it again takes what has been freed since."""
        with suppress(OSError), (self.folder / "runaway.log").open("ab", buffering=0) as log:
            while True:
                log.write(bytes(1 << 20))

    def free(self):
        (self.folder / "runaway.log").unlink(missing_ok=True)


@contextmanager
def mounted(folder, mebibytes):
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", f"size={mebibytes}m", "tmpfs", folder]
    if subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    try:
        yield Disk(folder)
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture
def disk(tmp_path):
    """Room for a few models beside what a device leaves free."""
    with mounted(tmp_path / "disk", 80) as small:
        yield small
