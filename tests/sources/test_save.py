from fractions import Fraction
from pathlib import Path

import pytest
import stormpy
from aalpy.utils import load_automaton_from_file
from hypothesis import given, settings

import exactvat as xv
from exactvat import zoo
from tests.conftest import ROOT
from tests.sources.samples import awkward, round_trip, saved


@pytest.mark.parametrize("suffix", ["pomdp", "drn", "dot", "drn.gz"])
@settings(max_examples=settings.default.max_examples // 2)
@given(model=awkward())
def test_each_writer_round_trips(suffix, model):
    assert round_trip(model, suffix)
    if suffix == "dot":
        kind = "smm" if ":" in Path("copy.dot").read_text().partition("digraph")[2] else "mealy"
        assert len(load_automaton_from_file("copy.dot", kind).states) == len(xv.load("copy.dot").states)
    if suffix == "drn":
        assert stormpy.build_model_from_drn[stormpy.Rational]("copy.drn").nr_states == len(xv.load("copy.drn").states)


def test_what_a_format_cannot_hold_is_reported_or_refused():
    tiger, symbolic = xv.load(ROOT / "models" / "tiger.pomdp"), zoo.gridworld(2, "p/(1 + q**2)")
    assert "no discount" in saved(tiger, "t.dot") and "other states" in saved(tiger, "t.drn")
    assert "fractions" in saved(zoo.golden_mean(Fraction(1, 10**9 + 7)), "g.pomdp")
    assert saved(xv.load(ROOT / "models" / "turnstile.dot"), "t.dot") == ""
    assert round_trip(symbolic, "drn")
    assert stormpy.build_model_from_drn[stormpy.RationalFunction]("copy.drn").has_parameters
    for suffix in ("dot", "pomdp"):
        with pytest.raises(xv.InputError, match="cannot hold the parameters"):
            xv.save(symbolic, f"refused.{suffix}")
    assert not list(Path().glob("refused*"))


@pytest.mark.parametrize("name", ["m.dot", "m.pomdp"])
def test_a_writer_that_rounds_says_so(name):
    assert "rounded" in saved(zoo.golden_mean("1/3"), name) and "rounded" not in saved(zoo.golden_mean("1/4"), name)
