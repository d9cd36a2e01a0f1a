"""Histories as people type them: ACTION:OUTPUT for each step, or ACTION alone if the output was not recorded."""

from __future__ import annotations

from collections.abc import Sequence

from exactvat.errors import InputError, located, quoted
from exactvat.model.base import Model
from exactvat.model.document import parse_json, read_output
from exactvat.model.names import Output, Pattern, parts_of, unknown_name
from exactvat.model.phrases import listed


def parse_history(model: Model, arguments: Sequence[str]) -> Pattern:
    """Steps may be separate arguments, or be joined by spaces or commas, or be a witness's JSON."""
    with located("--history"):
        return tuple(step for argument in arguments for step in _steps(model, argument))


def _readings(model: Model, text: str) -> list[tuple[str, Output | None]]:
    """Names may contain colons, so the model's own names decide where a step is cut."""
    readings: list[tuple[str, Output | None]] = [(text, None)] if text in model.actions else []
    cuts = ((action, text[len(action) + 1 :]) for action in model.actions if text.startswith(f"{action}:"))
    return readings + [(action, output) for action, rest in cuts for output in model.outputs if str(output) == rest]


def _steps(model: Model, text: str) -> list[tuple[str, Output | None]]:
    if len(readings := _readings(model, text)) > 1:
        raise InputError(f'{quoted(text)} can be read in two ways; give the steps as JSON: [["action", "output"]]')
    if readings or not text.strip():
        return readings
    if text.startswith("["):
        steps = parse_json(text.encode(errors="surrogateescape"))
        if not all(isinstance(step, list) and len(step) == 2 for step in steps):
            raise InputError(f'expected [["action", "output"], ...], found {quoted(text)}')
        return list(model.checked_steps((a, None if y is None else read_output(y)) for a, y in steps))
    if text.split() != [text]:
        return [step for word in text.split() for step in _steps(model, word)]
    # Outputs such as "1,0" have commas too, so take the shortest run of pieces that is a step.
    pieces, steps, begin = text.strip(",").split(","), [], 0
    for end in range(1, len(pieces) + 1):
        if _readings(model, step := ",".join(pieces[begin:end])):
            steps, begin = steps + _steps(model, step), end
    if begin == len(pieces):
        return steps
    action, _, output = ",".join(pieces[begin:]).partition(":")
    if action not in model.actions:
        raise unknown_name("action", action, model.actions)
    possible = [y for a, y in model.word(range(model.graph.letters)) if a == action]
    if rewarded := [str(y) for y in possible if parts_of(y)[0] == output]:
        raise InputError(f"{quoted(output)} comes with a reward: give {listed(rewarded)}, or use --ignore-rewards")
    raise unknown_name("output", output, possible)
