"""Interface equivalence: whether any agent, by any experiment, could tell two worlds apart."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

from exactvat.exact.work import DEFAULT_LIMIT, OutOfWorkError, Work
from exactvat.model.base import Model
from exactvat.model.names import Word, with_reward
from exactvat.model.transducer import MAX_STATES, Transducer
from exactvat.model.world.base import World
from exactvat.model.world.explorer import UNLIMITED
from exactvat.theory.comparison.histories import Histories
from exactvat.theory.comparison.listed_equivalence import Equivalence, of_listed, of_word
from exactvat.theory.comparison.name_matching import Matching
from exactvat.theory.comparison.pair import Pair
from exactvat.theory.comparison.unlisted import (
    Steps,
    as_model,
    as_programs,
    explorer_of,
    growth_of,
    named_in,
    touched_part,
)
from exactvat.theory.comparison.witness_details import Runs
from exactvat.theory.core import caveats
from exactvat.theory.core.decision import Verdict, out_of_work
from exactvat.wording import option, option_name, whole_number

FIRST_ALLOWANCE, GROWTH = 100_000, 4
"""Of work for exploring each world, in the first round and from one round to the next."""
SHARE_OF_HISTORIES = 2
FIRST_HISTORY_LENGTH = 32


def equivalent(
    left: Model | World,
    right: Model | World,
    *,
    horizon: int | None = None,
    limit: int = DEFAULT_LIMIT,
    **matching: Unpack[Matching],
) -> Equivalence:
    """Decide whether no agent can tell two models apart: whether they give every word the same probability.

    A table is compared for as many steps as it has. With parameters, "holds" is for all admissible values and "fails"
    comes with one. Worlds that are too large to list give a witness, or hold through `horizon`, or are unknown beyond
    `checked_length`.

    Args:
        left: A model of any kind, or a world.
        right: The one to compare it with.
        horizon: Ask only about so many steps. A reset is one of them.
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
    if horizon is not None:
        whole_number(option_name("horizon"), horizon)
    return _Search(horizon, limit, matching).compare(as_model(left), as_model(right))


class _Search:
    def __init__(self, horizon: int | None, limit: int, matching: Matching) -> None:
        self.horizon, self.limit, self.matching = horizon and int(horizon), limit, matching

    def compare(self, left: Model, right: Model) -> Equivalence:
        programs: Any = as_programs(left, right)
        if programs[0] is left:
            return self._compare(programs, self.horizon)
        limit = min(model._program.time_limit[0] for model in programs)
        if self.horizon is not None and self.horizon <= limit:
            programs = as_programs(left, right, self.horizon)
        found = self._compare(programs, self.horizon)
        if found.witness and len(found.witness.word) > limit and not _has(found, "time_limit"):
            programs = as_programs(left, right, len(found.witness.word))  # the episode may end before that shows
            found = self._compare(programs, self.horizon)
        if found.witness is None:
            return found
        length, hints = len(found.witness.word), list[str]()
        if _has(found, "info") and _shows_info(found):
            # A difference that needs no info is easier to read, and says more.
            plainer: Any = as_programs(left, right, length, info=False)
            if (plain := self._compare(plainer, length, asked=self.horizon)).witness:
                programs, found = plainer, plain
            elif plain.verdict is Verdict.HOLDS:
                hints.append(f"So far they differ only in info. To leave that out, use {option('ignore_info', True)}.")
        if length > limit:
            hints.append(f"A time limit has run out by then. To leave it out, use {option('ignore_time_limit', True)}.")
        assert found.witness
        return replace(found, runs=Runs.of(programs, found.subject, found.witness.word), hints=tuple(hints))

    def _pair(self, models: Sequence[Model], horizon: int | None) -> Pair:
        return replace(Pair.matching(*models, **self.matching), horizon=horizon)

    def _compare(self, models: Sequence[Any], horizon: int | None, **asked: int | None) -> Equivalence:
        """With `asked`, a witness is stated for that horizon and not for the one that is searched."""
        stated = asked.get("asked", horizon)
        if any(map(explorer_of, models)):
            return self._in_rounds(models, horizon, stated)
        found = of_listed(self._pair(models, horizon), self.limit)
        return found if stated == horizon else self._restated(found, stated)

    def _in_rounds(self, models: Sequence[Any], horizon: int | None, stated: int | None) -> Equivalence:
        """Each round goes further breadth first and compares what is listed, and then follows longer histories."""
        explorers = list(filter(None, map(explorer_of, models)))
        goal = min(
            [math.inf if horizon is None else horizon, *(x.horizon + 1 for x in models if hasattr(x, "horizon"))]
        )
        work, allowance, longest = Work(self.limit), FIRST_ALLOWANCE, FIRST_HISTORY_LENGTH
        held: Equivalence | None = None
        histories: Histories | None = None
        candidate: Steps | None = None
        reason = None
        while reason is None:
            try:
                for explorer in () if histories and histories.lead else explorers:
                    work.attempt(
                        allowance, functools.partial(explorer.explore, depth=max(goal, 1), max_states=MAX_STATES)
                    )
            except OutOfWorkError:
                reason = out_of_work(self.limit)
            depth = int(min([goal, *(explorer.depth for explorer in explorers if not explorer.closed), UNLIMITED]))
            if all(explorer.closed for explorer in explorers):
                found = of_listed(self._pair(_listed(models, UNLIMITED), horizon), self.limit)
                return found if stated == horizon else self._restated(found, stated)
            if all(explorer.depth for explorer in explorers) and (held is None or depth > (held.checked_length or 0)):
                found = of_listed(self._pair(_listed(models, max(depth, 1)), depth), self.limit)
                if found.witness:
                    return self._restated(found, stated)
                if found.verdict is Verdict.HOLDS and depth == goal:
                    return found
                held, reason = (found, reason) if found.verdict is Verdict.HOLDS else (held, found.reason)
            if candidate:  # breadth first has had one more round to find a shorter one
                break
            if any(len(explorer.states) > MAX_STATES for explorer in explorers):
                reason = f"there are more than {MAX_STATES:,} states"
            if held is not None and not held.subject.options.keys() & {"rename", "match"} and _can_follow(models):
                histories = histories or Histories(models, held.subject.left.actions)
                length = int(min(goal, max(longest, 2 * depth)))
                try:
                    share = (work if reason is None else Work(UNLIMITED)).attempt
                    candidate = share(
                        min(allowance, self.limit) // SHARE_OF_HISTORIES, functools.partial(histories.search, length)
                    )
                except OutOfWorkError:
                    reason = out_of_work(self.limit)
                if candidate and len(candidate) == depth + 1:
                    break
            allowance, longest = allowance * (1 if candidate else GROWTH), longest * GROWTH
        checked = held.checked_length or 0 if held is not None else 0
        if candidate:
            return self._of_steps(models, candidate, len(candidate) <= checked + 1, stated)
        return self._unknown(models, held, histories, f"{reason}")

    def _restated(self, found: Equivalence, horizon: int | None) -> Equivalence:
        """A witness, with only the part of each world that it touches."""
        if found.witness is None:
            return found
        word, pair = found.witness.word, found.subject
        if not any(model.provenance.unexplored for model in pair.models):
            return of_word(replace(pair, horizon=horizon), word, found.witness.shortest, self.limit)
        models = tuple(touched_part(model, word) for model in pair.models)
        sources = (
            replace(x, unexplored=model.provenance.unexplored) for x, model in zip(pair.sources, models, strict=True)
        )
        return of_word(
            Pair(models, tuple(sources), pair.options, horizon=horizon), word, found.witness.shortest, self.limit
        )

    def _of_steps(self, models: Sequence[Any], steps: Steps, shortest: bool, horizon: int | None) -> Equivalence:
        plain: Word = tuple((action, with_reward(y.observation.name, y.reward)) for action, y in steps)
        parts = [x._part(x._explorer.touched_by(plain, Work(UNLIMITED))) if explorer_of(x) else x for x in models]
        pair = self._pair(parts, horizon)
        return of_word(pair, named_in(pair.models, steps), shortest, self.limit)

    def _unknown(self, models: Sequence[Any], held: Any, histories: Histories | None, reason: str) -> Equivalence:
        if held is None:
            for explorer in filter(None, map(explorer_of, models)):
                explorer.explore(Work(UNLIMITED), depth=1)
            if (held := of_listed(self._pair(_listed(models, 1), 1), DEFAULT_LIMIT)).witness:
                return self._restated(held, self.horizon)
        checked = held.checked_length
        agreed = sum(count for length, count in histories.agreed.items() if length > checked) if histories else 0
        hint = f"No agent can tell them apart within {caveats.steps_covered(held.subject, checked)}, which is proved"
        hint += f", and {agreed:,} longer histories agreed." if agreed else "."
        remedy = f"To ask only about so many steps, give {option('horizon', checked)}."
        return Equivalence(
            claim="equivalent" if self.horizon is None else "equivalent-through",
            subject=replace(held.subject, horizon=self.horizon),
            verdict=Verdict.UNKNOWN,
            reason=f"the states do not close{growth_of(models)}, and {reason}",
            shorter=held,
            agreeing_histories=agreed,
            hints=(hint, remedy),
        )


def _listed(models: Sequence[Any], steps: int) -> list[Model]:
    """A world that has closed is listed whole, and any other for so many steps."""
    explorers = map(explorer_of, models)
    return [m._within(x.depth if x.closed else steps) if x else m for m, x in zip(models, explorers, strict=True)]


def _can_follow(models: Sequence[Model]) -> bool:
    return all(isinstance(model, Transducer) for model in models)


def _has(found: Equivalence, part: str) -> bool:
    """Whether this part of a program was compared."""
    return any(part in (source.program or {}).get("compares", ()) for source in found.subject.sources)


def _shows_info(found: Equivalence) -> bool:
    return any(
        " with info " in x.exact_name for model in found.subject.models for x in model.provenance.values.values()
    )
