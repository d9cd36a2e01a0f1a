"""Values in the states of a model that Storm built, where Storm does not report them or reports them wrongly."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

from exactvat.errors import InputError, quoted
from exactvat.formats.storm_floats import Valuation, value_of
from exactvat.model.phrases import listed

_OBSERVABLE = re.compile(r'\bobservable\s*"([^"]*)"\s*=([^;]*);')
_REWARDS = re.compile(r'\brewards\b\s*(?:"([^"]*)")?(.*?)\bendrewards\b', re.DOTALL)


def instantiated(stormpy: Any, program: Any, fixed: dict[str, str]) -> Any:
    definitions = ",".join(f"{name}={x}" for name, x in fixed.items())
    return stormpy.instantiate_constants(program, definitions)[0] if fixed else program


def valuations(built: Any) -> list[Valuation]:
    """Without the location of a JANI automaton that has only one."""
    known, columns = built.state_valuations, {}
    for variable in known.get_all_variables():
        column = known.get_values_states(variable)
        if not variable.name.startswith("_loc_") or len(set(column)) > 1:
            columns[variable.name] = column
    return [{name: column[state] for name, column in columns.items()} for state in range(built.nr_states)]


def written(valuation: Valuation, hidden: Sequence[str] = ()) -> str:
    return " ".join(f"{name}={str(x).lower()}" for name, x in sorted(valuation.items()) if name not in hidden)


class PrismText:
    """A PRISM program whose expressions are evaluated here."""

    def __init__(self, stormpy: Any, source: Path, fixed: dict[str, str]) -> None:
        self.stormpy, self.scratch, self.fixed = stormpy, source.with_name("with labels"), fixed
        self.text = re.sub("//.*", "", source.read_text(encoding="utf-8"))

    def observations(self, states: list[Valuation]) -> list[str]:
        """What each state shows. Storm reports wrong values for all but one `observable` line."""
        defined = dict(_OBSERVABLE.findall(self.text))
        blocks = re.findall(r"\bobservables\b(.*?)\bendobservables\b", self.text, re.DOTALL)
        variables = re.findall(r"\w+", " ".join(blocks))
        if clashes := [name for name in variables if defined.get(name, name).strip() != name]:
            raise InputError(f"two observables have the name {quoted(clashes[0])}")
        shown = [{name: state[name] for name in variables} for state in states]
        for name, expression in zip(defined, self._parsed(list(defined.values())), strict=True):
            for observation, x in zip(
                shown, _evaluated(f"the observable {quoted(name)}", expression, states), strict=True
            ):
                observation[name] = x
        return list(map(written, shown))

    def rewarded(self, states: list[Valuation], rewards: list[str]) -> list[Valuation]:
        """Those that meet the guard of a state reward."""
        items = [x.strip() for name, block in _REWARDS.findall(self.text) if name in rewards for x in block.split(";")]
        guards = [_guard(item) for item in items if item and not item.startswith("[")]
        met = [_evaluated("a reward's guard", guard, states) for guard in self._parsed(guards)]
        return [state for state, *holds in zip(states, *met, strict=True) if any(holds)]

    def _parsed(self, texts: list[str]) -> list[Any]:
        """stormpy hands out the expressions of labels alone."""
        labels = (f'\nlabel "exactvat__{i}" = ({x}) = ({x});' for i, x in enumerate(texts))
        self.scratch.write_text(self.text + "".join(labels), encoding="utf-8")
        program = self.stormpy.parse_prism_program(str(self.scratch), prism_compatibility=True, simplify=False)
        program = instantiated(self.stormpy, program.substitute_formulas(), self.fixed).substitute_constants()
        return [program.get_label_expression(f"exactvat__{i}").get_operand(0) for i in range(len(texts))]


def _guard(item: str) -> str:
    """Up to the first colon that belongs to no question mark."""
    heads = (item[: colon.start()] for colon in re.finditer(":", item))
    return next(head for head in heads if head.count("?") == head.count(":"))


def _evaluated(title: str, expression: Any, states: list[Valuation]) -> Iterator[bool | Fraction]:
    names = [variable.name for variable in expression.get_variables()]
    if unknown := set(names) - states[0].keys():
        raise InputError(f"{title} has a parameter; give {listed(sorted(unknown))} with --set")

    @functools.cache
    def at(*point: Any) -> Any:
        return value_of(expression, dict(zip(names, point, strict=True)), Fraction)

    return (at(*map(state.get, names)) for state in states)
