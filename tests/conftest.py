import atexit
import functools
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from exactvat.certificate.stand_alone import checker_source
from exactvat.exact import compiled

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parents[1]
CASES = ROOT / "proofs" / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())


@pytest.fixture(params=["interpreted", "compiled"])
def both_kernels(request, monkeypatch):
    left = math.inf if request.param == "interpreted" else -1
    monkeypatch.setattr(compiled, "interpreted_microseconds_left", left)


@functools.cache
def checker_file(claim=None):
    """What `exactvat checker` prints."""
    path = Path(tempfile.mkdtemp(), "checker.py")
    atexit.register(shutil.rmtree, path.parent)
    path.write_text(checker_source(claim), encoding="utf-8")
    return str(path)


def stand_alone(certificate, *options):
    command = [sys.executable, "-I", "-S", checker_file(), str(certificate), *options]
    return subprocess.run(command, capture_output=True, text=True, check=False)
