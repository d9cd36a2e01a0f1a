"""What makes a witness readable: where two values differ, where two programs part ways, and a test that replays it."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from exactvat.errors import abridged
from exactvat.exact.numbers.weights import total
from exactvat.exact.work import Work
from exactvat.model.base import Model
from exactvat.model.names import Output, Shown, Word, parts_of
from exactvat.model.transducer import Transducer
from exactvat.model.values import differences
from exactvat.model.world.code import Code, Run
from exactvat.model.world.explorer import UNLIMITED, Explorer
from exactvat.theory.comparison.pair import Pair
from exactvat.theory.comparison.parting import CONSTRUCTION, Line, parting_lines
from exactvat.theory.comparison.unlisted import Steps, shown_by
from exactvat.theory.core import layout

MOST_DIFFERENCES_SHOWN = 5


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
    has_reset: Sequence[bool]
    """Whether the beginning of each run is the witness's first step."""

    @classmethod
    def of(cls, programs: Sequence[Model], pair: Pair, word: Word) -> Runs | None:
        """`programs` are the models that `pair` was listed from."""
        if pair.options.keys() - {"shared_actions"} or (rival := rival_output(pair, word)) is None:
            return None
        words = [word, word]
        words[rival[0]] = (*word[:-1], (word[-1][0], rival[1]))
        ours, theirs = map(_run, cast(Sequence[Transducer], programs), pair.models, words)
        if ours is None or theirs is None:
            return None
        return cls(pair.labels, (ours, theirs), [model.reset is not None for model in pair.models])

    @cached_property
    def _parting_lines(self) -> list[list[Line]]:
        return parting_lines(self.runs)

    @property
    def parting(self) -> list[list[tuple[str, str]]]:
        """For each program, the places and lines where it goes its own way."""
        return [[(line.place, line.text) for line in lines] for lines in self._parting_lines]

    def lines(self) -> Iterator[str]:
        yield from ("", "Where they part ways:")
        for side, run in enumerate(self.runs):
            yield f"  {self.labels[side]}, on the way to {abridged(run.outputs[-1], 80)}"
            for step, place, text in self._parting_lines[side]:
                number = step + self.has_reset[side]
                when = "when built" if step == CONSTRUCTION else f"step {number}" if number else "at the start"
                yield f"    {when}, {_short(place)}: {abridged(text, 160)}"

    def test_file(self) -> str | None:
        """None if a program has no name by which it could be loaded again."""
        if any(run.source is None for run in self.runs):
            return None
        return _TEST_FILE + "".join(map(_test, ("left", "right"), self.runs))


_TEST_FILE = '''"""Two runs that tell two programs apart, replayed on their own code with scripted draws."""

from exactvat.testing import replay
'''
_TEST = """

def test_the_{side}_program():
    # Each action, and which outcome each of its draws has.
    steps = [
{steps}    ]
    assert replay({source!r}, steps{options}) == [
{outputs}    ]
"""


def _test(side: str, run: Run) -> str:
    return _TEST.format(
        side=side,
        source=run.source,
        steps="".join(f"        {step!r},\n" for step in zip(run.actions, run.draws, strict=True)),
        outputs="".join(f"        {output!r},\n" for output in run.outputs),
        options="".join(f", {key}={value!r}" for key, value in run.options.items()),
    )


def _run(program: Transducer, listed: Model, word: Word) -> Run | None:
    code = cast(Code, program._program)
    explorer = program._explorer or Explorer(code)
    steps = [(action, shown_by(listed, output)) for action, output in word]
    while True:  # `running` ends early if the world must start again
        with explorer.running():
            path = _path(explorer, steps)
            return code.run_through(path) if path else None


def _path(explorer: Explorer, steps: Steps) -> list[tuple[Any, str, Shown, Any]]:
    """One way through the states that shows these steps, or else nothing. It is found forwards and followed back."""
    possible, predecessors = list(explorer.start_vector()), list[dict[int, int]]()
    for action, wanted in steps:
        reached_from: dict[int, int] = {}
        for state in possible:
            for output, target, _ in explorer.row(state, explorer.actions.index(action), Work(UNLIMITED)):
                if explorer.outputs[output] == wanted:
                    reached_from.setdefault(target, state)
        if not (possible := list(reached_from)):
            return []
        predecessors.append(reached_from)
    path, target = [], possible[0]
    for reached_from, (action, wanted) in zip(reversed(predecessors), reversed(steps), strict=True):
        path.append((explorer.states[reached_from[target]], action, wanted, explorer.states[target]))
        target = reached_from[target]
    return path[::-1]


def _short(place: str) -> str:
    return re.split("/(?:site|dist)-packages/", place)[-1].removeprefix(f"{Path.cwd()}{os.sep}")
