"""Interface equivalence: whether any agent, by any experiment, could tell two worlds apart."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from exactvat.exact.work import DEFAULT_LIMIT
from exactvat.model.base import Model
from exactvat.model.systems.agents import AgentLike
from exactvat.model.world.base import World
from exactvat.theory.comparison.listed_equivalence import Equivalence
from exactvat.theory.comparison.name_matching import Matching, systems_to_compare
from exactvat.theory.comparison.rounds import compared, restated
from exactvat.theory.comparison.unlisted import as_model, as_programs, program_of
from exactvat.theory.comparison.witness_details import Runs
from exactvat.theory.core.decision import Verdict
from exactvat.wording import counted, option, option_name, whole_number


def equivalent(
    left: Model | World,
    right: Model | World,
    *,
    horizon: int | None = None,
    agent: AgentLike | None = None,
    limit: int = DEFAULT_LIMIT,
    **matching: Unpack[Matching],
) -> Equivalence:
    """Decide whether no agent can tell two models apart: whether they give every word the same probability.

    A table is compared for as many steps as it has. With parameters, "holds" is for all admissible values and "fails"
    comes with one. Worlds that are too large to list give a witness, or hold through `horizon`, or are unknown beyond
    `checked_length`. Systems are compared by their parts where that works.

    Args:
        left: A model of any kind, or a world.
        right: The one to compare it with.
        horizon: Ask only about so many steps. A reset is one of them.
        agent: Ask about this agent alone, which is a transducer or a function as for `closed`.
        limit: Units of work before the verdict is unknown.
        matching: `match`, `rename` and `shared_actions` say how the two models' names correspond.

    Cost: little more than their size for most rewrites; at worst cubic in the states, times the numbers' length.
    Reference: Rosas, Boyd and Baltieri, "AI in a vat", Definition 1.

    >>> from exactvat import zoo
    >>> witness = equivalent(zoo.golden_mean(), zoo.even()).witness
    >>> witness.word, witness.left, witness.right
    ((('-', '0'), ('-', '0')), Fraction(0, 1), Fraction(1, 4))
    >>> decision = equivalent(zoo.gridworld(), zoo.gridworld_early_slip())
    >>> bool(decision), decision.bisimilar
    (True, False)
    """
    whole_number("limit", limit)
    if horizon is not None:
        whole_number(option_name("horizon"), horizon)
        horizon = int(horizon)
    models = as_model(left), as_model(right)
    if agent is not None:
        from exactvat.theory.agents.one_agent import equivalent_for

        return equivalent_for(agent, models, horizon, limit, matching)
    if systems := systems_to_compare(*models, matching):
        from exactvat.theory.systems.equivalence import equivalent_systems

        return equivalent_systems(systems, horizon, limit, functools.partial(_as_wholes, matching={}))
    return _as_wholes(models, horizon, limit, matching)


def _as_wholes(models: Sequence[Model], horizon: int | None, limit: int, matching: Matching) -> Equivalence:
    if all(map(program_of, models)):
        return _of_programs(models[0], models[1], horizon, limit, matching)
    found = compared(models, horizon, limit, matching)
    if horizon and found.verdict is Verdict.HOLDS and (length := found.checked_length or 0) < horizon:
        pair, reason = replace(found.subject, horizon=horizon), f"a table ends after {counted(length, 'step')}"
        return Equivalence(claim=found.claim, subject=pair, verdict=Verdict.UNKNOWN, reason=reason, shorter=found)
    return found


def _of_programs(left: Model, right: Model, horizon: int | None, limit: int, matching: Matching) -> Equivalence:
    """Two programs also differ in what no file has: the types of outputs, info, and a time limit."""
    time_limit = min(program.time_limit[0] for program in map(program_of, (left, right)) if program)
    models = as_programs(left, right, horizon if horizon is not None and horizon <= time_limit else None)
    found = compared(models, horizon, limit, matching)
    if found.witness and len(found.witness.word) > time_limit and not _was_compared("time_limit", found):
        models = as_programs(left, right, len(found.witness.word))  # the episode may end before the difference shows
        found = compared(models, horizon, limit, matching)
    if found.witness is None:
        return found
    length, hints = len(found.witness.word), list[str]()
    if _was_compared("info", found) and _shows_info(found):
        # A difference that needs no info is easier to read, and says more.
        without_info = as_programs(left, right, length, info=False)
        if (plain := compared(without_info, length, limit, matching)).witness:
            models, found = without_info, restated(plain, horizon, limit)
        elif plain.verdict is Verdict.HOLDS:
            hints.append(f"So far they differ only in info. To leave that out, use {option('ignore_info', True)}.")
    if length > time_limit:
        hints.append(f"A time limit has run out by then. To leave it out, use {option('ignore_time_limit', True)}.")
    assert found.witness
    return replace(found, runs=Runs.of(models, found.subject, found.witness.word), hints=tuple(hints))


def _was_compared(part: str, found: Equivalence) -> bool:
    return any(part in (source.program or {}).get("compares", ()) for source in found.subject.sources)


def _shows_info(found: Equivalence) -> bool:
    return any(
        " with info " in x.exact_name for model in found.subject.models for x in model.provenance.values.values()
    )
