import os
import subprocess
import sys
from pathlib import Path

PROGRAM = """
import numpy as np
from exactvat.exact.graphs.graph import _offsets
_offsets(1e7, np.array([0, 0, 1]), offsets := np.zeros(3, int))
print(offsets)
"""


def test_a_broken_cache_only_costs_a_compilation():
    def printed():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(Path("cache").resolve())}
        return subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, check=True).stdout

    assert printed() == b"[0 2 3]\n"
    (index,), (code,) = Path("cache").rglob("*.nbi"), Path("cache").rglob("*.nbc")
    code.write_bytes(code.read_bytes()[:100])
    assert printed() == b"[0 2 3]\n" and code.stat().st_size > 100
    index.unlink()
    index.mkdir()  # which not even root can read or replace as a file
    assert printed() == b"[0 2 3]\n"
