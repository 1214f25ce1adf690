"""Ribbon (CSI) cameras. OpenCV's wheels cannot open them, so the board's own program sends us JPEGs."""

import os
import select
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from typing import IO

from edge_agent.camera_settings import CameraSettings
from edge_agent.cameras.base import DEFAULT_FPS, CameraError, Frames
from edge_agent.cameras.mjpeg import jpeg_frames


def csi_frames(number: int, camera: CameraSettings) -> Frames:
    """The frames of the ribbon camera with this number, read from the board's own capture program."""
    command = _command(number, camera)
    with (
        tempfile.TemporaryFile() as complaints,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=complaints) as program,
    ):
        assert program.stdout is not None
        try:
            yield from jpeg_frames(_chunks(program.stdout, camera.timeout), camera.fps or DEFAULT_FPS)
        finally:
            program.kill()
        complaints.seek(0)
        last_words = complaints.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise CameraError(f"{command[0]} has stopped: {last_words or 'check the ribbon cable'}")


def _command(number: int, camera: CameraSettings) -> list[str]:
    width, height = camera.size or (1280, 720)
    rate = max(round(camera.fps or DEFAULT_FPS), 5)  # sensors cannot go much slower
    for program in ("rpicam-vid", "libcamera-vid"):  # Raspberry Pi OS, and its name before 2024
        if shutil.which(program):
            return (
                f"{program} --camera {number} --width {width} --height {height} --framerate {rate} "
                "--codec mjpeg --quality 90 --timeout 0 --nopreview --flush --verbose 0 --output -"
            ).split()
    if shutil.which("gst-launch-1.0"):  # Jetson. Its camera plug-in chats on standard output, between the JPEGs.
        return (
            f"gst-launch-1.0 -q nvarguscamerasrc sensor-id={number} "
            f"! video/x-raw(memory:NVMM),width={width},height={height},framerate={rate}/1 "
            "! nvjpegenc quality=90 ! fdsink sync=false"
        ).split()
    raise CameraError("a ribbon camera needs rpicam-vid (Raspberry Pi: apt install rpicam-apps) or gst-launch-1.0")


def _chunks(pipe: IO[bytes], timeout: float) -> Iterator[bytes]:
    while select.select([pipe], [], [], timeout)[0] and (chunk := os.read(pipe.fileno(), 2**20)):
        yield chunk
