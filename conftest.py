import pytest


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    """Tests and the docs' examples write files by relative names."""
    monkeypatch.chdir(tmp_path)
