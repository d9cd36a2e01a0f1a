"""Storm builds probabilities exactly, but evaluates guards, updates and labels in floats. Here that is refused
wherever floats and exact numbers give different results."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any

from exactvat.errors import InputError, quoted
from exactvat.model.phrases import written_point

Valuation = dict[str, Any]

_OPERATIONS: dict[str, Callable[..., Any]] = {
    "PLUS": operator.add,
    "MINUS": lambda x, y=None: -x if y is None else x - y,
    "TIMES": operator.mul,
    "DIVIDE": operator.truediv,
    "POWER": operator.pow,
    "MODULO": operator.mod,
    "MIN": min,
    "MAX": max,
    "FLOOR": lambda x: type(x)(math.floor(x)),
    "CEIL": lambda x: type(x)(math.ceil(x)),
    "EQUAL": operator.eq,
    "IFF": operator.eq,
    "NOT_EQUAL": operator.ne,
    "XOR": operator.ne,
    "LESS": operator.lt,
    "LESS_OR_EQUAL": operator.le,
    "GREATER": operator.gt,
    "GREATER_OR_EQUAL": operator.ge,
    "NOT": operator.not_,
}


def discrete_expressions(program: Any, is_jani: bool) -> Iterator[Any]:
    """Those that decide which steps there are, where they lead, and what a state shows."""
    if is_jani:
        for edge in (edge for automaton in program.substitute_constants().automata for edge in automaton.edges):
            yield edge.guard
            yield from (x.expression for to in edge.destinations for x in to.assignments)
        return
    program = program.substitute_formulas().substitute_constants()
    yield from (label.expression for label in program.labels)
    for command in (command for module in program.modules for command in module.commands):
        yield command.guard_expression
        yield from (x.expression for update in command.updates for x in update.assignments)


def refuse_rounding(expressions: Iterable[Any], states: list[Valuation]) -> None:
    for expression in expressions:
        if expression.has_rational_type() or not _has_fractions(expression):
            continue
        names = [variable.name for variable in expression.get_variables()]
        if not states[0].keys() >= set(names):
            continue  # Storm allows a parameter only where it is not evaluated
        for point in dict.fromkeys(tuple(map(state.get, names)) for state in states):
            state = dict(zip(names, point, strict=True))
            try:
                differs = value_of(expression, state, Fraction) != value_of(expression, state, float)
            except ZeroDivisionError:
                continue  # an update whose guard keeps it from this state
            if differs:
                raise InputError(
                    f"Storm evaluates {quoted(str(expression), 120)} in floats, which changes its value when "
                    f"{written_point(state) or 'anywhere'}; write it in whole numbers"
                )


def _operands(expression: Any) -> list[Any]:
    return list(map(expression.get_operand, range(expression.arity))) if expression.is_function_application else []


def _has_fractions(expression: Any) -> bool:
    divides = expression.is_function_application and expression.operator.name == "DIVIDE"
    return divides or expression.has_rational_type() or any(map(_has_fractions, _operands(expression)))


def value_of(expression: Any, state: Valuation, number: Callable[[Any], Any]) -> Any:
    if not (operands := _operands(expression)):
        if expression.is_variable():
            known = state[expression.get_identifier()]
            return known if expression.has_boolean_type() else number(known)
        if expression.has_boolean_type():
            return expression.evaluate_as_bool()
        return number(Fraction(str(expression.evaluate_as_rational())))
    name, values = expression.operator.name, (value_of(operand, state, number) for operand in operands)
    if name in ("AND", "OR"):
        return all(values) if name == "AND" else any(values)
    if name == "IMPLIES":
        return not next(values) or next(values)
    if name == "ITE":
        return value_of(operands[1 if next(values) else 2], state, number)
    if name not in _OPERATIONS or isinstance(result := _OPERATIONS[name](*values), float) != (
        number is float and not expression.has_boolean_type()
    ):
        raise InputError(f"{quoted(str(expression), 120)} has no exact value")
    return result
