"""The native file format, `exactvat.transducer/1`, as JSON values."""

from __future__ import annotations

import json
import operator
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from exactvat.errors import InputError, located, quoted
from exactvat.exact.arrays import Ints, indices
from exactvat.exact.graph import Masses
from exactvat.exact.table import WeightTable
from exactvat.exact.weights import parameters_of, to_fraction
from exactvat.model.conditions import parse_conditions
from exactvat.model.names import Output, numbered, unknown_name, with_reward
from exactvat.model.parts import Columns, Parts, looked_up
from exactvat.model.transducer import Transducer
from exactvat.model.values import to_constant, to_probability, to_rational

FORMAT = "exactvat.transducer/1"
_REQUIRED = ("format", "states", "actions", "outputs", "initial", "transitions")
_OPTIONAL = ("name", "parameters", "assume", "discount")
_ROW = "[state, action, output, next state, probability]"


def written_output(output: Output) -> str | list[str]:
    return output if isinstance(output, str) else [output.observation, str(to_rational(output.reward))]


def to_document(model: Transducer) -> dict[str, Any]:
    """The model as the JSON object that its file holds."""
    weights, outputs = [str(weight) for weight in model.graph.table.values], list(map(written_output, model.outputs))
    optional = {
        "name": model.name,
        "parameters": list(model.parameters),
        "assume": [str(condition) for condition in model.assume],
        "discount": None if model.discount is None else str(to_rational(model.discount)),
    }
    return {
        "format": FORMAT,
        **{key: value for key, value in optional.items() if value},
        "states": list(model.states),
        "actions": list(model.actions),
        "outputs": outputs,
        "initial": {model.states[state]: str(mass) for state, mass in model.graph.start_vector().items()},
        "transitions": list(map(list, model.rows(outputs, weights))),
    }


def from_document(document: Any) -> Transducer:
    """The model that a JSON object in the native format describes. Nothing is repaired."""
    return Transducer.from_parts(parts_of_document(document))


def parse_json(data: bytes) -> Any:
    """Numbers stay text, so that no float ever holds one."""
    try:
        return json.loads(data, parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        rest = error.doc[error.pos :]
        cut_short = not rest.strip() or error.msg.startswith("Unterminated")
        found = "the file ends too early" if cut_short else f"found {quoted(rest[:20])}"
        problem = error.msg.removesuffix(" at").removesuffix(" starting").lower()
        raise InputError(f"line {error.lineno}, column {error.colno}: not JSON ({problem}): {found}") from None
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start}: {error.object[error.start : error.end]!r} is not UTF-8") from None
    except RecursionError:
        raise InputError("brackets are nested too deeply") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(result := dict(pairs)) < len(pairs):
        raise InputError(f"the key {quoted(Counter(key for key, _ in pairs).most_common(1)[0][0])} appears twice")
    return result


def parts_of_document(document: Any) -> Parts:
    _check_keys(document)
    states, actions = _items(document, "states", _text), _items(document, "actions", _text)
    outputs, parameters = _items(document, "outputs", _output), _items(document, "parameters", _text)
    assume = [c for chain in _items(document, "assume", lambda text: parse_conditions(_text(text))) for c in chain]
    state_numbers, table = numbered(states, "state"), WeightTable()

    def weight(text: object) -> int:
        value = to_probability(_text(text))
        for name in sorted(parameters_of([value]).difference(parameters)):
            raise InputError(f'{quoted(text)} is not a number, and {quoted(name)} is not listed under "parameters"')
        return table.number(value)

    rows = document["transitions"]
    if not isinstance(rows, list) or not set(map(type, rows)) <= {list, tuple} or not set(map(len, rows)) <= {5}:
        _items(document, "transitions", _row)
    output_numbers = numbered(outputs, "output")

    def output_number(value: object) -> int:
        if (output := _output(value)) not in output_numbers:
            raise unknown_name("output", output, outputs)
        return output_numbers[output]

    def column(i: int) -> list[Any]:
        values = list(map(operator.itemgetter(i), rows))
        if set(map(type, values)) != {str}:
            values = _each(values, "transitions", _hashable_output if i == 2 else _text)
        return values

    place = "transitions[{}]"
    columns = Columns(
        looked_up(column(0), state_numbers, "state", place),
        looked_up(column(1), numbered(actions, "action"), "action", place),
        _converted(column(2), output_number),
        looked_up(column(3), state_numbers, "state", place),
        _converted(column(4), weight),
    )
    with located("initial"):
        if not isinstance(initial := document["initial"], dict):
            raise InputError(f'expected an object such as {{"{states[0][:20]}": "1"}}, found {quoted(initial)}')
        masses = [weight(text) for text in initial.values()]
    start = Masses(looked_up(list(initial), state_numbers, "state", "initial"), indices(masses))
    with located("name"):
        name = None if document.get("name") is None else _text(document["name"])
    with located("discount"):
        discount = None if document.get("discount") is None else to_fraction(to_constant(_text(document["discount"])))
    return Parts(states, actions, outputs, columns, start, table, name, parameters, assume, discount)


def _check_keys(document: Any) -> None:
    if not isinstance(document, dict):
        raise InputError(f"expected a JSON object, found {quoted(document)}")
    if document.get("format", FORMAT) != FORMAT:
        raise InputError(f"format: unknown format {quoted(document['format'])}; this release reads {FORMAT!r}")
    for key in document:
        if key not in _REQUIRED + _OPTIONAL:
            raise unknown_name("key", key, _REQUIRED + _OPTIONAL)
    for key in _REQUIRED:
        if key not in document:
            raise InputError(f'the key "{key}" is missing' + (f'; it should be "{FORMAT}"' if key == "format" else ""))


def _items(document: dict[str, Any], key: str, convert: Callable[[Any], Any]) -> list[Any]:
    if not isinstance(values := document.get(key, []), list):
        raise InputError(f"{key}: expected a list, found {quoted(values)}")
    return _each(values, key, convert)


def _each(values: Sequence[Any], key: str, convert: Callable[[Any], Any]) -> list[Any]:
    results: list[Any] = []
    try:
        for value in values:
            results.append(convert(value))
    except InputError as error:
        raise InputError(f"{key}[{len(results)}]: {error}") from None
    return results


def _converted(values: list[Any], number: Callable[[Any], int]) -> Ints:
    """Convert each distinct value of a column once."""
    numbers = dict.fromkeys(values, 0)
    for value in numbers:
        try:
            numbers[value] = number(value)
        except InputError as error:
            raise InputError(f"transitions[{values.index(value)}]: {error}") from None
    return looked_up(values, numbers, "value", "transitions")


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    if type(value) in (int, float):  # from a document that was not read by `parse_json`
        return str(value)
    raise InputError(f"expected text, found {quoted(value)}")


def _row(value: object) -> None:
    if not isinstance(value, list | tuple) or len(value) != 5:
        raise InputError(f"expected {_ROW}, found {quoted(value)}")


def _hashable_output(value: object) -> str | tuple[str, str]:
    if not isinstance(value, list | tuple):
        return _text(value)
    if len(value) != 2:
        raise InputError(f"expected a name or [observation, reward], found {quoted(value)}")
    return _text(value[0]), _text(value[1])


def _output(value: object) -> Output:
    output = _hashable_output(value)
    return output if isinstance(output, str) else with_reward(output[0], to_constant(output[1]))
