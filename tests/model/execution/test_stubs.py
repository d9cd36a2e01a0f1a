"""A program that replaces something in a library has that, and nobody else does."""

import json
import os
import random
import reprlib
import string
import subprocess
import sys
import time
import urllib.parse
from fractions import Fraction
from pathlib import Path
from unittest import mock

import pytest

import exactvat as xv
from exactvat.model.execution.draws.patches import find_stubs
from tests.conftest import ROOT
from tests.model.execution.support import module_of
from tests.model.execution.test_libraries import program, showing

MODULE = """
import reprlib, string, urllib.parse
from unittest import mock
def put(module): module.digits = '01'
"""
DIGITS, FAILS = "string.digits", "random.random() < 0.25"
CHANGES = [
    ("string.digits = '01'", DIGITS, string.digits, "01"),
    ("module = string; module.digits = '01'", DIGITS, string.digits, "01"),
    ("put(string)", DIGITS, string.digits, "01"),
    ("setattr(string, 'DIGITS'.lower(), '01')", DIGITS, string.digits, "01"),
    ("mock.patch('string.digits', '01').start()", DIGITS, string.digits, "01"),
    ("mock.patch.object(string, 'digits', '01').start()", DIGITS, string.digits, "01"),
    ("mock.patch('json.dumps', lambda _: '').start()", "json.dumps(1)", "1", ""),
    ("kind = json.JSONEncoder; kind.item_separator = ';'", "json.dumps([1, 2])", "[1, 2]", "[1;2]"),
    ("urllib.parse.uses_netloc[:] = []", "'ftp' in urllib.parse.uses_netloc", True, False),
    ("reprlib.aRepr.maxlist = 1", "reprlib.repr([1, 2])", "[1, 2]", "[1, ...]"),
    ("setattr(random, 'choice', lambda _: 7)", "random.choice([1])", 1, 7),
    ("mock.patch('random.randrange', lambda _: 7).start()", "random.randrange(1)", 0, 7),
]


def libraries():
    changeable = string.digits, json.dumps, json.JSONEncoder.item_separator, random.choice, random.randrange
    return *changeable, list(urllib.parse.uses_netloc), reprlib.aRepr.maxlist, list(mock._patch._active_patches)


@pytest.mark.parametrize("change, shown, before, after", CHANGES)
def test_a_change_to_a_library_in_a_step_is_state(change, shown, before, after):
    at_first = libraries()
    assert xv.equivalent(program(MODULE, change=change, look=f"return {shown}"), showing(before, after), horizon=3)
    assert libraries() == at_first


@pytest.mark.parametrize("change, shown, before, after", CHANGES)
def test_a_change_to_a_library_in_a_constructor_is_for_that_program_alone(change, shown, before, after):
    at_first = libraries()
    changed, plain = (program(MODULE, make=make, look=f"return {shown}") for make in (change, "pass"))
    assert xv.equivalent(changed, showing(after, after)) and xv.equivalent(plain, showing(before, before))
    assert libraries() == at_first


def test_stopping_all_patches_stops_those_of_this_history():
    start = "if string.digits != '01': mock.patch('string.digits', '01').start()"
    model = program(MODULE, change=start, look="shown = len(string.digits); mock.patch.stopall(); return shown")
    assert model.probability([("change", "None"), ("look", "2"), ("look", "10")]) == 1


def test_nothing_is_taken_for_a_stub_in_a_clean_process():
    assert find_stubs() == []


@pytest.mark.parametrize(
    "target, stub, shown, outputs",
    [
        ("random.random", lambda: 0.5, FAILS, ["False"] * 3),
        ("random.random", float, FAILS, ["True"] * 3),
        ("random.random", iter([0.1, 0.5, 0.2]).__next__, FAILS, ["True", "False", "True"]),
        ("random.choice", min, "random.choice([2, 1])", ["1"] * 3),
        ("numpy.random.randint", lambda n: n, "np.random.randint(2)", ["2"] * 3),
        ("time.time", lambda: 5, "time.time()", ["5"] * 3),
        ("uuid.uuid4", lambda: "fixed", "uuid.uuid4()", ["fixed"] * 3),
    ],
)
def test_a_stub_of_chance_or_time_is_run_as_it_is_even_after_it_has_gone(target, stub, shown, outputs):
    look = f"self.looks += 1\nreturn {shown} if self.looks <= 3 else None"
    with mock.patch(target, stub), mock.patch("exactvat.sources.programs.views.CHECKED_AT_ONCE", 0):
        model = program(make="self.looks = 0", look=look)
    assert model.probability([("look", output) for output in outputs]) == 1
    assert find_stubs() == [] and time.time() > 5


def test_a_stub_that_comes_later_is_not_the_program_s(monkeypatch):
    monkeypatch.setattr("exactvat.sources.programs.views.CHECKED_AT_ONCE", 0)
    model = program(look=f"return {FAILS}")
    with mock.patch("random.random", lambda: 0.5):
        assert model.probability([("look", "True")]) == Fraction(1, 4)


@pytest.mark.parametrize("stub", ["random.Random.getrandbits = lambda self, k: 0", "os.urandom = lambda n: bytes(n)"])
def test_a_stub_beneath_other_draws_is_refused(stub):
    with pytest.raises(xv.InputError, match="has been replaced, and other draws are made from it"):
        program(make=stub)
    assert find_stubs() == []


VALIDATED = """
import pydantic
class Job(pydantic.BaseModel):
    field: object = pydantic.Field(default_factory={factory})
class Batch(pydantic.BaseModel):
    jobs: list[Job]
class Plain:
    actions, make = ["go"], staticmethod({factory})
    def step(self, action):
        field = self.make()
        return {shown}
class Direct(Plain):
    def make(self): return Job().field
class Nested(Plain):
    def make(self): return Batch(jobs=[{{}}]).jobs[0].field
"""


@pytest.mark.parametrize(
    "factory, shown",
    [
        ("random.random", "field < 0.999"),
        ("functools.partial(np.random.randint, 2)", "field"),
        ("time.time", "field"),
        ("datetime.datetime.now", "field.second"),
        ("uuid.uuid4", "field"),
        ("itertools.count(1).__next__", "field"),
    ],
)
@pytest.mark.parametrize("kind", ["Direct", "Nested"])
def test_a_factory_that_pydantic_calls_from_compiled_code_is_answered(factory, shown, kind):
    module = module_of(VALIDATED.format(factory=factory, shown=shown))
    plain, validated = (xv.from_program(x, tick=1) for x in (module.Plain, getattr(module, kind)))
    assert xv.equivalent(plain, validated, horizon=3)


def test_a_patched_function_that_a_class_holds_is_not_handed_the_object():
    module = module_of("""
    class Program:
        actions, sleep, now, draw, array = ["go"], time.sleep, time.time, random.randrange, np.array
        def step(self, action):
            class Inner:
                pick = random.choice
            before = self.now()
            self.sleep(2)
            return self.now() - before, self.draw(1), self.array([1]).tolist(), Inner().pick([3])
    """)
    assert xv.from_program(module.Program, tick=1).probability([("go", "(2.0, 0, [1], 3)")]) == 1


@pytest.fixture
def _listed_only_when_asked(monkeypatch):
    monkeypatch.setattr("exactvat.sources.programs.views.CHECKED_AT_ONCE", 0)


@pytest.mark.usefixtures("_listed_only_when_asked")
def test_a_constructor_s_variables_and_folder_are_its_own():
    before = dict(os.environ), Path.cwd()
    make = "os.environ.setdefault('SHOP_MODE', {!r}); os.chdir('..')"
    strict, lax = (program(make=make.format(mode), look="return os.getenv('SHOP_MODE')") for mode in ("strict", "lax"))
    assert strict.probability([("look", "strict")]) == lax.probability([("look", "lax")]) == 1
    assert (dict(os.environ), Path.cwd()) == before


@pytest.mark.usefixtures("_listed_only_when_asked")
def test_what_was_patched_when_a_model_was_made_stays_in_it():
    with mock.patch.dict(os.environ, SHOP_MODE="strict"), mock.patch("string.digits", "01"):
        model = program(MODULE, look="return os.getenv('SHOP_MODE') + string.digits")
    assert model.probability([("look", "strict01")]) == 1 and len(string.digits) == 10


STRUCT = "import msgspec\nclass Job(msgspec.Struct):\n    field: object = msgspec.field(default_factory={})"


@pytest.mark.parametrize("factory", ["random.random", "time.time", "itertools.count().__next__"])
def test_a_factory_that_other_compiled_code_would_call_is_refused(factory):
    with pytest.raises(xv.InputError, match=r"Job would call .* wrap that function in a lambda"):
        program(STRUCT.format(factory), look="return Job().field < 0.25")


def test_and_its_remedy_works():
    model = program(STRUCT.format("lambda: random.random()"), look="return Job().field < 0.25")
    assert model.probability([("look", "True")]) == Fraction(1, 4)
    assert "compiled code of msgspec" in str(xv.equivalent(model, model))


@pytest.mark.parametrize("identifier", ["uuid.uuid4()", "str(uuid.uuid4())", "secrets.token_hex()"])
def test_an_error_that_only_the_stand_in_for_an_identifier_causes_is_no_behaviour(identifier):
    def encoding(value):
        look = f"try: return msgspec.json.encode({value}).decode()\nexcept Exception: return 500"
        return program("import msgspec, secrets", look=look)

    with pytest.raises(xv.InputError, match="a library may have rejected a random identifier"):
        xv.equivalent(encoding(identifier), program(look="return 500"), horizon=2)
    as_advised = encoding(f"''.join([str({identifier})])")
    assert xv.equivalent(as_advised, program("import secrets", look=f"return json.dumps(str({identifier}))"), horizon=2)


def test_an_error_that_a_real_uuid_causes_too_is_behaviour():
    look = "try: json.dumps(uuid.uuid4())\nexcept TypeError as error: return str(error)"
    real = program(look="return 'Object of type UUID is not JSON serializable'")
    assert xv.equivalent(program(look=look), real, horizon=2)


@pytest.mark.parametrize("asking", ["type(uuid.uuid4()) is uuid.UUID", "uuid.uuid4().hex.__class__ is str"])
def test_the_type_of_an_identifier_is_assumed_not_to_be_asked(asking):
    verdict = xv.equivalent(program(look=f"return {asking}"), program(look="return True"), horizon=1)
    assert "taking type() as never asked of an identifier" in str(verdict)


def test_a_clock_that_a_step_freezes_is_refused():
    with pytest.raises(xv.InputError, match="freezegun replaces the clock"):
        program("import freezegun", look="with freezegun.freeze_time('2020-01-01'): return time.time()")


@pytest.mark.parametrize("freezing", ["freezegun.freeze_time('2020-01-01')", "time_machine.travel(0)"])
def test_a_frozen_clock_is_refused(freezing):
    script = f"""import exactvat as xv, datetime, freezegun, time_machine
class Clock:
    actions = ["look"]
    def step(self, action): return datetime.datetime.now().year
with {freezing}:
    xv.from_program(Clock, tick=1)"""
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
    result = subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True, text=True, check=False)
    assert "InputError: the clock has been replaced" in result.stderr
