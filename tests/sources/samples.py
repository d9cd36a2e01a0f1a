"""Sample files and models, and ways to read and write them."""

import warnings
from fractions import Fraction
from pathlib import Path

from hypothesis import strategies as st

import exactvat as xv
from exactvat import Rewarded
from exactvat.testing import transducers
from tests.conftest import ROOT

DOOR, TURNSTILE, DIE = ((ROOT / "models" / name).read_text() for name in ("door.drn", "turnstile.dot", "die.prism"))


NAMES = [
    'say "hi"',
    "a/b",
    "x|1",
    "<b>",
    "é",
    "a:0.5",
    "two words",
    "0",
    "uniform",
    "a\nb",
    "",
    "label",
    "s1",
    "a0_",
    "->",
]


def read(name, text, **options):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return xv.load(name, **options)


@st.composite
def awkward(draw):
    model = draw(transducers(max_states=3))
    names = [
        dict(zip(kind, draw(st.permutations(NAMES)), strict=False))
        for kind in (model.states, model.actions, model.outputs)
    ]
    rewards = st.sampled_from(draw(st.sampled_from([[0], [-1], [0, 1, Fraction(1, 3)]])))
    rows = [
        (names[0][s], names[1][a], Rewarded(names[2][y], draw(rewards)), names[0][t], p)
        for s, a, y, t, p in model.transitions
    ]
    return xv.Transducer(rows, {names[0][s]: p for s, p in model.initial.items()})


def dot(body):
    return f"digraph {{ {body} }}"


def saved(model, name):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        xv.save(model, name)
    return " ".join(str(warning.message) for warning in caught)


def round_trip(model, suffix):
    saved(model, f"copy.{suffix}")
    return xv.equivalent(model, xv.load(f"copy.{suffix}"))
