"""A lazy object, such as Django's settings, sets itself up when it is asked anything, even by `isinstance`."""

import pytest

import exactvat as xv
from tests.model.execution.support import module_of

PROGRAM = """
import dataclasses, functools, json
class Lazy:
    target = None
    def real(self):
        if self.target is None:
            self.target = {{"limit": json.loads(LIMIT)}}
        return self.target
    __class__ = property(lambda self: type(self.real()))
    def __getattr__(self, name):
        return getattr(self.real(), name)
LAZY, LIMIT = Lazy(), "not set yet"
{module}
class Program:
    actions = ["look"]
    held = {in_class}
    def __init__(self):
        global LIMIT
        self.own, LIMIT = {in_object}, "7"
    def step(self, action):
        {step}
        return {found}.get("limit")
"""
PLACES = {
    "a global": {"found": "LAZY"},
    "an attribute": {"in_object": "LAZY", "found": "self.own"},
    "a class attribute": {"in_class": "LAZY", "found": "self.held"},
    "a container": {"in_object": "[{'a': (LAZY,)}]", "found": "self.own[0]['a'][0]"},
    "a default": {"module": "def find(lazy=LAZY): return lazy", "found": "find()"},
    "a closure": {"module": "find = (lambda x: lambda: x)(LAZY)", "found": "find()"},
    "a partial": {"module": "find = functools.partial(lambda x: x, LAZY)", "found": "find()"},
    "a computed name": {"found": "globals()['lazy'.upper()]"},
    "a new one": {"step": "self.own = Lazy()", "found": "self.own"},
    "beside an unused one": {"module": "class Never(Lazy): real = None", "step": "self.own = Never()", "found": "LAZY"},
}


@pytest.mark.parametrize("place", PLACES)
def test_only_the_program_sets_a_lazy_object_up(place):
    parts = {"module": "", "in_class": "None", "in_object": "None", "step": "pass"} | PLACES[place]
    module = module_of(PROGRAM.format(**parts))
    assert xv.from_program(module.Program).observations == ("7",)
    assert module.LAZY.target is None
