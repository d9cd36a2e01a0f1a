"""The pieces of a report that a person takes in at a glance."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR
from fractions import Fraction

from exactvat.errors import abridged
from exactvat.exact.numbers.rounding import approximately
from exactvat.exact.numbers.weights import Number
from exactvat.model.building.python_numbers import to_rational
from exactvat.model.names import Pattern
from exactvat.wording import by_caller, in_full, is_for_a_report, printable

MOST_STEPS_SHOWN = 40


def report(claim: str, qualifiers: Iterable[str], body: Iterable[str], notes: Iterable[str] = ()) -> str:
    """The first line is the verdict and all that qualifies it."""
    lines = [", ".join([claim, *qualifiers]) + ".", *body]
    if notes := [f"Note: {note}" for note in notes]:
        lines += ["", *notes]
    return "\n".join(map(printable, lines))


def inline(pattern: Pattern, width: int = 200) -> str:
    """A short word on one line, in the form in which the shell takes a history."""
    steps = (action if output is None else f"{action}:{output}" for action, output in pattern)
    return abridged(" ".join(steps), width) or "(no steps)"


def steps(word: Pattern) -> Iterator[str]:
    rows: list[Sequence[str]] = []
    done = 0
    for (action, output), run in itertools.groupby(word):
        length = sum(1 for _ in run)
        numbers = [f"{done + 1}-{done + length}"] if length > 4 else [str(done + i + 1) for i in range(length)]
        rows += [(number, action, "(any)" if output is None else str(output)) for number in numbers]
        done += length
    return table([("step", "action", "output"), *shortened(rows)])


def the_rest() -> str:
    """Where to find what a shortened list leaves out."""
    return by_caller(python="(the attributes hold them all)", shell="(--json gives them all)", suite="(shortened)")


def shortened(rows: Sequence[Sequence[str]]) -> Sequence[Sequence[str]]:
    """The first and last rows of a long table of three columns."""
    if len(rows) <= MOST_STEPS_SHOWN:
        return rows
    return [*rows[: MOST_STEPS_SHOWN // 2], ("...", "", the_rest()), *rows[-MOST_STEPS_SHOWN // 2 :]]


def probabilities(entries: Iterable[tuple[str, Number]]) -> Iterator[str]:
    return table([(label, *_forms(value)) for label, value in entries])


def distribution(law: Mapping[str, Number], most: int = 6) -> str:
    """The likeliest states, on one line."""
    numeric = all(isinstance(p, Fraction) for p in law.values())
    entries = sorted(law.items(), key=lambda entry: -entry[1]) if numeric else list(law.items())
    return ", ".join([f"{state}: {brief(p)}" for state, p in entries[:most]] + ["..."] * (len(entries) > most))


def brief(number: Number) -> str:
    exact, decimal = exact_and_decimal(number)
    is_short = len(exact) < 12 and not is_for_a_report()
    return exact if is_short or not decimal else decimal.replace(" ", "").lstrip("=")


def outwards(lower: Number, upper: Number) -> tuple[str, str]:
    """Decimals that are still bounds."""
    return approximately(to_rational(lower), 6, ROUND_FLOOR), approximately(to_rational(upper), 6, ROUND_CEILING)


def both_forms(number: Number) -> str:
    return " ".join(_forms(number)).rstrip()


def _forms(number: Number) -> tuple[str, str]:
    """The reader of an audit's report wants the decimal first."""
    exact, decimal = exact_and_decimal(number)
    if not decimal or not is_for_a_report():
        return exact, decimal
    return decimal.replace(" ", "").lstrip("="), f"({exact})"


def exact_and_decimal(number: Number) -> tuple[str, str]:
    if not isinstance(number, Fraction) or number.denominator == 1:
        return abridged(in_full(number), 100), ""
    decimal = approximately(value := to_rational(number))
    return abridged(str(value), 100), f"{'=' if Fraction(decimal) == number else '~'} {decimal}"


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield ("  " + "  ".join(map(str.ljust, row, widths))).rstrip()
