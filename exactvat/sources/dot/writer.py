"""Writing DOT."""

from __future__ import annotations

from exactvat.model.transducer import Transducer
from exactvat.sources.common.aliases import aliases_of, legend
from exactvat.sources.common.narrowing import with_one_start
from exactvat.sources.common.writing import ROUNDED, Written, decimal_of, discount_note, need_numbers, shape_notes


def write(original: Transducer) -> Written:
    """A Mealy machine if every probability is 1, or else a stochastic one: "mealy" or "smm" to AALpy."""
    need_numbers(original, "DOT")
    model = with_one_start(original)
    states, actions, outputs = (
        aliases_of(names, x) for names, x in zip((model.states, model.actions, model.outputs), "say", strict=True)
    )
    rows = list(model._weighted_rows())
    certain, rounded = all(p == 1 for *_, p in rows), False
    lines = [legend(model, "//", states=states, actions=actions, outputs=outputs), "digraph model {\n"]
    lines += [f'{state} [label="{state}"];\n' for state in states.values()]
    for state, action, output, target, p in rows:
        decimal, exact = decimal_of(p)
        rounded |= not exact
        label = f"{actions[action]}/{outputs[output]}" + f":{decimal}" * (not certain)
        lines.append(f'{states[state]} -> {states[target]} [label="{label}"' + f', exact="{p}"' * (not exact) + "];\n")
    lines += [
        '__start0 [label="", shape=none];\n',
        f'__start0 -> {states[next(iter(model.initial))]} [label=""];\n}}\n',
    ]
    notes = [f"{ROUNDED} The attribute exact gives exactvat the fractions, but other tools ignore it."] * rounded
    return lines, notes + shape_notes(original, model, states, actions, outputs) + discount_note(model)
