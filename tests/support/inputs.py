"""Making picture files, and trying input in a process that has little memory to spare."""

import io
import os
import subprocess
import sys

import pytest

_CAPPED = """
import resource, sys
from pathlib import Path
from edge_agent.errors import FalcnError
{setup}
in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + ({spare} << 20),) * 2)
for path in map(Path, sys.argv[1:]):
    try:
        print({expression}, flush=True)
    except FalcnError as error:
        print(repr(str(error))[1:-1], flush=True)
    except Exception as error:
        print("unexpected", repr(error), flush=True)
"""


def saved(picture, kind, **options):
    """The bytes of a Pillow picture in a format."""
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def outcomes_within(spare, setup, expression, paths):
    """For each `path`, the expression's value or its refusal. Memory may grow by `spare` MiB after `setup`."""
    if sys.platform != "linux":
        pytest.skip("needs Linux, to cap memory")
    script = _CAPPED.format(setup=setup, spare=spare, expression=expression)
    alone = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}
    child = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True, env=alone)
    lines = child.stdout.splitlines()
    assert child.returncode == 0, f"{paths[len(lines) :][:1]} ended the process: {child.stderr}"
    return lines
