"""Writing DOT, DRN and `.pomdp`. Each gives its text, and notes on whatever the format could not hold as it was."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, TypeAlias

from flint import fmpq

from exactvat.errors import InputError
from exactvat.exact.numbers.expressions import parse_decimal
from exactvat.exact.numbers.rounding import MOST_PLACES, Literal, exact_row
from exactvat.exact.numbers.weights import ONE, Weight, denominator, numerator
from exactvat.model.building.python_numbers import to_rational
from exactvat.model.names import parts_of
from exactvat.model.transducer import Transducer
from exactvat.sources.common.aliases import aliases_of, legend
from exactvat.sources.common.narrowing import Factored, entered_by_output, with_one_start
from exactvat.wording import listed, model_option

Written: TypeAlias = tuple[list[str], list[str]]
"""Lines, and notes."""

_ROUNDED = f"Some probabilities are rounded to {MOST_PLACES} decimal places."


def _need_numbers(model: Transducer, format: str) -> None:
    if not model._graph.rational:
        raise InputError(
            f"{format} cannot hold the parameters {listed(model.parameters)}; fix them with {model_option('set')}"
        )


def _decimal(value: fmpq) -> tuple[str, bool]:
    """The decimal, and whether it is exact. If not it is cut off, so that a row does not sum to 1 by luck."""
    places = max(int(value.q).bit_length(), 1)
    exact = 10**places % int(value.q) == 0
    digits = (value * 10 ** (places := places if exact else MOST_PLACES)).floor()
    text = format(Decimal(f"{digits}e-{places}"), "f")
    return text.rstrip("0").removesuffix(".") if exact else text, exact


def _notes(model: Transducer, written: Transducer, *aliases: dict[Any, str]) -> list[str]:
    notes = []
    if any(name != alias for names in aliases for name, alias in names.items()):
        notes.append("Some names are written as plain aliases. A comment in the file gives exactvat the real ones.")
    if written.states != model.states:
        notes.append(
            f"The format needs other states: {len(written.states):,} for {len(model.states):,}. It is equivalent."
        )
    return notes


def _discount_note(model: Transducer) -> list[str]:
    return ["The format has no discount, so it is left out."] * (model.discount is not None)


def dot(original: Transducer) -> Written:
    """A Mealy machine if every probability is 1, or else a stochastic one: "mealy" or "smm" to AALpy."""
    _need_numbers(original, "DOT")
    model = with_one_start(original)
    states, actions, outputs = (
        aliases_of(names, x) for names, x in zip((model.states, model.actions, model.outputs), "say", strict=True)
    )
    rows = list(model._weighted_rows())
    certain = all(p == 1 for *_, p in rows)
    lines = [legend(model, "//", states=states, actions=actions, outputs=outputs), "digraph model {\n"]
    lines += [f'{state} [label="{state}"];\n' for state in states.values()]
    for state, action, output, target, p in rows:
        decimal, exact = _decimal(p)
        label = f"{actions[action]}/{outputs[output]}" + f":{decimal}" * (not certain)
        lines.append(f'{states[state]} -> {states[target]} [label="{label}"' + f', exact="{p}"' * (not exact) + "];\n")
    lines += [
        '__start0 [label="", shape=none];\n',
        f'__start0 -> {states[next(iter(model.initial))]} [label=""];\n}}\n',
    ]
    rounded = any(not _decimal(p)[1] for p in {row[4] for row in rows})
    notes = [f"{_ROUNDED} The attribute exact gives exactvat the fractions, but other tools ignore it."] * rounded
    return lines, notes + _notes(original, model, states, actions, outputs) + _discount_note(model)


def drn(original: Transducer) -> Written:
    """A POMDP. Its states show one observation each, and its rewards belong to choices."""
    if not all(name.isascii() for name in original.parameters):
        raise InputError(f"DRN cannot spell the parameters {listed(original.parameters)}")
    single = with_one_start(original)
    by_choice = len({(*row[:2], parts_of(row[2])[1]) for row in single._weighted_rows()}) == len(single.states) * len(
        single.actions
    )
    model, entered = entered_by_output(single, lambda output: parts_of(output)[0] if by_choice else output)
    actions, shown = aliases_of(model.actions, "a"), {x: str(i) for i, x in enumerate(dict.fromkeys(entered))}
    number = {state: i for i, state in enumerate(model.states)}
    rows: defaultdict[tuple[str, str], list[Any]] = defaultdict(list)
    for state, action, output, target, p in model._weighted_rows():
        rows[state, action].append((number[target], p, to_rational(parts_of(output)[1]) if by_choice else 0))
    paid = any(branches[0][2] for branches in rows.values())
    names = {"actions": actions, "outputs": {x: i for x, i in shown.items() if x is not None}}
    lines = [
        legend(model, "//", True, states={state: str(i) for state, i in number.items()}, **names),
        f"@type: POMDP\n@value_type: {'parametric' if model.parameters else 'rational'}\n",
        f"@parameters\n{' '.join(model.parameters)}\n@reward_models\n{'reward' * paid}\n",
        f"@nr_states\n{len(number)}\n@nr_choices\n{len(rows)}\n@model\n",
    ]
    for state, seen in zip(model.states, entered, strict=True):
        lines.append(f"state {number[state]} {{{shown[seen]}}}{' [0]' * paid}{' init' * (seen is None)}\n")
        for action in model.actions:
            lines.append(f"\taction {actions[action]}{f' [{rows[state, action][0][2]}]' * paid}\n")
            lines += [
                f"\t\t{target} : {_for_storm(p)}\n" for target, p, _ in sorted(rows[state, action], key=lambda x: x[0])
            ]
    notes = ["Observations are written as numbers. A comment in the file gives exactvat their names."]
    notes += ["Rewards vary within a choice, so other tools see them as part of the observation."] * (not by_choice)
    notes += ["The assumptions are only in that comment."] * bool(model.assume)
    return lines, notes + _notes(original, model, actions) + _discount_note(model)


def _for_storm(weight: Weight) -> str:
    """Without powers or leading minus signs, in the way that Storm writes them itself."""
    if isinstance(weight, fmpq):
        return str(weight)

    def polynomial(part: Any) -> str:
        terms = [((), part)] if isinstance(part, fmpq) else part.numerator.terms()
        factors = (
            [f"({c})", *(x for x, k in zip(weight.names, powers, strict=False) for _ in range(k))]
            for powers, c in terms
        )
        return "+".join(map("*".join, factors))

    return f"({polynomial(numerator(weight))})/({polynomial(denominator(weight))})"


def pomdp(original: Transducer) -> Written:
    _need_numbers(original, ".pomdp")
    form, notes = Factored.of(original), set[str]()
    model = form.model
    states, actions, seen = (
        aliases_of(names, x) for names, x in zip((model.states, model.actions, model.observations), "sao", strict=True)
    )

    def numbers(row: Iterable[Any], sums_to_one: bool = True) -> list[str]:
        """Decimals if they, or the rounding rule, give the row back; or else fractions."""
        texts, exact = zip(*map(_decimal, values := list(row)), strict=True)
        literals = [Literal(*parse_decimal(text) or (ONE,)) for text in texts]
        if all(exact):
            return list(texts)
        if sums_to_one and exact_row(literals) == values:
            notes.add(f"{_ROUNDED} The rounding rule gives exactvat the fractions back, but other tools do not.")
            return list(texts)
        notes.add("Some numbers are fractions, which keep the model exact but which other .pomdp readers refuse.")
        return list(map(str, values))

    start, discount = model._graph.start_vector(), ONE if model.discount is None else to_rational(model.discount)
    lines = [
        legend(model, "#", states=states, actions=actions, outputs=seen),
        f"discount: {numbers([discount], False)[0]}\nvalues: reward\n",
        *(
            f"{key}: {' '.join(names.values())}\n"
            for key, names in (("states", states), ("actions", actions), ("observations", seen))
        ),
        f"start: {' '.join(numbers(start.get(i, 0 * ONE) for i in range(len(states))))}\n",
    ]
    for key, laws, names in (("T", form.moves, states), ("O", form.shows, seen)):
        for (action, state), law in laws.items():
            entries = zip(law, numbers(law.values()), strict=True)
            lines += [f"{key}: {actions[action]} : {states[state]} : {names[x]} {p}\n" for x, p in entries]
    for (action, state, target, observation), reward in form.rewards.items():
        place = f"{actions[action]} : {states[state]} : {states[target]} : {seen[observation]}"
        lines += [f"R: {place} {numbers([to_rational(reward)], False)[0]}\n"] * bool(reward)
    return lines, sorted(notes) + _notes(original, model, states, actions, seen)
