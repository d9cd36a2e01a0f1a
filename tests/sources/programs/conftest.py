from pathlib import Path

import pytest

COIN = """import random


class Coin:
    actions = ["toss", "look"]

    def __init__(self, p=0.5):
        self.p, self.face = p, "H"

    def step(self, action):
        if action == "toss":
            self.face = "H" if random.random() < self.p else "T"
            return "ok"
        return self.face


class Bent(Coin):
    def __init__(self):
        super().__init__(0.51)


class Counter:
    actions = ["add", "read"]

    def __init__(self, sticks_at=None):
        self.count, self.sticks_at = 0, sticks_at

    def step(self, action):
        if action == "add" and self.count != self.sticks_at:
            self.count += random.randrange(2)
        return self.count if action == "read" else "ok"
"""


@pytest.fixture(autouse=True)
def _coin_file(_in_scratch_folder):
    Path("coin.py").write_text(COIN)
