"""Writing `.pomdp`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from exactvat.exact.numbers.expressions import parse_decimal
from exactvat.exact.numbers.rounding import Literal, exact_row
from exactvat.exact.numbers.weights import ONE
from exactvat.model.building.python_numbers import to_rational
from exactvat.model.transducer import Transducer
from exactvat.sources.common.aliases import aliases_of, legend
from exactvat.sources.common.narrowing import Factored
from exactvat.sources.common.writing import ROUNDED, Written, decimal_of, need_numbers, shape_notes


def write(original: Transducer) -> Written:
    need_numbers(original, ".pomdp")
    form, notes = Factored.of(original), set[str]()
    model = form.model
    states, actions, seen = (
        aliases_of(names, x) for names, x in zip((model.states, model.actions, model.observations), "sao", strict=True)
    )

    def numbers(row: Iterable[Any], sums_to_one: bool = True) -> list[str]:
        """Decimals if they, or the rounding rule, give the row back; or else fractions."""
        texts, exact = zip(*map(decimal_of, values := list(row)), strict=True)
        if all(exact):
            return list(texts)
        literals = [Literal(*parse_decimal(text) or (ONE,)) for text in texts]
        if sums_to_one and exact_row(literals) == values:
            notes.add(f"{ROUNDED} The rounding rule gives exactvat the fractions back, but other tools do not.")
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
    return lines, sorted(notes) + shape_notes(original, model, states, actions, seen)
