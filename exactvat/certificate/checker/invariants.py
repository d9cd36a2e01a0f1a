"""A network's error on every history: boxes that are closed under each step for yes, and a history for no."""

from __future__ import annotations

import functools
from collections import defaultdict
from fractions import Fraction
from typing import Any

from .intervals import Box, Intervals
from .kernel.equivalence import System, kept, read_mixtures, vanishes
from .kernel.models import ORDINARY, Letter, Model, Vector, steps
from .kernel.reading import TERM, Number, collected, fields, items, need, rational, show, spend, total, whole
from .kernel.theorems import Facts, Proof, proves
from .recurrent import Recurrent, weights_file

BOX_BITS, MOST_BITS = 32, 4096
THE_NETWORK = 'the network whose weights have the sha256 "{sha256}"'


class Cell:
    """The vectors that lie between `low` and `high`, and sum to 1. A state that is not listed has weight 0."""

    def __init__(self, written: Any, rows: dict[int, dict[Letter, Vector]]) -> None:
        entries = [items(entry, "a cell's entry", 3) for entry in items(written, "cell")]
        self.low, self.high = (
            {whole(entry[0], "the number of a state", len(rows)): rational(entry[end]) for entry in entries}
            for end in (1, 2)
        )
        need(len(self.low) == len(entries), "a cell lists a state twice")
        self.spare = total([1, *(-x for x in self.low.values())])
        is_ordered = all(self.low[state] <= x for state, x in self.high.items())
        need(is_ordered and self.spare >= 0 and total(self.high.values()) >= 1, "a cell is empty")
        self.moves: dict[Letter, dict[int, Vector]] = defaultdict(dict)  # letter -> state -> its image
        for state in self.low:
            spend(20 * TERM * len(rows[state]))
            for letter, image in rows[state].items():
                self.moves[letter][state] = image
        self.masses = {x: kept({s: total(v.values()) for s, v in move.items()}) for x, move in self.moves.items()}
        self.chances = {letter: (self.least(mass), self.most(mass)) for letter, mass in self.masses.items()}

    def least(self, values: Vector) -> Number:
        """Of Σ weight × value, over the cell. What the low ends leave of 1 goes to the smallest values first."""
        terms, spare = [], self.spare
        spend(10 * TERM * len(self.low))
        for state in sorted(self.low, key=lambda state: values.get(state, 0)):
            more = min(spare, self.high[state] - self.low[state])
            spare = total([spare, -more])
            terms.append((self.low[state] + more) * values.get(state, 0))
        return total(terms)

    def most(self, values: Vector) -> Number:
        return -self.least({state: -x for state, x in values.items()})

    def leads_into(self, letter: Letter, other: Cell) -> bool:
        """Bayes' rule divides the image by its mass. Multiplied by that mass, each of the other's ends is linear."""
        move, masses = self.moves[letter], self.masses[letter]
        for target in {*other.low, *(target for image in move.values() for target in image)}:
            above, below = (
                {state: image.get(target, 0) - ends.get(target, 0) * masses[state] for state, image in move.items()}
                for ends in (other.low, other.high)
            )
            if self.least(above) < 0 or self.most(below) > 0:
                return False
        return True


def reduced_rows(proof: Proof, model: Model) -> tuple[Vector, dict[int, dict[Letter, Vector]]]:
    """The start and each state's images, after states are replaced by mixtures that behave as they do."""
    mixtures = read_mixtures(proof, [model])
    vanishes(System({}, lambda state: model.rows[state].items(), lambda _: 1), mixtures)

    def rewritten(vector: Vector) -> Vector:
        return kept(collected((t, x * c) for s, x in vector.items() for t, c in mixtures.get(s, {s: 1}).items()))

    rows = {}
    for state, row in model.rows.items():
        images = defaultdict[Letter, Vector](dict)
        for (letter, target), p in row.items():
            images[letter][target] = p
        rows[state] = {letter: rewritten(image) for letter, image in images.items()}
    return rewritten(model.start), rows


def network_of(proof: Proof, model: Model, numbers: Intervals) -> tuple[Recurrent, Facts]:
    need(
        not model.document.get("parameters") and not model.document.get("assume"),
        "a network needs a model without parameters",
    )
    data, sha256 = weights_file(proof)
    return Recurrent(data, model, numbers), {"sha256": sha256, "tolerance": proof["tolerance"]}


def read_box(written: Any, size: int) -> Box:
    fields(written, "a box", "cell low high next")
    box = list(zip(*(items(written[end], "a box's ends", size) for end in ("low", "high")), strict=True))
    need(all(type(a) is type(b) is int and -(2**64) < a <= b < 2**64 for a, b in box), "a box is empty or malformed")
    return box


def is_inside(inner: Box, outer: Box) -> bool:
    return all(c <= a and b <= d for (a, b), (c, d) in zip(inner, outer, strict=True))


def greatest_error(network: Recurrent, box: Box, cell: Cell, action: str) -> int:
    """Total variation is Σ(p - q)⁺, and also Σ(q - p)⁺. One of the two sums has at most half of the outputs in it."""
    numbers, under, over = network.numbers, [], []
    for shown, (low, high) in zip(network.outputs, network.law(box, action), strict=True):
        least, most = cell.chances.get((action, shown), (0, 0))
        under.append(max(numbers.around(*most.as_integer_ratio())[1] - low, 0))
        over.append(max(high - numbers.around(*least.as_integer_ratio())[0], 0))
    by_half = max(sum(sorted(gaps, reverse=True)[: len(gaps) // 2]) for gaps in (under, over))
    return min(sum(under), sum(over), by_half) + numbers.softmax_margin(len(network.outputs))


@proves(
    "network-error-at-most",
    [ORDINARY],
    "weights tolerance upper mixtures cells boxes",
    f"after every possible history and under every action, {THE_NETWORK} predicts the model's next output to a total "
    'variation of at most "{upper}", which is within the tolerance "{tolerance}", both in exact arithmetic and in '
    "floats of 32 bits or more whose activations and exp are off by at most (1 + |result|)/2**19",
)
def closed_boxes(claim: str, proof: Proof, model: Model) -> Facts:
    """By induction, each history has a box that holds the network's latent, and whose cell holds the model's belief."""
    network, facts = network_of(proof, model, numbers := Intervals(BOX_BITS, floats=True))
    need((upper := rational(proof["upper"])) <= rational(proof["tolerance"]), "the bound is over the tolerance")
    start, rows = reduced_rows(proof, model)
    cells = [Cell(written, rows) for written in items(proof["cells"], "cells")]
    boxes = [read_box(written, len(network.start)) for written in items(proof["boxes"], "boxes")]
    cell_of = [cells[whole(written["cell"], "the number of a cell", len(cells))] for written in proof["boxes"]]
    first, leads_into = cell_of[0], functools.cache(Cell.leads_into)
    holds_start = all(first.low.get(s, 0) <= start.get(s, 0) <= first.high.get(s, 0) for s in {*start, *first.low})
    need(holds_start, "the cell of box 0 does not hold the model's start")
    need(is_inside(network.start, boxes[0]), "box 0 does not hold the network's start")
    for i, (written, box, cell) in enumerate(zip(proof["boxes"], boxes, cell_of, strict=True)):
        entries = [items(entry, "a box's step", 3) for entry in items(written["next"], "a box's steps")]
        letters = [model.letter(action, shown) for action, shown, _ in entries]
        spend(5 * TERM * len(cell.chances))
        possible = {letter for letter, (_, most) in cell.chances.items() if most > 0}
        need(set(letters) == possible and len(letters) == len(possible), f"box {i} does not list each possible step")
        for entry, letter, image in zip(entries, letters, network.updates(box, letters), strict=True):
            j = whole(entry[2], "the number of a box", len(boxes))
            need(leads_into(cell, letter, cell_of[j]), f"{show(entry[:2])} takes a belief of box {i} out of box {j}")
            need(is_inside(image, boxes[j]), f"{show(entry[:2])} takes a latent of box {i} out of box {j}")
        for action in model.actions:
            error = Fraction(greatest_error(network, box, cell, action), numbers.one)
            need(error <= upper, f"in box {i}, the error under {show(action)} may be over the bound")
    return facts | {"upper": proof["upper"]}


@proves(
    "not-network-error-at-most",
    [ORDINARY],
    "weights tolerance lower history action bits",
    f"after the possible history {{history}} and under the action {{action}}, {THE_NETWORK} in exact arithmetic is off "
    'by a total variation of at least "{lower}", which is over the tolerance "{tolerance}"',
)
def bad_history(claim: str, proof: Proof, model: Model) -> Facts:
    need(whole(proof["bits"], "a number of bits", MOST_BITS + 1) >= BOX_BITS, "there are too few bits")
    network, facts = network_of(proof, model, numbers := Intervals(proof["bits"], floats=False))
    need((lower := rational(proof["lower"])) > rational(proof["tolerance"]), "the error is within the tolerance")
    history, action, latent = model.word(proof["history"]), proof["action"], network.start
    need(all(shown is not None for _, shown in history), "the history leaves an output open")
    need(action in model.actions, "the action is unknown")
    belief = model.after(model.start, history)
    need(mass := total(belief.values()), "the history is impossible")
    for letter in history:
        (latent,) = network.updates(latent, [letter])
    gaps = (
        total(model.after(belief, [(action, shown)]).values()) / mass - Fraction(high, numbers.one)
        for shown, (_, high) in zip(network.outputs, network.law(latent, action), strict=True)
    )
    need(total(gap for gap in gaps if gap > 0) >= lower, "the intervals do not show so large an error")
    history_text = f"{show(proof['history'])} of {steps(len(history), model)}"
    return facts | {"lower": proof["lower"], "history": history_text, "action": show(action)}
