"""Planted bugs and harmless rewrites: what exactvat and two kinds of testing each flag, in equal time."""

import itertools
import random
import time

import gymnasium
from gymnasium.utils.env_match import check_environments_match

import exactvat as xv
from benchmarks import planted
from benchmarks.timing import heading, row, seconds
from exactvat.testing import assert_conforms

STEPS_FOR_A_SEED = 200
"""`check_environments_match` starts every episode from one seed, so it is called again and again with new ones."""
LIMIT = 50_000_000
"""A twentieth of the default, so that a world which never closes is given up in seconds."""


def run():
    models = {}
    for title, cases in ("Planted bugs", planted.BUGS), ("Harmless rewrites", planted.REWRITES):
        heading(title, "Change", "Time", "exactvat", "Shows the line", "check_environments_match", "assert_conforms")
        results = []
        for description, (original, changed) in cases.items():
            start = time.process_time()
            decision = xv.equivalent(xv.from_program(original), xv.from_program(changed), limit=LIMIT)
            allowed = time.process_time() - start
            if original not in models:
                models[original] = listed(original)
            random.seed(0)
            flags = (
                decision.witness is not None,
                planted.MARK in str(decision),
                seeds_differ(original(), changed(), allowed),
                fails_to_conform(changed(), models[original], allowed),
            )
            cells = ["yes" if flag else "no" for flag in flags]
            cells[0] = "unknown" if decision.verdict is xv.Verdict.UNKNOWN else cells[0]
            row(description, seconds(allowed), *cells)
            results.append((allowed, *flags))
        spent, *counts = map(sum, zip(*results, strict=True))
        row(f"flagged, of {len(cases)}", seconds(spent), *counts)


def listed(original):
    """The model that `assert_conforms` needs. Making it is not counted against its time."""
    model = xv.from_program(original)
    assert model.states
    return model


def seeds_differ(original, changed, allowed):
    deadline = time.process_time() + allowed
    for seed in itertools.takewhile(lambda _: time.process_time() < deadline, itertools.count()):
        try:
            check_environments_match(original, changed, STEPS_FOR_A_SEED, seed)
        except AssertionError:
            return True
    return False


class Hurried(gymnasium.Wrapper):
    def __init__(self, environment, allowed):
        super().__init__(environment)
        self.deadline = time.process_time() + allowed

    def step(self, action):
        if time.process_time() > self.deadline:
            raise TimeoutError
        return self.env.step(action)


def fails_to_conform(changed, model, allowed):
    """Its evidence adds up within a call, so it gets one endless call, which is cut short."""
    try:
        assert_conforms(Hurried(changed, allowed), model, steps=10**12)
    except AssertionError:
        return True
    except TimeoutError:
        pass
    return False
