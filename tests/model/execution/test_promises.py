"""What the manual promises of running a program: all is put back, other threads are left alone, and refusals help."""

import builtins
import contextlib
import gc
import json
import logging
import os
import random
import secrets
import sys
import threading
import time
import uuid
from fractions import Fraction

import numpy as np
import pytest

import exactvat as xv
from exactvat.model.execution.draws.choices import Chance
from exactvat.model.execution.machine import Machine
from tests.model.execution.support import indented, law_of, module_of


def program(step, make="pass", **options):
    """The step begins in line 7."""
    source = f"class P:\n    actions = ['go']\n    def __init__(self):\n        {make}\n    def step(self, action):\n"
    return xv.from_program(module_of(source + indented(step, 2)).P, **options)


def chance_of(model, *outputs):
    return model.probability([("go", output) for output in outputs])


def surroundings():
    owners = builtins, json.JSONEncoder, logging.Logger, np.random, np.random.mtrand, os, secrets, time, uuid
    names = [dict(vars(owner)) for owner in (*owners, random, random.Random, random.SystemRandom)]
    return names, sys.getprofile(), sys.gettrace(), gc.isenabled(), random.getstate(), np.random.get_state()[2]


LEAVING = """
LOG, count, rng = [], 0, np.random.default_rng(1)
class P:
    actions, calls = ["go"], 0
    def step(self, action):
        global count, fresh
        LOG.append(0)
        count, fresh, self.unread, P.calls = count + 1, 1, [count], P.calls + 1
        while not rng.integers(2): pass
        if count == 30: {ending}
        if count == 31: count = 0; LOG.clear(); P.calls = 0
        return count
"""


@pytest.mark.parametrize(
    "ending, error",
    [
        ("pass", None),
        ("hash('a') % 2", xv.InputError),
        ("1 / 0", xv.InputError),
        ("random.shuffle(list(range(52)))", xv.UndecidedError),
        ("raise KeyboardInterrupt", KeyboardInterrupt),
        ("count = 99", xv.UndecidedError),
    ],
)
def test_everything_is_put_back(ending, error):
    module = module_of(LEAVING.format(ending=ending))
    thing = module.P()
    before = surroundings(), dict(vars(module)), dict(vars(module.P)), module.rng.bit_generator.state
    with pytest.raises(error) if error else contextlib.nullcontext():
        assert xv.equivalent(xv.from_program(lambda: thing), xv.from_program(module.P), limit=10**6)
    assert (surroundings(), vars(module), vars(module.P), module.rng.bit_generator.state) == before
    assert not module.LOG
    assert not vars(thing)


def test_another_thread_has_the_real_things():
    seen = []

    def look():
        generator = np.random.default_rng(1)
        seen.extend([random.random(), np.random.rand(), generator.random(), time.time(), uuid.uuid4(), os.urandom(9)])

    machine, start = Machine(tick=Fraction(1)), time.time()
    with machine.running():
        machine.law(0, lambda held: random.randrange(2), str)
        (thread := threading.Thread(target=look)).start()
        thread.join()
    assert list(map(type, seen)) == [float, float, float, float, uuid.UUID, bytes]
    assert seen[2] == np.random.default_rng(1).random()
    assert start <= seen[3] <= time.time()


@pytest.mark.parametrize(
    "step, make, message",
    [
        ("x = 1\nreturn random.gauss(0, 1)", "pass", "line 8: a continuous random number .*; only compare"),
        ("return time.time() > 5", "pass", "line 7: the reading of the clock .*; .*tick"),
        ("return open('x')", "pass", "line 7: .* reaches outside the program.*; replace it"),
        ("random.seed(1)", "pass", "line 7: a step seeds the shared generator.*; seed it in the constructor"),
        ("self.r = random.Random(1); return self.r.random() < 1", "pass", "line 7: a step seeds a generator and keeps"),
        ("return uuid.uuid4().hex[:8]", "pass", "line 7: a random identifier is looked into"),
        ("return self.l.x", "self.l = threading.local()", "line 5: l holds a _local object"),
        ("self.l = [threading.local()]; return len(self.l)", "pass", "line 7: l holds a _local object"),
    ],
)
def test_a_refusal_names_the_line_and_a_remedy(step, make, message):
    with pytest.raises(xv.InputError, match=rf"program_\d+\.py, {message}"):
        program(step, make)


def test_a_reading_of_the_clock_may_be_stored():
    model = program("self.log = [self.log[-1], time.time() - 1]; return len(self.log)", "self.log = [time.monotonic()]")
    assert chance_of(model, "2", "2", "2") == 1


@pytest.mark.parametrize("now", ["time.time()", "time.monotonic_ns() / 1e9", "datetime.datetime.now().timestamp()"])
def test_the_clock_ticks(now):
    step = f"if {now} - self.last < 5: return 'wait'\nself.last = {now}\nreturn 'ok'"
    assert chance_of(program(step, "self.last = 0", tick=2), "ok", "wait", "wait", "ok") == 1
    assert chance_of(program(f"time.sleep(1)\n{step}", "self.last = 0", tick=2), "ok", "wait", "ok") == 1


def test_identifiers_are_named_in_the_order_in_which_they_are_seen():
    step = "self.ids.reverse(); return f'job {self.ids[0]}'"
    model = program(step, "self.ids = [uuid.uuid4(), uuid.uuid4()]")
    assert chance_of(model, "job <id 1>", "job <id 2>", "job <id 1>") == 1
    assert chance_of(program("return str(uuid.uuid4())"), "<id 1>", "<id 2>") == 1
    assert chance_of(program("return secrets.token_hex() == secrets.token_hex()"), "False") == 1


def test_seeds():
    assert chance_of(program("return random.Random(5).randrange(99)"), *[str(random.Random(5).randrange(99))] * 2) == 1
    for make in ("self.r = random.Random(5)", "self.r = np.random.default_rng(5)", "random.seed(5); self.r = random"):
        model = program("return self.r.random() < 0.25", make)
        assert chance_of(model, "True", "True") == Fraction(1, 16)
        assert "seeded generators as ideal" in str(xv.equivalent(model, model))


def test_a_refuted_summary_stays_refuted():
    step = "self.n += 1\nreturn self.n > 900"
    model = program(step, "self.n = 0", state=lambda p: min(p.n, 800))
    for _ in range(2):
        with pytest.raises(xv.InputError, match="states that act differently"):
            xv.quotient(model)


def test_a_wide_draw_takes_one_run_for_each_outcome():
    law, runs = law_of(lambda: Chance().randint(1, 2000) % 2)
    assert (law, runs) == ({0: Fraction(1, 2), 1: Fraction(1, 2)}, 2000)


def test_a_kept_number_that_is_compared_in_every_step_has_few_states():
    assert chance_of(model := program("return self.u < 0.25", "self.u = random.random()"), "True", "True") == 0.25
    assert len(model.states) == 3


def test_a_simulator_may_change_its_state_in_place():
    def step(limiter, action, chance):
        limiter["calls"] = min(limiter["calls"] + 1, 20)
        return "ok" if limiter["calls"] <= limiter["limit"] else "429", limiter

    starts = [{"calls": 0, "limit": limit} for limit in (5, 10)]
    models = [xv.Transducer.from_simulator(step, lambda chance, x=x: x, ["go"]) for x in starts]
    assert len(xv.equivalent(*models).witness.word) == 6
    assert [start["calls"] for start in starts] == [0, 0]


@pytest.mark.parametrize("draw", [random.random, np.random.rand])
def test_a_simulator_may_draw_by_itself(draw):
    model = xv.Transducer.from_simulator(lambda state, action, chance: (draw() < 1e-6, state), 0, ["go"])
    assert chance_of(model, "True") == Fraction(1, 10**6)
