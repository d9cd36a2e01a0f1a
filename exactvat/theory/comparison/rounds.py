"""Comparing worlds that are not listed. Each round explores further, compares that, and follows longer histories."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

from exactvat.exact.work import DEFAULT_LIMIT, OutOfWorkError, Work
from exactvat.model.base import Model
from exactvat.model.names import with_reward
from exactvat.model.table import InterfaceTable
from exactvat.model.transducer import MAX_STATES, Transducer
from exactvat.model.world.explorer import UNLIMITED, Explorer
from exactvat.theory.comparison.histories import FIRST_HISTORY_LENGTH, Histories
from exactvat.theory.comparison.listed_equivalence import Equivalence, of_listed, of_word
from exactvat.theory.comparison.name_matching import Matching
from exactvat.theory.comparison.pair import Pair
from exactvat.theory.comparison.unlisted import Steps, explorer_of, growth_of, named_in, touched_part
from exactvat.theory.core import caveats
from exactvat.theory.core.decision import Verdict, out_of_work
from exactvat.wording import option

FIRST_ALLOWANCE, GROWTH = 100_000, 4
"""Of work for exploring each world, in the first round and from one round to the next."""
COMPARING_OVER_EXPLORING, SHARE_OF_HISTORIES = 8, 2


def compared(models: Sequence[Model], horizon: int | None, limit: int, matching: Matching) -> Equivalence:
    if any(map(explorer_of, models)):
        return _Rounds(models, horizon, limit, matching).run()
    return of_listed(replace(Pair.matching(*models, **matching), horizon=horizon), limit)


def restated(found: Equivalence, horizon: int | None, limit: int) -> Equivalence:
    """The same witness as the answer for `horizon`, with only the part of each unlisted world that it touches."""
    assert found.witness
    word, pair = found.witness.word, replace(found.subject, horizon=horizon)
    if any(model.provenance.unexplored for model in pair.models):
        models = tuple(touched_part(model, word) for model in pair.models)
        sources = (replace(x, unexplored=m.provenance.unexplored) for x, m in zip(pair.sources, models, strict=True))
        pair = Pair(models, tuple(sources), pair.options, horizon=horizon)
    return of_word(pair, word, found.witness.shortest, limit)


class _Rounds:
    def __init__(self, models: Sequence[Model], horizon: int | None, limit: int, matching: Matching) -> None:
        self.models, self.horizon, self.limit, self.matching = models, horizon, limit, matching
        self.explorers = list(filter(None, map(explorer_of, models)))
        tables = (model.horizon + 1 for model in models if isinstance(model, InterfaceTable))
        self.goal = min([math.inf if horizon is None else horizon, *tables])
        self.work = Work(limit)
        self.held: Equivalence | None = None
        """The longest comparison that has held so far."""
        self.histories: Histories | None = None
        self.obstacle: str | None = None
        """Why no further round is possible."""

    @property
    def checked(self) -> int:
        return 0 if self.held is None else cast(int, self.held.checked_length)

    def run(self) -> Equivalence:
        allowance, longest = FIRST_ALLOWANCE, FIRST_HISTORY_LENGTH
        while self.obstacle is None:
            if not (self.histories and self.histories.lead):  # a lead is the better use of the work
                self._explore(allowance)
            if (answer := self._compare_explored(allowance)) is not None:
                return answer
            if steps := self._follow_histories(allowance, longest):
                return self._shortened(steps, allowance)
            allowance, longest = allowance * GROWTH, longest * GROWTH
        return self._unknown()

    def _explore(self, allowance: int) -> None:
        for explorer in self.explorers:
            try:
                explore = functools.partial(explorer.explore, depth=max(self.goal, 1), max_states=MAX_STATES)
                self.work.attempt(allowance, explore)
            except OutOfWorkError:
                self.obstacle = out_of_work(self.limit)
                return
            if len(explorer.states) > MAX_STATES:
                self.obstacle = f"there are more than {MAX_STATES:,} states"

    def _compare_explored(self, allowance: int) -> Equivalence | None:
        """The answer, if what is explored gives it."""
        depths = [explorer.depth for explorer in self.explorers if not explorer.closed]
        if not depths:
            return of_listed(self._pair(self._listed(UNLIMITED), self.horizon), self.limit)
        depth = int(min(self.goal, *depths))
        if min(depths) == 0 or (self.held is not None and depth <= self.checked):
            return None
        limit = self.limit if depth == self.goal else min(COMPARING_OVER_EXPLORING * allowance, self.limit)
        if (answer := self._compare_through(depth, limit)) is not None:
            return answer
        # A proof that counts steps can cost the square of the depth, so a shorter one may fit where this did not.
        while (steps := max(2 * self.checked, 1)) < depth:
            if (answer := self._compare_through(steps, limit)) is not None or self.checked < steps:
                return answer
        return None

    def _compare_through(self, depth: int, limit: int) -> Equivalence | None:
        found = of_listed(self._pair(self._listed(max(depth, 1)), depth), limit)
        if found.witness:
            return restated(found, self.horizon, self.limit)
        if found.verdict is Verdict.HOLDS:
            self.held = found
            return found if depth == self.goal else None
        try:
            self.work.spend(limit)
        except OutOfWorkError:
            self.obstacle = out_of_work(self.limit)
        return None

    def _follow_histories(self, allowance: int, longest: int) -> Steps | None:
        """A word that tells the worlds apart, beyond what is explored."""
        if self.held is None or self.held.subject.options.keys() & {"rename", "match"}:
            return None
        if not all(isinstance(model, Transducer) for model in self.models):
            return None
        models = cast(Sequence[Transducer], self.models)
        self.histories = self.histories or Histories(models, self.held.subject.left.actions)
        search = functools.partial(self.histories.search, int(min(self.goal, max(longest, 2 * self.checked))))
        work = self.work if self.obstacle is None else Work(UNLIMITED)  # the last round still gets its share
        try:
            return work.attempt(min(allowance, self.limit) // SHARE_OF_HISTORIES, search)
        except OutOfWorkError:
            self.obstacle = out_of_work(self.limit)
            return None

    def _shortened(self, steps: Steps, allowance: int) -> Equivalence:
        """Breadth first gets one more round, to find a shorter word or to show that there is none."""
        if len(steps) > self.checked + 1 and self.obstacle is None:
            self._explore(allowance)
            if (answer := self._compare_explored(allowance)) is not None and answer.witness:
                return answer
        word = tuple((action, with_reward(y.observation.name, y.reward)) for action, y in steps)
        pair = self._pair(self._parts(lambda explorer: explorer.touched_by(word, Work(UNLIMITED))), self.horizon)
        return of_word(pair, named_in(pair.models, steps), len(steps) <= self.checked + 1, self.limit)

    def _unknown(self) -> Equivalence:
        obstacle, claim = self.obstacle, "equivalent" if self.horizon is None else "equivalent-through"
        if self.held is None:  # however low the limit, one step is compared, so that there is a model to report on
            for explorer in self.explorers:
                explorer.explore(Work(UNLIMITED), depth=1)
            if (answer := self._compare_through(int(min(self.goal, 1)), DEFAULT_LIMIT)) is not None:
                return answer
        if self.held is None:
            pair = self._pair(self._listed(1), self.horizon)
            return Equivalence(claim=claim, subject=pair, verdict=Verdict.UNKNOWN, reason=obstacle)
        agreed = sum(n for length, n in self.histories.agreed.items() if length > self.checked) if self.histories else 0
        hint = f"No agent can tell them apart within {caveats.steps_covered(self.held.subject, self.checked)}"
        hint += ", which is proved" + f", and {agreed:,} longer histories agreed" * bool(agreed)
        return Equivalence(
            claim=claim,
            subject=replace(self.held.subject, horizon=self.horizon),
            verdict=Verdict.UNKNOWN,
            reason=f"the states do not close{growth_of(self.models)}, and {obstacle}",
            shorter=self.held,
            agreeing_histories=agreed,
            hints=(f"{hint}.", f"To ask only about so many steps, give {option('horizon', self.checked)}."),
        )

    def _pair(self, models: Sequence[Model], horizon: int | None) -> Pair:
        return replace(Pair.matching(*models, **self.matching), horizon=horizon)

    def _listed(self, steps: int) -> list[Model]:
        """A world that has closed is listed whole, and any other for so many steps."""
        return self._parts(lambda explorer: explorer.states_within(explorer.depth if explorer.closed else steps))

    def _parts(self, states_of: Callable[[Explorer], list[int]]) -> list[Model]:
        return [cast(Transducer, m)._part(states_of(x)) if (x := explorer_of(m)) else m for m in self.models]
