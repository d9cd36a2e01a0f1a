"""Distance and risk: the most that any agent can achieve within a horizon."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable, Sequence
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from typing import Any

from . import networks, places  # noqa: F401
from .automata import both, in_digits, replaced
from .controllers import rounded_advantage
from .game import Game, counting_number
from .horizons import clocked, timed_state, unexplored
from .kernel.equivalence import read_mixtures, vanishes
from .kernel.models import ORDINARY, Model, steps
from .kernel.reading import Output, cost, fields, items, need, output, rational, show, spend, whole
from .kernel.theorems import Facts, Proof, Rule, Theorem, derive, proves
from .overlaps import decayed, least_overlap, overlap_allows

MOST_STEPS, LONGEST_HORIZON = 100_000, 10**18
PLAIN_NUMBER = r"[0-9]+/0*[1-9][0-9]*|(?:[0-9]*\.)?[0-9]+([eE][-+]?[0-9]{1,3})?"
ABSENT = "ABSENT OUTPUT"


def read_horizon(horizon: Any) -> Any:
    return math.inf if horizon == "infinite" else whole(horizon, "a horizon", LONGEST_HORIZON + 1)


def steps_within(horizon: Any, *models: Model) -> str:
    return steps(horizon, *models).replace("infinite", "any number of", 1)


def distance_bounds(proof: Proof, left: Model, right: Model, horizon: Any) -> tuple[Fraction, Fraction]:
    keys = (
        "overlap" if isinstance(proof, dict) and proof.get("method") == "overlap" else "mixtures? bits? grid? places?"
    )
    fields(proof, "a bound's proof", f"lower upper policy policy_bits? method blocks {keys}")
    need(not any(m.document.get("parameters") for m in (left, right)), "a distance needs models without parameters")
    game, method = Game(proof["blocks"], left, right, horizon := read_horizon(horizon)), proof["method"]
    need(horizon <= MOST_STEPS or method in ("none", "equivalent", "overlap"), "the method is for short horizons")
    lower, upper, ceiling = rational(proof["lower"]), rational(proof["upper"]), Fraction(0)
    if "policy_bits" in proof:
        attained = rounded_advantage(game, proof["policy"], whole(proof["policy_bits"], "a number of bits", 1 << 16))
    else:
        attained = game.advantage(proof["policy"])
    need(lower <= attained, "the policy does not attain the lower bound")
    if method == "equivalent":
        vanishes(game.system, read_mixtures(proof, [left, right]))
    elif method == "equivalent-through":
        vanishes(clocked(game.system, horizon), read_mixtures(proof, [left, right], timed_state(game.size)))
    elif method == "recurrence":
        ceiling = game.recurrence()
    elif method == "grid":
        ceiling = game.on_grid(proof)
    elif method == "overlap":
        overlap = least_overlap(proof["overlap"], left, right, horizon)
        need(overlap_allows(upper, proof["overlap"]["kind"], overlap), "the upper bound is too low")
    else:
        need(method == "none", "unknown method")
        ceiling = Fraction(1)
    need(ceiling <= upper, "the upper bound is too low")
    return lower, upper


def interval(lower: Fraction, upper: Fraction) -> Facts:
    """The ends, and words for them that are rounded outwards."""
    if lower == upper and lower.denominator < 10**20:
        return {"lower": lower, "upper": upper, "interval": f"exactly {in_digits(lower)}"}
    low, high = (
        Context(prec=6, rounding=rounding, Emin=MIN_EMIN, Emax=MAX_EMAX).divide(end.numerator, end.denominator)
        for end, rounding in ((lower, ROUND_FLOOR), (upper, ROUND_CEILING))
    )
    return {"lower": lower, "upper": upper, "interval": f"from {low} to {high}"}


def episodes_needed(proof: Proof, upper: Fraction, left: Model, right: Model, horizon: Any) -> str:
    """One episode fewer is too few: however an agent adapts, the overlaps of its episodes multiply."""
    fields(proof, "a proof about episodes", "confidence necessary bits overlap?")
    confidence, necessary = rational(proof["confidence"]), counting_number(proof["necessary"])
    need(1 < 2 * confidence <= 2 and necessary, "the confidence or the number of episodes is out of range")
    kind, overlap, unit = (
        "coupling",
        max(1 - upper, Fraction(0)),
        1 << whole(proof["bits"], "a number of bits", 1 << 16),
    )
    if "overlap" in proof:
        overlap, kind = least_overlap(proof["overlap"], left, right, read_horizon(horizon)), proof["overlap"]["kind"]
    joint = Fraction(decayed(math.floor(overlap * unit), necessary - 1, unit), unit)
    need(overlap_allows(2 * confidence - 1 - Fraction(1, unit), kind, joint), "fewer episodes may be enough")
    count = proof["necessary"]
    return f", of which it takes {count} episodes or more to name the model with confidence {in_digits(confidence)}"


@proves(
    "distance",
    [ORDINARY, ORDINARY],
    "horizon distance episodes?",
    "within {steps}, the best advantage of any agent in telling the two models apart is {interval}",
)
def distance(claim: str, proof: Proof, left: Model, right: Model) -> Facts:
    ends = distance_bounds(proof["distance"], left, right, proof["horizon"])
    facts = interval(*ends) | {"steps": steps_within(proof["horizon"], left, right)}
    if "episodes" in proof:
        facts["steps"] += episodes_needed(proof["episodes"], ends[1], left, right, proof["horizon"])
    return facts


def plain_number(text: str) -> Fraction | None:
    """A fraction or a decimal of any length, as people write it."""
    if not re.fullmatch(f"-?({PLAIN_NUMBER})", text):
        return None
    spend(cost(0, longer=4 * len(text)))
    return rational(text) if "/" in text else Fraction(Decimal(text))


def named_by(name: Any) -> list[tuple[str, str | None]]:
    """Text is an observation with any reward, or observation|reward. A pair is exactly that output."""
    if not isinstance(name, str):
        return [output(name)]
    observation, _, text = name.rpartition("|")
    reward = plain_number(text)
    return [(name, None), output([observation, in_digits(reward)])] if reward else [(name, None)]


def risk_pair(model: Model, avoid: Any) -> tuple[Model, Model]:
    """The model, and a copy in which the outputs to avoid have new names. The two differ just when one is met."""
    named = {y for name in items(avoid, "outputs") for y in named_by(name)}

    def numbered_from(first: int, renamed: Collection[Output]) -> Model:
        shift = first - model.first
        start, final = ({s + shift: p for s, p in vector.items()} for vector in (model.start, model.final))
        rows = {
            s + shift: {((a, (y, "new") if y in renamed else y), t + shift): p for ((a, y), t), p in row.items()}
            for s, row in model.rows.items()
        }
        return replaced(model, start=start, final=final, rows=rows)

    avoided = {y for y in model.outputs if y in named or (y[0], None) in named}
    return numbered_from(0, ()), numbered_from(len(model.rows), avoided)


def absence(avoid: Any, models: Sequence[Model]) -> str:
    """A warning of the outputs to avoid that the last model never has. Spelt in another way, they have no risk."""

    def unmatched(outputs: Iterable[Output]) -> list[Any]:
        known = {name for y in outputs for name in (y, (y[0], None))}
        return [name for name in avoid if known.isdisjoint(named_by(name))]

    unknown = unmatched(y for model in models for y in model.outputs)
    need(avoid and not unknown, f"there is no output {show(unknown)}")
    listed = models[-1].rows.keys() - unexplored(models[-1])
    if absent := unmatched({y for state in listed for (_, y), _ in models[-1].rows[state]}):
        which = "the right model" if len(models) == 2 else "the model"
        return f"{ABSENT}: {which} has no output {show(absent)}, so under that spelling it cannot be met; "
    return ""


RISK = "within {steps}, the greatest probability that an agent meets one of {avoid}"


@proves("", [ORDINARY], "", RISK + " is {interval}")
def bare_risk(claim: str, proof: Proof, model: Model) -> Facts:
    """Only a premise, and no claim, because it does not ask whether the outputs to avoid exist."""
    ends = distance_bounds(proof["risk"], *risk_pair(model, proof["avoid"]), proof["horizon"])
    return interval(*ends) | {"steps": steps_within(proof["horizon"], model), "avoid": show(proof["avoid"])}


@proves("risk", [ORDINARY], "horizon avoid risk", "{absence}{0}", premises=[bare_risk])
def risk(claim: str, proof: Proof, bounds: Theorem) -> Facts:
    return bounds.facts | {"absence": absence(proof["avoid"], bounds.models)}


@proves(
    "carried-risk",
    [ORDINARY, ORDINARY],
    "horizon avoid risk distance real_risk?",
    "{absence}" + RISK + " in the right model is {interval}",
    premises=[bare_risk, distance],
)
def carried_risk(claim: str, proof: Proof, in_sandbox: Theorem, apart: Theorem) -> Facts:
    """Meeting an output is an event, so its probability under any one agent differs by the distance at most."""
    facts, gap, real = in_sandbox.facts, apart.facts["upper"], apart.models[1]
    facts = facts | interval(max(facts["lower"] - gap, Fraction(0)), min(facts["upper"] + gap, Fraction(1)))
    if "real_risk" in proof:
        facts = derive(bare_risk, claim, proof | {"risk": proof["real_risk"]}, [real]).facts
    return facts | {"steps": steps_within(proof["horizon"], real), "absence": absence(proof["avoid"], apart.models)}


def with_bound(claims: str, premise: Rule) -> Rule:
    """The rule that a quantity is, or is not, at most the proof's `bound`; or at least that, if the claim says so."""
    keys, wording = f"{premise.keys} bound", "{0}, which is {relation} {bound}"

    @proves(claims, premise.kinds, keys, wording, premises=[premise])
    def bounded(claim: str, proof: Proof, bounds: Theorem) -> Facts:
        lower, upper, bound = bounds.facts["lower"], bounds.facts["upper"], rational(proof["bound"])
        if claim.endswith("-at-least"):
            holds, fails = ("at least", lower >= bound), ("less than", upper < bound)
        else:
            holds, fails = ("at most", upper <= bound), ("more than", lower > bound)
        relation, is_settled = fails if claim.startswith("not-") else holds
        need(is_settled, "the bounds do not settle the claim")
        return {"relation": relation, "bound": proof["bound"]}

    return bounded


with_bound(both("distance-at-most"), distance)
with_bound(both("risk-at-most"), risk)
with_bound(both("carried-risk-at-most"), carried_risk)
