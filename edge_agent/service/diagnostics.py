"""What `falcn-agent doctor` checks. Libraries are imported late, since one that is broken is a finding too."""

import shutil
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from edge_agent.camera_settings import CameraSettings
from edge_agent.errors import FalcnError
from edge_agent.protocol.topics import Topics
from edge_agent.service.config import Config
from edge_agent.text import as_text

_DARK = 20
_BYTES_PER_EVENT = 1500


class Finding(NamedTuple):
    """The outcome of one check: of what, and what was found or how to mend it."""

    subject: str
    healthy: bool
    text: str


def check_all(config: Config) -> Iterator[Finding]:
    """A finding for each part of a configuration: runtime, model, keys, state folder, broker and cameras."""
    yield (runtime := _attempt("runtime", _runtime))
    if not runtime.healthy:
        return
    yield _attempt("model", partial(_model, config))
    if config.trust:
        yield _attempt("keys", partial(_keys, config))
    yield _attempt("state", partial(_state, config))
    yield _attempt("broker", partial(_broker, config))
    for camera in config.cameras:
        yield _attempt(f"camera `{camera.name}`", partial(_camera, camera, config))
    if not config.cameras:
        yield Finding("camera", False, "none is named: add --camera SOURCE, such as 0 for the first USB camera")


def _attempt(subject: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, True, as_text(check()))
    except (FalcnError, OSError) as error:
        return Finding(subject, False, as_text(str(error).removeprefix(f"{subject}: ")))


def _runtime() -> str:
    try:
        import_module("edge_agent.service.agent")
    except ImportError as error:
        raise FalcnError(f"{error}: install falcn again in a new virtual environment, on a 64-bit system") from error
    from edge_agent.runtime.base import ONNX, TFLITE
    from edge_agent.runtime.selection import choose_runtime
    from edge_agent.service.versions import versions

    choose_runtime([ONNX, TFLITE]).library()
    return ", ".join(f"{name} {version}" for name, version in versions().items())


def _model(config: Config) -> str:
    import numpy as np

    from edge_agent.recognition.recognizer import Recognizer
    from edge_agent.runtime.base import NoRuntimeError
    from edge_agent.updates.manager import ModelManager

    if not (model := ModelManager(config.state_folder, config.model_file).file_in_use()):
        if config.trust:
            return "none yet: send one with `falcn push`"
        raise FalcnError("none is named: make one with `falcn train`, and add --model MODEL.falcn")
    try:
        recognizer = Recognizer.load(model, threads=config.threads)
    except FalcnError as error:
        if isinstance(error.__cause__, NoRuntimeError):  # it names its own remedy
            raise
        raise FalcnError(f"{error}; copy it here from the workstation again") from error
    frame = np.random.default_rng(0).integers(100, 150, (480, 640, 3), np.uint8)
    seconds = min(timeit.repeat(lambda: recognizer.recognize(frame), number=1, repeat=5))
    return f"{recognizer.model_id}, {len(recognizer.labels)} labels, {1000 * seconds:.1f} ms a frame on the processor"


def _keys(config: Config) -> str:
    from edge_agent.protocol.signing import device_fingerprint, fingerprint, read_public_key
    from edge_agent.updates.identity import DeviceIdentity
    from edge_agent.updates.keyring import Keyring

    keyring = Keyring([read_public_key(Path(path)) for path in config.trust], config.state_folder)
    if not keyring.trusted:
        raise FalcnError(f"{config.state_folder / 'keys.json'} cannot be read: run this as the agent's user")
    own = ""
    with suppress(ValueError):  # the agent's next start replaces a damaged one
        if key := DeviceIdentity(config.state_folder).stored():
            own = f"; its own is {device_fingerprint(key.public)}"
    return f"it trusts {', '.join(sorted(map(fingerprint, keyring.trusted)))}{own}"


def _state(config: Config) -> str:
    # Nothing is created: a folder made by root would be closed to the service's own user.
    folder = config.state_folder.absolute()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    try:
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as file:
            file.write(b"falcn")
    except OSError as error:
        raise FalcnError(
            f"cannot write in {nearest} ({error.strerror}): make room, or choose another --state"
        ) from error
    free = shutil.disk_usage(nearest).free
    if free < config.outbox.limit * _BYTES_PER_EVENT:
        raise FalcnError(f"{folder} has only {free >> 20} MiB free, too little for a full outbox: make room")
    return f"{folder}, {free >> 20} MiB free"


def _broker(config: Config) -> str:
    from edge_agent.mqtt.connection import TIMEOUT_SECONDS, Connection, check_settings

    check_settings(config.broker)
    address, topics = config.broker.address, Topics(config.device_id)
    answers: list[str | None] = []
    try:
        connection = Connection.open(config.broker)  # under an id of its own, or it would throw out a running agent
        try:
            connection.publish(f"{topics.base}/reply/doctor", b"", answers.append)
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while not answers and time.monotonic() < deadline:
                for answer in connection.poll(0.1)[0]:
                    answer()
        finally:
            connection.close(goodbye=True)
    except FalcnError as error:
        raise FalcnError(f"{address}: {error}") from error
    if answers != [None]:
        cause = answers[0] if answers else "no answer"
        raise FalcnError(f"{address} takes no message ({cause}): let this user write to {topics.base}/#")
    return f"{address} takes messages under {topics.base}/"


def _camera(camera: CameraSettings, config: Config) -> str:
    from edge_agent.cameras.grab import grab_frame
    from edge_agent.mqtt.link import Link

    with Link(config.broker).connected() if str(camera.source).startswith("mqtt:") else nullcontext() as link:
        image = grab_frame(camera, link).image
    remark = ", but nearly black: add light, or uncover the lens" if image.mean() < _DARK else ""
    return f"{image.shape[1]}x{image.shape[0]}{remark}"
