"""Running a pushed model's self-test in a child process, which runs this module.

So a model that crashes the runtime, hangs it or eats its memory never reaches the agent.
"""

import os
import signal
import subprocess
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

from edge_agent.errors import FalcnError, ModelError
from edge_agent.modelfile.archive import open_model
from edge_agent.protocol.commands import CHECK_SECONDS, RefusedError
from edge_agent.recognition.self_test import run_self_test
from edge_agent.runtime.gpu import Gpu

_CPU_SECONDS = 180


def self_test_in_subprocess(path: Path, model_id: str, gpu: Gpu | None = None) -> None:
    """Raise `RefusedError` unless the file is the model of this id, and passes its self-test."""
    engines = [str(gpu.engines.absolute())] if gpu and gpu.available else []
    seconds = CHECK_SECONDS if engines else _CPU_SECONDS
    command = [sys.executable, "-m", __name__, str(path.absolute()), model_id, *engines]
    folder = sysconfig.get_path("stdlib")  # `-m` imports from the working directory first, and 3.10 has no `-P`
    try:
        child = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds, check=False
        )
    except subprocess.TimeoutExpired:
        raise RefusedError(f"the model did not answer its test pictures within {seconds} seconds") from None
    if child.returncode < 0:
        cause = "out of memory?" if child.returncode == -signal.SIGKILL else signal.strsignal(-child.returncode)
        raise RefusedError(f"the model crashed on its test pictures ({cause})")
    if child.returncode:
        cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2].removeprefix(f"{path.name}: ")
        raise RefusedError(f"the model failed its test: {cause[:500]}")


def _main(path: str, model_id: str, engines: str | None = None) -> None:
    os.nice(5)  # the cameras come first
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # and if memory runs out, this process goes
    os.chdir(Path(path).parent)  # the import path is fixed by now. Messages name the file alone
    try:
        with open_model(Path(Path(path).name)) as model:
            if model.id != model_id:
                raise ModelError("it is not the model that was announced")
            run_self_test(model, Gpu(Path(engines)) if engines else None)
    except FalcnError as error:
        sys.exit(" ".join(str(error).split()))


if __name__ == "__main__":
    _main(*sys.argv[1:])
