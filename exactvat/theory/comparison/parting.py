"""Where two runs of two programs part ways. This is a guide for the reader, and no part of a proof.

Two runs that end differently take different branches even through the same code. So the lines that matter most are
those that the other program does not have at all, and above all those that seldom run. Next comes the draw that fell
differently. Where the steps are the same code, the difference was made when the program was built.
"""

from __future__ import annotations

import ast
import itertools
import linecache
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from exactvat.model.world.code import Run, is_among_libraries

MOST_LINES_SHOWN = 4
CONSTRUCTION = -1


class Line(NamedTuple):
    step: int
    """0 is the run's beginning, and `CONSTRUCTION` comes before that."""
    place: str
    text: str

    @property
    def file(self) -> str:
        return self.place.rpartition(", line ")[0]

    @property
    def is_in_a_library(self) -> bool:
        return is_among_libraries(self.file)


def parting_lines(runs: Sequence[Run]) -> list[list[Line]]:
    """For each of the two runs, in the order of its steps."""
    ran = [_lines(run) for run in runs]
    own = [_rarest(lines) for lines in _likeliest_cause(ran)]
    found = []
    for side, draws in enumerate(_differing_draws(runs, ran)):
        lines = own[side] or _counterpart(ran[side], ran[1 - side], own[1 - side])
        lines = [line for line in lines if line.place not in {draw.place for draw in draws}]
        found.append(sorted([*draws, *lines], key=lambda line: line.step) or ran[side][-1:])
    return found


def _lines(run: Run) -> list[Line]:
    """Code that Python generates, as for a named tuple, has no text to show."""
    return [
        Line(CONSTRUCTION if kind == "built" else step, place, text)
        for step, events in enumerate(run.events)
        for kind, place, text in events
        if kind != "draw" and text
    ]


def _likeliest_cause(ran: list[list[Line]]) -> list[list[Line]]:
    """The first of these that there is: the user's own lines in a step or a constructor, a branch, or a library's."""
    stepped = [[line for line in lines if line.step != CONSTRUCTION] for lines in ran]
    files = {line.file for lines in stepped for line in lines}
    built = [
        [line for line in lines if line.step == CONSTRUCTION and (line.file in files or not line.is_in_a_library)]
        for lines in ran
    ]
    own_in_steps, own_when_built = _without_shared(stepped), _without_shared(built)
    causes = _of_the_user(own_in_steps), _of_the_user(own_when_built), _last_branches(stepped), own_when_built
    return next(filter(any, causes), [[], []])


def _of_the_user(ran: list[list[Line]]) -> list[list[Line]]:
    return [[line for line in lines if not line.is_in_a_library] for lines in ran]


def _last_branches(ran: list[list[Line]]) -> list[list[Line]]:
    """Of the last step in which they ran different lines: those that only one of them ran."""
    seen = [{(line.step, line.text) for line in lines} for lines in ran]
    last = max((step for step, _ in seen[0] ^ seen[1]), default=None)
    return [[x for x in lines if x.step == last and (last, x.text) not in seen[1 - i]] for i, lines in enumerate(ran)]


def _without_shared(ran: list[list[Line]]) -> list[list[Line]]:
    texts = [_texts_of_functions(lines) for lines in ran]
    return [[line for line in lines if line.text not in texts[1 - side]] for side, lines in enumerate(ran)]


def _texts_of_functions(ran: list[Line]) -> set[str]:
    """Every line of the functions that ran, whether or not that line did."""
    numbers = defaultdict(set)
    for line in set(ran):
        numbers[line.file].add(int(line.place.rpartition(" ")[2]))
    texts = {line.text for line in ran}
    for file, used in numbers.items():
        source = linecache.getlines(file)
        try:
            functions = [node for node in ast.walk(ast.parse("".join(source))) if isinstance(node, ast.FunctionDef)]
        except SyntaxError:  # it is for another version of Python, or was edited since
            continue
        for function in functions:
            first, last = function.lineno, function.end_lineno or function.lineno
            if not used.isdisjoint(range(first, last + 1)):
                texts.update(text.strip() for text in source[first - 1 : last])
    return texts


def _rarest(lines: list[Line]) -> list[Line]:
    """Those that ran in the fewest steps, each in the last of them. The beginning counts only after all the steps."""
    steps = Counter(line.place for line in set(lines))
    latest_first = list({line.place: line for line in lines}.values())[::-1]
    latest_first.sort(key=lambda line: (line.step == 0, steps[line.place], -line.step))
    return sorted(latest_first[:MOST_LINES_SHOWN], key=lines.index)


def _counterpart(ours: list[Line], theirs: list[Line], their_own: list[Line]) -> list[Line]:
    """For a program with no line of its own: the last that it shares before the other one's."""
    if not their_own or (first := their_own[0]).step == CONSTRUCTION:
        return []
    same_step = {line.text: line for line in ours if line.step == first.step}
    before = [line.text for line in theirs[: theirs.index(first)] if line.step == first.step]
    return [same_step[text] for text in before if text in same_step][-1:]


def _differing_draws(runs: Sequence[Run], ran: list[list[Line]]) -> list[list[Line]]:
    """Of the last step in which the draws differ: the first with another outcome or another probability."""
    texts = {line.place: line.text for lines in ran for line in lines}
    for steps in zip(*(reversed(range(len(run.events))) for run in runs), strict=False):
        for ours, theirs in itertools.zip_longest(*map(_draws, runs, steps)):
            if ours is None or theirs is None or (ours.outcome, ours.chance) != (theirs.outcome, theirs.chance):
                return [
                    [Line(step, x.place, f"{texts.get(x.place, '')}  # this way with probability {x.chance}")]
                    if x
                    else []
                    for step, x in zip(steps, (ours, theirs), strict=True)
                ]
    return [[], []]


class _Draw(NamedTuple):
    place: str
    chance: str
    outcome: int


def _draws(run: Run, step: int) -> list[_Draw]:
    events = (event for event in run.events[step] if event[0] == "draw")
    return [_Draw(place, chance, x) for (_, place, chance), x in zip(events, run.draws[step], strict=False)]
