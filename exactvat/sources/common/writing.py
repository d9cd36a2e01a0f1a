"""What the writers share. Each gives its content, and notes on whatever the format could not hold as it was."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, TypeAlias

from flint import fmpq, fmpz

from exactvat.errors import InputError
from exactvat.exact.numbers.rounding import MOST_PLACES
from exactvat.model.transducer import Transducer
from exactvat.wording import listed, model_option

Written: TypeAlias = tuple[Iterable[str], list[str]]
"""Lines, and notes."""

ROUNDED = f"Some probabilities are rounded to {MOST_PLACES} decimal places."


def need_numbers(model: Transducer, format: str) -> None:
    if not model._graph.rational:
        raise InputError(
            f"{format} cannot hold the parameters {listed(model.parameters)}; fix them with {model_option('set')}"
        )


def decimal_of(value: fmpq) -> tuple[str, bool]:
    """The decimal, and whether it is exact. If not it is cut off, so that a row does not sum to 1 by luck."""
    return _decimal(int(value.p), int(value.q))


@functools.lru_cache(4096)  # models repeat few weights, and integers hash far faster than `fmpq`
def _decimal(numerator: int, denominator: int) -> tuple[str, bool]:
    places = denominator.bit_length()
    exact = 10**places % denominator == 0
    digits = fmpz(numerator * 10 ** (places := places if exact else MOST_PLACES) // denominator)
    text = format(Decimal(f"{digits}e-{places}"), "f")
    return text.rstrip("0").removesuffix(".") if exact else text, exact


def shape_notes(model: Transducer, written: Transducer, *aliases: dict[Any, str]) -> list[str]:
    return alias_note(*aliases) + states_note(len(model.states), len(written.states)) * (written.states != model.states)


def alias_note(*aliases: dict[Any, str]) -> list[str]:
    note = "Some names are written as plain aliases. A comment in the file gives exactvat the real ones."
    return [note] * any(name != alias for names in aliases for name, alias in names.items())


def states_note(own: int, written: int) -> list[str]:
    return [f"The format needs other states: {written:,} for {own:,}. It is equivalent."]


def discount_note(model: Transducer) -> list[str]:
    return ["The format has no discount, so it is left out."] * (model.discount is not None)
