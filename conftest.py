import gc

import pytest


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    """Tests and the docs' examples write files by relative names."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True, scope="module")
def _with_a_small_heap():
    """Millions of objects of pytest and torch live to the end. Each full collection would go through them again."""
    gc.collect()
    gc.freeze()
