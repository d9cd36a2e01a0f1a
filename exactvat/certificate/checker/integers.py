"""A faster way to the kernel's sums of rationals: in integers, over one denominator."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import operator
import re
from collections import Counter, defaultdict
from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from .kernel.equivalence import System
from .kernel.models import MACHINE, TRANSDUCER, Letter, Model, Row, Vector
from .kernel.reading import KEPT, LAYERS, TERM, InvalidError, Number, collected, cost, spend, total

STRIDE = 2**40 + 2_654_435_761  # between the keys of two letters. No machine can hold that many states.
FRACTIONS = re.compile("(?:-?[0-9]+(?:/[0-9]+)?,)*")


class UnsuitedError(Exception):
    """There are parameters, or denominators with little in common. The kernel then adds up in its own way."""


class Scaled(NamedTuple):
    """The vector whose entries are `tops` divided by `bottom`. None of those has more than `bits` bits.

    `tops` is a dictionary or, where the keys are kept elsewhere, a list.
    """

    tops: Any
    bottom: int = 1
    bits: int = 1


def scaled(tops: Any, bottom: int) -> Scaled:
    return Scaled(tops, bottom, max(map(int.bit_length, tops.values() if type(tops) is dict else tops), default=0))


def multipliers(bottoms: Iterable[int]) -> tuple[dict[int, int], int]:
    """What takes each of these denominators to their least common multiple, and that multiple."""
    longest, common = max(distinct := set(bottoms), default=1).bit_length(), 1
    if longest * len(distinct) <= 1024:
        common = math.lcm(*distinct)
    else:
        for bottom in distinct:
            spend(cost(common := math.lcm(common, bottom), longer=longest))
            if common.bit_length() > 4096 + 2 * longest:
                raise UnsuitedError
    spend(TERM * len(distinct))
    return {bottom: common // bottom for bottom in distinct}, common


def in_integers(numbers: Iterable[Number]) -> Scaled:
    try:
        ratios = [x.as_integer_ratio() for x in numbers]
    except AttributeError:
        raise UnsuitedError from None
    times, common = multipliers(bottom for _, bottom in ratios)
    longest = max((top.bit_length() for top, _ in ratios), default=0)
    spend(len(ratios) * (common.bit_length() + product_cost(longest, common.bit_length())))
    return scaled([top * times[bottom] for top, bottom in ratios], common)


def product_cost(bits: int, other_bits: int) -> int:
    return 5 + ((bits + 128) * (other_bits + 128) >> 15)


def added_up(factors: Scaled, vectors: Sequence[Scaled], shifts: Iterable[int] | None = None) -> Scaled:
    """The sum of a multiple of each vector, whose keys are raised by its shift."""
    if not vectors:
        return Scaled({}, 1, 0)
    entries, bottoms, lengths = zip(*vectors, strict=True)
    times, common = multipliers(bottoms)
    factor_bits, bits = factors.bits + common.bit_length(), max(lengths)
    units, room = product_cost(factor_bits, bits), 2**27 // (entry_bits := factor_bits + bits + 512)
    spend(TERM + len(vectors) * product_cost(factor_bits, common.bit_length()) + units * sum(map(len, entries)))
    spend(product_cost(factors.bottom.bit_length(), common.bit_length()))
    sums: dict[int, int] = {}
    known = sums.get
    for top, tops, bottom, shift in zip(factors.tops, entries, bottoms, shifts or itertools.repeat(0), strict=False):
        if len(sums) + len(tops) > room:  # beyond 16 MB, memory is paid for too
            spend(len(tops) * entry_bits)
        factor = top * times[bottom]
        for key, x in tops.items():
            if shift:
                key += shift
            sums[key] = known(key, 0) + factor * x
    return scaled(sums, factors.bottom * common)


def stored(vector: Scaled) -> Scaled:
    spend(KEPT * (TERM + len(vector.tops) * (TERM + vector.bits // 16)))
    return vector


class ScaledRow(Mapping[Any, Number]):
    """A row that holds its weights as integers. It makes fractions of them only if a rule asks for those."""

    __slots__ = ("letters", "made", "targets", "texts", "weight", "weights")

    def __init__(self, letters: Any, targets: Any, texts: Any, weights: Scaled, weight: Any) -> None:
        self.letters, self.targets, self.texts, self.weights, self.weight = letters, targets, texts, weights, weight
        self.made: Row | None = None

    def fractions(self) -> Row:
        if self.made is None:
            keys = zip(self.letters, self.targets, strict=True)
            self.made = collected(zip(keys, map(self.weight, self.texts), strict=True))
        return self.made

    def __getitem__(self, key: Any) -> Number:
        return self.fractions()[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.fractions())

    def __len__(self) -> int:
        return len(self.fractions())

    def items(self) -> Any:
        return ScaledEdges(self)


class ScaledEdges(ItemsView[Any, Number]):
    _mapping: ScaledRow

    def __iter__(self) -> Iterator[tuple[Any, Number]]:
        return iter(self._mapping.fractions().items())


def columns_of(edges: Iterable[Any]) -> tuple[Sequence[Any], Sequence[Any], Scaled]:
    """The letters, the targets and the weights."""
    if isinstance(edges, ScaledEdges):
        return edges._mapping.letters, edges._mapping.targets, edges._mapping.weights
    edges = list(edges)
    return [letter for (letter, _), _ in edges], [t for (_, t), _ in edges], in_integers(p for _, p in edges)


def not_yet_shown(system: System, mixtures: dict[Any, Vector]) -> Iterable[tuple[Any, Vector]]:
    """The entries of `mixtures`, but for those whose states certainly weigh and behave as their mixtures."""
    number: dict[Any, int] = defaultdict(itertools.count().__next__)
    shift: dict[Any, int] = defaultdict(itertools.count(0, STRIDE).__next__)
    uses, rows = Counter(itertools.chain.from_iterable(mixtures.values())), dict[Any, Scaled]()

    @functools.cache
    def meaning(state: Any) -> Scaled:
        if state not in mixtures:
            return stored(Scaled({number[state]: 1}))
        tops, bottom, bits = in_integers(mixtures[state].values())
        return stored(Scaled(dict(zip(map(number.__getitem__, mixtures[state]), tops, strict=True)), bottom, bits))

    def rewritten(state: Any) -> Scaled:
        letters, targets, weights = columns_of(system.row(state))
        return added_up(weights, list(map(meaning, targets)), map(shift.__getitem__, letters))

    def row_of(part: Any) -> Scaled:
        """It is kept only until its last use."""
        uses[part] -= 1
        if part not in rows:
            rows[part] = stored(rewritten(part))
        return rows[part] if uses[part] else rows.pop(part)

    def is_shown(state: Any, mixture: Vector) -> bool:
        shares, bottom, bits = meaning(state)
        factors = Scaled([*shares.values(), -bottom], bottom, max(bits, bottom.bit_length()))
        finals = in_integers(map(system.final, [*mixture, state]))
        spend(len(finals.tops) * product_cost(factors.bits, finals.bits))
        if sum(map(operator.mul, factors.tops, finals.tops)):
            return False
        return not added_up(factors, [*map(row_of, mixture), rewritten(state)]).bits

    for state, mixture in (entries := iter(mixtures.items())):
        with contextlib.suppress(UnsuitedError):
            if is_shown(state, mixture):
                continue
        return itertools.chain([(state, mixture)], entries)
    return ()


class RationalModel(Model):
    """It reads a row at a time and each letter and share once, and values a word without reducing fractions."""

    def __init__(self, document: Any, source: Any, first: int) -> None:
        self.letters: dict[Any, Letter] = {}
        self.number = functools.cache(self.number)
        super().__init__(document, source, first)

    def read_rows(self, transitions: list[Any], weight: Callable[[str], Number]) -> dict[int, Any]:
        """The kernel reads any model that is faulty, or whose states' transitions do not stand together."""
        with contextlib.suppress(UnsuitedError, InvalidError, ArithmeticError, LookupError, TypeError, ValueError):
            if set(map(type, transitions)) == {list}:
                return self.scaled_rows(transitions, weight)
        return super().read_rows(transitions, weight)

    def scaled_rows(self, transitions: list[Any], weight: Callable[[str], Number]) -> dict[int, Any]:
        rows: dict[int, Any] = {state: {} for state in self.states.values()}
        law, plain_letter, unread = functools.lru_cache(256)(self.law), functools.cache(self.letter), set(rows)
        for name, group in itertools.groupby(transitions, operator.itemgetter(0)):
            unread.remove(state := self.states[name])
            _, actions, shown, targets, texts = zip(*group, strict=True)
            letters = tuple(map(self.letter if list in map(type, shown) else plain_letter, actions, shown))
            spend(TERM * len(letters))
            rows[state] = ScaledRow(letters, tuple(map(self.states.__getitem__, targets)), *law(actions, texts), weight)
        if unread and self.kind == TRANSDUCER:
            raise UnsuitedError
        return rows

    def law(self, actions: Sequence[str], texts: Sequence[str]) -> tuple[Sequence[str], Scaled]:
        """A row's weights, written and as integers. In a transducer, they are a distribution for each action."""
        if not FRACTIONS.fullmatch(",".join(texts) + ","):  # `int` refuses a comma within one of them
            raise UnsuitedError
        spend(len(texts) * cost(0, longer=(longest := 4 * max(map(len, texts)))))
        written_tops, _, written_bottoms = zip(*map(str.partition, texts, itertools.repeat("/")), strict=True)
        bottoms = {text: int(text or "1") for text in set(written_bottoms)}
        times, common = multipliers(bottoms.values())
        spend(len(texts) * (common.bit_length() + product_cost(longest, common.bit_length())))
        factors = map({text: times[bottom] for text, bottom in bottoms.items()}.__getitem__, written_bottoms)
        tops = list(map(operator.mul, map(int, written_tops), factors))
        if self.kind == TRANSDUCER:
            sums = dict.fromkeys(self.actions, 0)
            for action, top in zip(actions, tops, strict=True):
                sums[action] += top
            if min(tops) < 0 or set(sums.values()) != {common}:
                raise UnsuitedError
        return texts, scaled(tops, common)

    def letter(self, action: Any, value: Any) -> Letter:
        if (key := (action, tuple(value) if type(value) is list else value)) not in self.letters:
            self.letters[key] = super().letter(action, value)
        return self.letters[key]

    def value(self, word: Iterable[Letter]) -> Number:
        @functools.cache
        def row(state: int, action: str, shown: Any) -> Scaled:
            spend(5 * len(edges := self.rows[state].items()))
            taken = [(t, p) for ((a, y), t), p in edges if a == action and shown in (y, None)]
            if len(taken) == 1 and hasattr(p := taken[0][1], "denominator"):
                return stored(scaled({taken[0][0]: p.numerator}, p.denominator))
            return stored(added_up(in_integers(p for _, p in taken), [Scaled({t: 1}) for t, _ in taken]))

        word = list(word)
        with contextlib.suppress(UnsuitedError):
            starts, bottom, bits = in_integers(self.start.values())
            tops = dict(zip(self.start, starts, strict=True))
            for letter in word:
                rows = [row(state, *letter) for state, top in tops.items() if top]
                if list(tops.values()) == [1]:  # one sure state, as along a corridor
                    spend(len(rows[0].tops))
                    tops, further, bits = rows[0]
                else:
                    tops, further, bits = added_up(Scaled(list(filter(None, tops.values())), 1, bits), rows)
                spend(TERM + ((bottom.bit_length() + 128) * (further.bit_length() + 128) >> 15))
                bottom *= further
                if bottom.bit_length() < 2048:  # while that is cheap, so that a sure word's numbers stay short
                    spend(cost(bottom, longer=bits) * len(tops))
                    common = math.gcd(bottom, *tops.values())
                    tops, bottom = {state: top // common for state, top in tops.items()}, bottom // common
            spend(cost(bottom, longer=bottom.bit_length()))
            return Fraction(total(top * self.final.get(state, 0) for state, top in tops.items()), bottom)
        return super().value(word)


LAYERS.update(dict.fromkeys(MACHINE, RationalModel), integers=not_yet_shown)
