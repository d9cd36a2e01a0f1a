"""What makes a witness readable: where two values differ, where two programs part ways, and a test that replays it."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from exactvat.errors import abridged
from exactvat.exact.numbers.weights import total
from exactvat.exact.work import Work
from exactvat.model.base import Model
from exactvat.model.names import Output, Word, parts_of
from exactvat.model.transducer import Transducer
from exactvat.model.values import differences
from exactvat.model.world.code import Run
from exactvat.model.world.explorer import UNLIMITED, Explorer
from exactvat.theory.comparison.pair import Pair
from exactvat.theory.comparison.unlisted import shown_by
from exactvat.theory.core import layout

MOST_DIFFERENCES_SHOWN = 5
MOST_LINES_SHOWN = 3


def rival_output(pair: Pair, word: Word) -> tuple[int, Output] | None:
    """The side that gives the word less, and the last output that it favours instead which is most like the word's."""
    if not word or pair.parameters or not all(isinstance(model, Transducer) for model in pair.models):
        return None
    action, output = word[-1]
    ours, theirs = (_next_outputs(model, word[:-1], action) for model in pair.models)
    side = int(ours.get(output, 0) > theirs.get(output, 0))
    less, more = (theirs, ours) if side else (ours, theirs)
    favoured = [y for y in less if less[y] > more.get(y, 0)]
    mine = shown_by(pair.models[1 - side], output)

    def unlikeness(other: Output) -> int:
        found = differences(mine.observation.contents, shown_by(pair.models[side], other).observation.contents)
        return sum(1 for _ in itertools.islice(found, 1_000))

    return (side, min(favoured[:1_000], key=unlikeness)) if favoured else None


def _next_outputs(model: Model, history: Word, action: str) -> dict[Output, Any]:
    images = model._graph.images(model._vector_after(history))
    return {
        y: total(image.values()) for letter, image in images.items() for a, y in [model._letter(letter)] if a == action
    }


def value_differences(pair: Pair, word: Word) -> Iterator[str]:
    """If the last output is more than a scalar: where it differs from what the other model shows instead."""
    if not any(model.provenance.values for model in pair.models) or (rival := rival_output(pair, word)) is None:
        return
    side, other = rival
    values = shown_by(pair.models[1 - side], word[-1][1]), shown_by(pair.models[side], other)
    ours, theirs = (output.observation.contents for output in values)
    found = [x for x in itertools.islice(differences(ours, theirs), MOST_DIFFERENCES_SHOWN + 1) if x[0]]
    if found and parts_of(other)[0] != parts_of(word[-1][1])[0]:
        yield ""
        yield f"{pair.labels[side]} is likelier to end with another output. They differ at:"
        rows = [*found[:MOST_DIFFERENCES_SHOWN], *[("...", "", "")] * (len(found) > MOST_DIFFERENCES_SHOWN)]
        yield from layout.table([("place", "the last above", "the other"), *rows])


@dataclass(frozen=True)
class Runs:
    """For each of two programs, a real execution: one shows the witness's outputs, and the other ends otherwise."""

    labels: Sequence[str]
    runs: Sequence[Run]

    @classmethod
    def of(cls, programs: Sequence[Any], pair: Pair, word: Word) -> Runs | None:
        """`programs` are the models that `pair` was listed from."""
        if pair.options.keys() - {"shared_actions"} or (rival := rival_output(pair, word)) is None:
            return None
        words = [word, word]
        words[rival[0]] = (*word[:-1], (word[-1][0], rival[1]))
        runs = [_run(*arguments) for arguments in zip(programs, pair.models, words, strict=True)]
        return None if None in runs else cls(pair.labels, runs)  # type: ignore[arg-type]

    @property
    def parting(self) -> list[list[tuple[str, str]]]:
        """For each program, the places and lines where it goes its own way."""
        lines = [[[x[1:] for x in step if x[0] == "line"] for step in run.events] for run in self.runs]
        own = next(filter(any, (_own_lines(lines, back) for back in range(1, min(map(len, lines)) + 1))), None)
        found = [[*_last_draw(run), *places] for run, places in zip(self.runs, own or ([], []), strict=True)]
        return [places or steps[-1][-2:] for places, steps in zip(found, lines, strict=True)]

    def lines(self) -> Iterator[str]:
        yield from ("", "Where they part ways:")
        for label, run, places in zip(self.labels, self.runs, self.parting, strict=True):
            yield f"  {label}, on the way to {abridged(run.outputs[-1], 80)}"
            yield from (f"    {_short(place)}: {abridged(text, 160)}" for place, text in places)

    def test_file(self) -> str | None:
        """None if a program has no name by which it could be loaded again."""
        if any(run.source is None for run in self.runs):
            return None
        text = '"""Two runs that tell two programs apart, replayed on their own code with scripted draws."""\n'
        text += "\nfrom exactvat.testing import replay\n"
        for side, run in zip(("left", "right"), self.runs, strict=True):
            steps = "".join(f"        {step!r},\n" for step in zip(run.actions, run.draws, strict=True))
            outputs = "".join(f"        {output!r},\n" for output in run.outputs)
            options = "".join(f", {key}={value!r}" for key, value in run.options.items())
            text += f"\n\ndef test_the_{side}_program():\n    # Each action, and which outcome each of its draws has.\n"
            text += (
                f"    steps = [\n{steps}    ]\n    assert replay({run.source!r}, steps{options}) == [\n{outputs}    ]\n"
            )
        return text


def _run(program: Any, listed: Model, word: Word) -> Run | None:
    """One path with these outputs, found forwards and then followed back."""
    explorer = program._explorer or Explorer(program._program)
    while True:
        with explorer.running():
            layers: list[dict[int, Any]] = [dict.fromkeys(explorer.start_vector())]
            for action, output in word:
                wanted, number = shown_by(listed, output), explorer.actions.index(action)
                rows = ((state, explorer.row(state, number, Work(UNLIMITED))) for state in layers[-1])
                layers.append({})
                for state, y, target in ((state, y, target) for state, row in rows for y, target, _ in row):
                    if explorer.outputs[y] == wanted:
                        layers[-1].setdefault(target, (state, action))
            if not layers[-1]:
                return None
            path, target = [], next(iter(layers[-1]))
            for layer, (_, output) in zip(reversed(layers[1:]), reversed(word), strict=True):
                state, action = layer[target]
                path.append((explorer.states[state], action, shown_by(listed, output), explorer.states[target]))
                target = state
            return program._program.run_through(path[::-1])  # type: ignore[no-any-return]


def _own_lines(lines: list[list[list[Any]]], back: int) -> list[list[tuple[str, str]]]:
    """Of the step so far from the end: the lines that only one program ran, above all those that are new to it.

    A program that has none gets the line after which the other one's come.
    """
    steps = [side[-back] for side in lines]
    texts = [{text for _, text in step} for step in steps]
    found = []
    for side, step in enumerate(steps):
        earlier = {line for before in lines[side][:-back] for line in before}
        own = list(dict.fromkeys(line for line in step if line[1] not in texts[1 - side]))
        found.append(([line for line in own if line not in earlier] or own)[-MOST_LINES_SHOWN:])
    for side in (side for side in (0, 1) if found[1 - side] and not found[side]):
        theirs = steps[1 - side][: steps[1 - side].index(found[1 - side][0])]
        shared = [text for _, text in theirs if text in texts[side]][-1:]
        found[side] = [line for line in steps[side] if [line[1]] == shared][-1:]
    return found


def _last_draw(run: Run) -> list[tuple[str, str]]:
    """Of the last step."""
    texts = {place: text for kind, place, text in run.events[-1] if kind == "line"}
    draws = [(place, chance) for kind, place, chance in run.events[-1] if kind == "draw"][-1:]
    return [(place, f"{texts.get(place, '')}  # this way with probability {chance}") for place, chance in draws]


def _short(place: str) -> str:
    return place.rpartition("-packages/")[2].removeprefix(f"{Path.cwd()}{os.sep}")
