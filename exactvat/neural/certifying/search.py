"""The search for a proof or a refutation, in floats. Nothing counts until the checker has verified it."""

from __future__ import annotations

import base64
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction

import torch

from exactvat.certificate import checker
from exactvat.certificate.format import Proof, written_pattern
from exactvat.errors import UndecidedError
from exactvat.model.names import Output, Word
from exactvat.neural.certifying.boxes import BoxedNetwork, Boxes
from exactvat.neural.certifying.cells import TOO_LARGE, Cells, Cover
from exactvat.neural.certifying.closing import GRID, closed
from exactvat.neural.certifying.nodes import Nodes, ever_finer, explored
from exactvat.neural.crosschecking.history_tree import Level, promising_histories
from exactvat.neural.crosschecking.protocols import Network
from exactvat.neural.weights import from_bytes
from exactvat.progress import report
from exactvat.theory.core.models_asked import Subject
from exactvat.wording import in_full, option

CLAIM = "network-error-at-most"
BEAM_DEPTH, WALKERS = 32, 32
BITS = 64, 256, 1024
"""Intervals widen along a history, so a long one may need many."""
MOST_DOUBTS = 4
"""Histories that only floats find wrong, before no more are shown to the checker."""


@dataclass(frozen=True)
class Misprediction:
    """After `history`, the network's law for `action` is off by at least `error`."""

    history: Word
    action: str
    error: Fraction
    exact: dict[Output, Fraction]
    predicted: dict[Output, float]


class RefutedError(Exception):
    def __init__(self, proof: Proof, witness: Misprediction) -> None:
        self.proof, self.witness = proof, witness


class Search:
    def __init__(self, data: bytes, cells: Cells, tolerance: Fraction, limit: int) -> None:
        self.cells, self.tolerance, self.limit = cells, tolerance, limit
        self.root = Level.root(Network(from_bytes(data), cells.world))
        self.boxed = BoxedNetwork(from_bytes(data).double(), cells.world, margins=True)
        self.common = {"weights": base64.b64encode(data).decode(), "tolerance": in_full(tolerance)}
        self.worst, self.best, self.doubts = 0.0, math.inf, 0
        """The largest error that was met, and the least bound that any boxes gave."""

    def proof(self, max_boxes: int, search_depth: int) -> Proof:
        """From ever finer boxes. Raises `RefutedError` or `UndecidedError` if there is none."""
        for nodes in self._graphs(max_boxes, search_depth):
            if proof := self._closed(nodes):
                return proof
        boxes = f"up to {max_boxes:,} boxes gave " + ("no bound near it" if self.best >= 1 else f"only {self.best:.3g}")
        boxes += f"; raise {option('max_boxes')}, or train with {option('certifiable', True)}"
        worst = f"no history was proved to be over the tolerance (the worst met, in floats, is {self.worst:.3g})"
        raise UndecidedError(f"{worst}, and {boxes if self.cells.fit else TOO_LARGE}")

    def _graphs(self, max_boxes: int, search_depth: int) -> Iterator[Nodes]:
        """First a box for each ε-state, and only then the slower search for a wrong prediction."""
        if self.cells.are_exact and (nodes := explored(self.root, math.inf, max_boxes, False, self._visit)):
            yield nodes
        for level in self._suspects(search_depth):
            self._visit(level)
        if self.cells.fit:
            for by_latent in [True] if self.cells.are_exact else [False, True]:
                yield from ever_finer(self.root, max_boxes, by_latent, self._visit)

    def _suspects(self, depth: int) -> Iterator[Level]:
        yield from promising_histories(self.root, min(depth, BEAM_DEPTH))
        level = Level.root(self.root.network, WALKERS)
        for step in range(1, depth):
            report("searching for a wrong prediction", step / depth)
            yield (level := level.sampled())

    def _visit(self, level: Level) -> None:
        row, action = divmod(int(level.errors.argmax()), level.errors.shape[1])
        self.worst = max(self.worst, error := float(level.errors[row, action]))
        # Each history that the checker does not confirm asks for a clearer one.
        if self.doubts < MOST_DOUBTS and error > self.tolerance + Fraction(30**self.doubts, 10**6):
            self._refute(level, row, action, error)
            self.doubts += 1

    def _refute(self, level: Level, row: int, number: int, error: float) -> None:
        world, model = self.cells.world, self.cells.model
        history, action = world.word(level.batch.steps[row]), world.actions[number]
        if (lower := _rounded(error - (error - self.tolerance) / 1000 - 1e-6, math.floor)) <= self.tolerance:
            lower = (Fraction(error) + self.tolerance) / 2
        for bits in BITS:
            proof = {"history": written_pattern(history), "action": action, "lower": in_full(lower), "bits": bits}
            if self._objection(f"not-{CLAIM}", proof := proof | self.common) is None:
                chance = model.probability(history)
                exact = {y: model.probability([*history, (action, y)]) / chance for y in world.outputs}
                predicted = dict(zip(world.outputs, level.predicted[row, number].tolist(), strict=True))
                raise RefutedError(proof, Misprediction(history, action, lower, exact, predicted))

    def _closed(self, nodes: Nodes) -> Proof | None:
        report(f"closing {len(nodes.beliefs):,} boxes")
        if (cover := self.cells.cover(*nodes)) is None:
            return None
        if float((cover.laws.high - cover.laws.low).max()) > 2 * self.tolerance:
            return None  # no one law is near all of a cell's

        def error(boxes: Boxes) -> float:
            parts = torch.arange(len(nodes.beliefs)).split(max(1, 4096 // len(self.boxed.actions)))
            return max(
                float(self.boxed.greatest_errors(self.boxed.laws(boxes.at(x)), cover.laws.at(x)).max()) for x in parts
            )

        letters, hopeless = self.boxed.letters(nodes.moves.step), max(4 * self.tolerance, Fraction(1, 5))
        boxes = closed(
            nodes.moves,
            self.boxed.start(),
            lambda latents, edges: self.boxed.update(latents, letters.at(edges)),
            is_hopeless=lambda growing: error(growing) > hopeless,
        )
        if boxes is None:
            return None
        self.best = min(self.best, bound := error(boxes))
        if not bound <= self.tolerance:
            return None
        proof = {"upper": in_full(min(_rounded(bound, math.ceil), self.tolerance))} | self._written(nodes, cover, boxes)
        report("checking the proof")
        if (objection := self._objection(CLAIM, proof)) is not None:
            raise UndecidedError(f"boxes closed in floats, but the checker did not confirm them: {objection}")
        return proof

    def _written(self, nodes: Nodes, cover: Cover, boxes: Boxes) -> Proof:
        cells, cell_of = self.cells.written(cover)
        low, high = ((end * GRID).long().tolist() for end in boxes)
        following: list[list[object]] = [[] for _ in cell_of]
        letters = written_pattern(self.cells.world.word(nodes.moves.step.tolist()))
        for source, letter, target in zip(
            nodes.moves.source.tolist(), letters, nodes.moves.target.tolist(), strict=True
        ):
            following[source].append([*letter, target])
        rows = zip(cell_of, low, high, following, strict=True)
        return (
            cells
            | {"boxes": [dict(zip(("cell", "low", "high", "next"), row, strict=True)) for row in rows]}
            | self.common
        )

    def _objection(self, claim: str, proof: Proof) -> str | None:
        try:
            checker.verify(Subject.of(self.cells.model).certificate(claim, {}, proof), limit=self.limit)
        except checker.InvalidError as error:
            return str(error)
        except checker.LimitError:
            raise UndecidedError(f"checking what was found takes more effort; raise {option('limit')}") from None
        return None


def _rounded(value: float, direction: Callable[[Fraction], int]) -> Fraction:
    """To three digits."""
    scale = Fraction(10) ** (2 - math.floor(math.log10(max(value, 1e-9))))
    return direction(Fraction(value) * scale) / scale
