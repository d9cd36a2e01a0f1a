"""The types that users hold are exported, and the functions that ask questions are documented in one form."""

import inspect
import re
import typing

import pytest

import exactvat as xv
from exactvat import testing, zoo

PACKAGES = "exactvat.theory", "exactvat.auditing", "exactvat.zoo", "exactvat.sources.loading", "exactvat.sources.saving"
PUBLIC = [*(getattr(xv, name) for name in xv.__all__), *zoo.MODELS.values()]
FUNCTIONS = [x for x in PUBLIC if inspect.isfunction(x) and x.__module__.startswith(PACKAGES)]
STRATEGIES = [getattr(testing, name) for name in testing.__all__ if not name.startswith(("assert_", "strategies"))]


@pytest.mark.parametrize("function", FUNCTIONS + STRATEGIES, ids=lambda function: function.__name__)
def test_a_docstring_has_the_parameters_the_cost_and_an_example(function):
    text = inspect.getdoc(function)
    described = ", ".join(re.findall(r"^    ([\w, ]+): ", text, re.MULTILINE)).split(", ")
    assert set(inspect.signature(function).parameters) - {"options"} <= set(described)
    assert "\nCost: " in text and "\n>>> " in text


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_what_a_function_returns_is_exported_with_its_witness(function):
    returned = typing.get_type_hints(function)["return"]
    assert returned is not typing.Any
    if getattr(returned, "__module__", "").startswith("exactvat"):
        evidence = [x for base in vars(returned).get("__orig_bases__", ()) for x in typing.get_args(base)]
        for kind in [returned, *(part for x in evidence for part in typing.get_args(x) or [x])]:
            if getattr(kind, "__module__", "").startswith("exactvat"):
                assert getattr(xv, kind.__name__) is kind
        assert issubclass(returned, xv.Result | xv.Model)
