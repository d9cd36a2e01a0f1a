import pytest

import exactvat as xv
from exactvat.cli.running import run
from tests.neural.networks import PAYING


@pytest.fixture
def trained():
    xv.save(PAYING, "tiger.json")
    assert run(["train", "tiger.json", "-o", "w.safetensors", "--steps", "5"]) == 0
