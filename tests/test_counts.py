"""Every limit, horizon and count of a public function is a whole number that is not negative."""

import inspect
import re

import pytest

import exactvat as xv
from exactvat import zoo

EVEN, TIGER = zoo.even(), zoo.tiger()
TOOLS = xv.interleave(a=EVEN, b=EVEN)
CALLS = {
    "audit": [("suite.toml", "bundle")],
    "up_to_date": [("suite.toml", "bundle")],
    "check": [("proof.json",)],
    "check_bundle": [("bundle",)],
    "bisimilar": [(EVEN, EVEN)],
    "equivalent": [(EVEN, EVEN), (TOOLS, TOOLS)],
    "distance": [(EVEN, EVEN), (TOOLS, TOOLS)],
    "safety": [(TIGER, "tiger")],
    "conforms": [(EVEN, [[("-", "0")]])],
    "retrodict": [(EVEN, "0")],
    "solver_limit": [()],
    "delay": [(["on"],)],
    "time_limit": [(["on"],)],
}
"""The arguments that are no counts, where they are not just one model."""


def counts_of(function):
    parameters = inspect.signature(function).parameters.values()
    return [x for x in parameters if re.fullmatch(r"int( \| None)?", str(x.annotation)) and x.name != "seed"]


def cases():
    functions = [(getattr(xv, name), CALLS.get(name, [(EVEN,)])) for name in xv.__all__]
    for function, calls in functions:
        for count in counts_of(function) if inspect.isfunction(function) else ():
            for i, arguments in enumerate(calls):
                yield pytest.param(function, arguments, count.name, id=f"{function.__name__}-{count.name}-{i}")
    methods = [
        (xv.InterfaceTable.of, (EVEN,)),
        (xv.quotient(EVEN).exceptions, ()),
        (xv.minimal_linear(EVEN).exceptions, ()),
        (xv.belief_transducer(EVEN).exceptions, ()),
    ]
    for method, arguments in methods:
        for count in counts_of(method):
            yield pytest.param(method, arguments, count.name, id=f"{method.__qualname__}-{count.name}")


@pytest.mark.parametrize(("function", "arguments", "name"), list(cases()))
def test_a_bad_count_is_refused_by_its_name(function, arguments, name):
    others = {x.name: 2 for x in counts_of(function) if x.default is x.empty or x.name == "horizon"}
    for bad in (-1, 2.5, "3", True):
        with pytest.raises(xv.InputError, match=f"{name} must be a whole number"):
            function(*arguments, **others | {name: bad})


@pytest.mark.parametrize("model", [EVEN, zoo.bloch_walk()])
def test_so_is_a_bad_number_of_steps_to_sample(model):
    with pytest.raises(xv.InputError, match="steps must be a whole number"):
        model.sample(steps=-1, seed=0)
