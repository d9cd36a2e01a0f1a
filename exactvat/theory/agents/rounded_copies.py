"""What is left to say when two models differ by no more than rounding: for how long that cannot matter."""

from __future__ import annotations

from fractions import Fraction
from typing import Literal

from flint import fmpq

from exactvat.exact.work import DISTANCE_LIMIT
from exactvat.model.transducer import Transducer
from exactvat.theory.comparison.listed_equivalence import Witness
from exactvat.theory.comparison.pair import Pair
from exactvat.theory.core import caveats

SMALL_ADVANTAGE, ROUNDING = fmpq(1, 100), Fraction(1, 10**5)
"""`ROUNDING` is the relative error in a step that float32, or six printed digits, can cause."""
MOST_DRIFT = Fraction(1, 100)
"""Without this cap, any difference at the end of a very long witness would look like rounding."""


def steps_despite_rounding(pair: Pair, witness: Witness) -> int | Literal["infinite"] | None:
    """For how many steps no agent gains 1%. None unless the witness looks like rounding, and that is for longer."""
    steps, gap = len(witness.word), abs(witness.left - witness.right)
    if type(pair) is not Pair or pair.parameters:
        return None
    if not all(isinstance(x, Transducer) and not x.provenance.unexplored for x in pair.models):
        return None
    drift = min(steps * ROUNDING, MOST_DRIFT)
    if gap > drift * witness.left and not any(caveats.rounding_note(pair, witness.word, gap, {})):
        return None
    from exactvat.exact.advantage.search import quick_safe_steps  # most failures never get here, and start sooner
    from exactvat.theory.agents.advantages import game_of

    found = quick_safe_steps(game_of(pair, 0), DISTANCE_LIMIT, SMALL_ADVANTAGE)
    return "infinite" if found is None else found if found >= steps else None
