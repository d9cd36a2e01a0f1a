"""Writing DRN."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from flint import fmpq

from exactvat.errors import InputError
from exactvat.exact.numbers.weights import Weight, denominator, numerator
from exactvat.model.building.python_numbers import to_rational
from exactvat.model.names import parts_of
from exactvat.model.transducer import Transducer
from exactvat.sources.common.aliases import aliases_of, legend
from exactvat.sources.common.narrowing import entered_by_output, with_one_start
from exactvat.sources.common.writing import Written, discount_note, shape_notes
from exactvat.wording import listed


def write(original: Transducer) -> Written:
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
    return lines, notes + shape_notes(original, model, actions) + discount_note(model)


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
