"""The distance between two systems, bounded from the distances and the overlaps of their parts."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias, cast

from flint import fmpq

from exactvat.certificate.format import Proof
from exactvat.errors import UndecidedError
from exactvat.exact.advantage.search import Bounds
from exactvat.exact.numbers.weights import ONE, ZERO
from exactvat.exact.work import Work
from exactvat.model.base import Model
from exactvat.model.building.python_numbers import to_rational
from exactvat.model.names import parts_of, to_output
from exactvat.model.systems.operators import Cascade, Interleave, Parallel, separated
from exactvat.model.systems.system import BY_NAME, Path, System, by_name
from exactvat.model.transducer import MAX_STATES, Transducer
from exactvat.model.world.explorer import UNLIMITED
from exactvat.theory.agents.distance import Distance
from exactvat.theory.agents.policies import Guess, Node, Policy
from exactvat.theory.core.decision import Verdict
from exactvat.theory.systems.overlaps import Overlap, matched_overlap
from exactvat.theory.systems.pairs import (
    Compositions,
    SystemPair,
    Two,
    corresponding,
    held_by,
    leaves_of,
    shows_each_part,
    with_held_parts,
)
from exactvat.theory.systems.witnesses import prefix_of

AsWholes: TypeAlias = Callable[..., Distance]
"""The distance between two models, within a limit and perhaps with a threshold, without a look at any parts."""

LEAST_SHARE, SHARE_OF_EXPLORING, MOST_BITS, CHOICES_TRIED = 200_000, 50, 4096, 16
_NO_BOUNDS = {"lower": "0", "upper": "1", "policy": [], "method": "none", "blocks": []}


@dataclass(eq=False)
class _Bounded:
    """Two systems, or two parts at the same place. It has `parts`, or else the distance between its `models`."""

    given: Two
    parts: Mapping[str, _Bounded] = field(default_factory=dict)
    models: Sequence[Model] = ()
    found: Any = None
    compositions: Compositions | None = None
    overlap: tuple[list[list[int]], Overlap] | None = None

    def ends(self, path: Path = (), shows: bool = True) -> Iterator[tuple[Path, _Bounded, bool]]:
        """Those without parts, each with whether an agent can watch it alone."""
        if not self.parts:
            yield path, self, shows
        for name, part in self.parts.items():
            yield from part.ends((*path, name), shows and shows_each_part(self.given[0]))

    def held(self) -> Two:
        if self.parts:
            return with_held_parts(self.given, {name: part.held() for name, part in self.parts.items()})
        return self.compositions.held if self.compositions else held_by(self.found.subject)

    def joint_overlap(self, matched: Collection[_Bounded]) -> Overlap:
        if not self.parts:
            return self.overlap[1] if self.overlap and self in matched else Overlap(ONE, ONE)
        starts, steps = zip(*(part.joint_overlap(matched) for part in self.parts.values()), strict=True)
        takes_turns = cast(System, self.given[0]._system).kind is Interleave
        return Overlap(math.prod(starts, start=ONE), min(steps) if takes_turns else math.prod(steps, start=ONE))

    def proof(self, matched: Collection[_Bounded], best: _Bounded | None, bits: int) -> Proof:
        if self.parts:
            return {"parts": {name: part.proof(matched, best, bits) for name, part in self.parts.items()}}
        proof = self.compositions.proof() if self.compositions else {}
        if self.overlap and self in matched:
            proof |= {"matching": self.overlap[0], "bits": bits}
        return proof | (self.found._proof()[1] if self is best or self not in matched else {"distance": _NO_BOUNDS})


@dataclass(frozen=True)
class PartPolicy(Policy):
    """It watches one of several parts in parallel, so its branches are that part's outputs."""

    watched: Path = field(repr=False)

    def _follow(self, history: Iterable[tuple[object, object]]) -> int | Guess:
        def own(output: object) -> object:
            for name in self.watched:
                output = (separated(to_output(output)) or {}).get(name, output)
            return output

        return super()._follow((action, own(output)) for action, output in history)


@dataclass(frozen=True, kw_only=True, eq=False)
class SystemDistance(Distance):
    """Its `advantage` is that of the part with the best policy, but has the bounds of the whole."""

    path: Path = field(repr=False)
    """Of that part."""
    by_parts: Proof = field(repr=False)
    is_composed: bool = field(repr=False)

    @cached_property
    def policy(self) -> Policy:
        models, own = cast(Two, self.subject.models), super().policy
        prefix, watched, model = prefix_of(models, self.path), list[str](), models[0]
        for name in self.path:
            system = cast(System, model._system)
            model, watched = system.parts[name], watched + [name] * (system.kind is Parallel)
        nodes = tuple(Node(prefix + action, branches) for action, branches in own.nodes)
        return PartPolicy(nodes, models[0].actions[0], own.endings, tuple(watched))

    @cached_property
    def return_gap(self) -> Fraction | None:
        ends = [end for model in cast(Two, self.subject.models) for end in _reward_range(model)]
        return self.horizon * (max(ends) - min(ends)) * self.upper if any(ends) else None

    @property
    def reason(self) -> str | None:
        return (
            "the bounds from the parts do not settle it" if super().reason and not self.is_composed else super().reason
        )

    @property
    def notes(self) -> list[str]:
        if self.is_composed:
            return self._limit_notes()
        watching = f" The policy watches only the part {'.'.join(self.path)!r}." * bool(self.lower)
        return [f"The bounds come from those of the parts.{watching}"]

    def _proof(self) -> tuple[str, Proof]:
        return "distance", {
            "lower": str(to_rational(self.lower)),
            "upper": str(to_rational(self.upper)),
        } | self.by_parts


def _reward_range(model: Transducer) -> tuple[Fraction, Fraction]:
    """The reward of any step lies in it."""
    if (system := model._system) is None:
        rewards = [parts_of(output)[1] for output in model.outputs]
        return min(rewards), max(rewards)
    lows, highs = zip(*map(_reward_range, system.parts.values()), strict=True)
    if system.kind is Interleave:
        return min(lows), max(highs)
    if system.kind is Cascade:  # a later part may take a reward, and give none
        lows, highs = tuple(min(x, 0) for x in lows), tuple(max(x, 0) for x in highs)
    return Fraction(sum(lows)), Fraction(sum(highs))


def distance_of_systems(given: Two, horizon: int, at_most: Fraction | None, limit: int, wholes: AsWholes) -> Distance:
    """The two have the same actions, and at least one is a system."""
    count = sum(1 for _ in leaves_of(given[0]))
    share = max(limit // count, min(limit, LEAST_SHARE))
    if (root := _bounded(given, True, share, limit, wholes)) is None:
        return wholes(given, limit, at_most)
    unsettled = [end for _, end, _ in root.ends() if not end.found.exact and not end.compositions]
    if unsettled and (larger := limit // len(unsettled)) > 2 * share:
        for end in unsettled:
            end.found = wholes(end.models, larger)
    result = _combined(root, horizon, at_most, limit)
    if result.exact or result.verdict in (Verdict.HOLDS, Verdict.FAILS) or root.compositions:
        return result
    if not all(_is_soon_explored(model, horizon, limit // SHARE_OF_EXPLORING) for model in given):
        return result
    return min(wholes(given, limit, at_most), result, key=lambda x: (x.verdict is Verdict.UNKNOWN, x.upper - x.lower))


def _bounded(given: Two, in_view: bool, share: int, limit: int, wholes: AsWholes) -> _Bounded | None:
    """None if there is nothing for it but to explore them. The types of outputs count only for parts `in_view`."""
    pairs, shows, parts = corresponding(given) or {}, shows_each_part(given[0]), dict[str, _Bounded]()
    for name, pair in pairs.items():
        is_plain = not any(model._system for model in pair)
        inner = None if is_plain else _bounded(pair, in_view and shows, share, share, wholes)
        models = pair if is_plain and in_view and shows else list(map(by_name, pair))
        parts[name] = inner or _Bounded(pair, models=models, found=wholes(models, share))
    by_parts = _Bounded(given, parts) if parts else None
    added = sum(end.found.upper for _, end, _ in by_parts.ends()) if by_parts else 1
    if (by_parts and shows) or not added or (small := Compositions.of(given, limit, signed=False)) is None:
        return by_parts
    whole = _Bounded(given, models=small.models, found=wholes(small.models, limit), compositions=small)
    return whole if whole.found.upper <= added else by_parts


def _is_soon_explored(model: Transducer, horizon: int, allowance: int) -> bool:
    """And with the same meaning: exploring a system compares its programs only by the names of their outputs."""
    if any(leaf._program for leaf in leaves_of(model)):
        return False
    if explorer := model._explorer:
        try:
            Work(UNLIMITED).attempt(allowance, lambda work: explorer.explore(work, horizon, MAX_STATES))
        except UndecidedError:
            return False
        if not explorer.closed and explorer.depth < horizon:
            return False
    return BY_NAME not in cast(System, model._system)._provenance(model.provenance).remarks


def _combined(root: _Bounded, horizon: int, at_most: Fraction | None, limit: int) -> Distance:
    ends = list(root.ends())
    differing = [end for _, end, _ in ends if end.found.upper]
    least = min((end.found.upper for end in differing), default=1)
    bits = min(MOST_BITS, 64 + 2 * horizon.bit_length() + 2 * int(1 / least).bit_length())
    matched = _best_matched(root, differing, horizon, bits)
    uppers = list(root.joint_overlap(matched).distances(horizon, bits))
    for end in (end for end in differing if end not in matched):
        uppers = [x + to_rational(own) for x, (_, own) in zip(uppers, end.found.by_horizon, strict=True)]
    path, best, shows = max(ends, key=lambda entry: entry[1].found.lower * entry[2])
    lowers = [to_rational(own) if shows else ZERO for own, _ in best.found.by_horizon]
    bounds = Bounds(lowers, [ZERO, *(min(x, ONE) for x in uppers[1:])], best.found.advantage.bounds.agent * shows)
    advantage = replace(
        best.found.advantage, bounds=bounds, threshold=None if at_most is None else to_rational(at_most)
    )
    return SystemDistance._of(
        advantage,
        at_most=at_most,
        subject=SystemPair.holding(root.held()),
        limit=limit,
        confidence=best.found.confidence,
        path=path if shows else (),
        by_parts={"bits": bits, "bounds": root.proof(matched, best, bits)},
        is_composed=bool(root.compositions),
    )


def _best_matched(root: _Bounded, differing: list[_Bounded], horizon: int, bits: int) -> set[_Bounded]:
    """The parts whose overlaps count in place of their distances. Those that lose least by it are tried first."""
    losses: dict[_Bounded, fmpq] = {}
    for end in differing if root.parts else ():
        end.overlap = matched_overlap(end.found.subject, bits)
        if end.overlap:
            start, step = end.overlap[1]
            losses[end] = (1 - start + horizon * (1 - step)) / to_rational(end.found.upper) ** 2
    ranked = sorted(losses, key=losses.__getitem__)

    def upper(matched: set[_Bounded]) -> fmpq:
        *_, rest = root.joint_overlap(matched).distances(horizon, bits)
        return rest + to_rational(sum(end.found.upper for end in differing if end not in matched))

    counts = sorted({len(ranked) * i // CHOICES_TRIED for i in range(CHOICES_TRIED + 1)})
    return min((set(ranked[:count]) for count in counts), key=upper)
