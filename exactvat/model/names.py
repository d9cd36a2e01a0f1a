"""Names of states, actions and outputs. A name is any text; an output may also carry a reward."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, TypeAlias, TypeVar

from flint import fmpq

from exactvat.errors import InputError, located, quoted
from exactvat.exact.numbers.rounding import approximately
from exactvat.exact.numbers.weights import Number, to_fraction
from exactvat.model.building.python_numbers import to_constant, to_rational
from exactvat.model.values import Value, distinct_names, name_of, value_of
from exactvat.wording import listed

NOTHING = "⊥"
"""The output of a step in which nothing can happen."""
NO_ACTION = "-"
"""The one action of a process without an agent."""
RESET = "(reset)"
"""The state whose step shows what a source shows before the first action."""

Name = TypeVar("Name", bound=Hashable)


@dataclass(frozen=True, init=False)
class Rewarded:
    """An output that is an observation together with a reward. Models hold a zero reward as the bare observation.

    >>> print(Rewarded("hear-left", -1))
    hear-left|-1
    """

    observation: str
    reward: Fraction

    def __init__(self, observation: object, reward: Number) -> None:
        value = value_of(observation)
        vars(self).update(observation=value.name, _value=value)
        with located("reward"):
            object.__setattr__(self, "reward", to_fraction(to_constant(reward)))

    def __str__(self) -> str:
        reward = to_rational(self.reward)
        decimal = approximately(reward, 15)
        return f"{self.observation}|{decimal if to_constant(decimal) == reward else reward}"


Output: TypeAlias = str | Rewarded
Word: TypeAlias = tuple[tuple[str, Output], ...]
"""Pairs of action and output, earliest first."""
Pattern: TypeAlias = tuple[tuple[str, Output | None], ...]
"""A word in which an output of None means any."""


def to_output(value: object) -> Output:
    if isinstance(value, Rewarded):
        return value if value.reward else value.observation
    return name_of(value)


class Shown(NamedTuple):
    """An output before it has a name in a model: which name it gets depends on the model's other outputs."""

    observation: Value
    reward: Fraction | int = 0


def shown(output: object, masked: Callable[[str], str] | None = None) -> Shown:
    if type(output) is Rewarded:
        return Shown(value_of(vars(output)["_value"], masked), output.reward)
    return output if type(output) is Shown else Shown(value_of(output, masked))


def labelled(output: Output) -> Shown:
    """An output that is only a name, as in a file. It matches a value of any type that has this name."""
    observation, reward = parts_of(output)
    return Shown(Value(observation, "", observation), reward)


def output_names(outputs: Sequence[Shown]) -> tuple[list[Output], dict[str, Value]]:
    """A name for each, and the value that each observation's name stands for."""
    names = distinct_names(output.observation for output in outputs)
    return [with_reward(names[seen], reward) for seen, reward in outputs], {name: x for x, name in names.items()}


def with_reward(observation: str, reward: Fraction | fmpq | int) -> Output:
    return Rewarded(observation, reward) if reward else observation


def parts_of(output: Output) -> tuple[str, Fraction]:
    return (output, Fraction(0)) if isinstance(output, str) else (output.observation, output.reward)


def numbered(names: Sequence[Name], kind: str) -> dict[Name, int]:
    numbers = dict(zip(names, range(len(names)), strict=True))
    if len(numbers) < len(names):
        repeated = Counter(names).most_common(1)[0][0]
        raise InputError(f"two {kind}s are named {quoted(str(repeated))}")
    if not names:
        raise InputError(f"a model needs at least one {kind}")
    return numbers


def number_of(name: Name, numbers: Mapping[Name, int], kind: str) -> int:
    if name not in numbers:
        raise unknown_name(kind, name, numbers)
    return numbers[name]


def unknown_name(kind: str, name: object, known: Iterable[object]) -> InputError:
    import difflib
    import itertools

    text, candidates = str(name), [str(candidate) for candidate in itertools.islice(known, 2000)]
    ended = [x for x in candidates if x.startswith(f"{text} (")]  # such as "15 (terminated)"
    close = ended[:1] or difflib.get_close_matches(text[:200], candidates, n=1)
    if close == [text]:
        hint = "; a reward is given apart from its observation, not after a bar"
    elif close:
        hint = f"; did you mean {quoted(close[0])}?"
    else:
        hint = f"; expected one of {listed(candidates)}" if candidates else ""
    return InputError(f"unknown {kind} {quoted(text)}{hint}")
