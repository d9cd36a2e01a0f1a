"""Two models side by side: the object that every comparison works on."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeVar, Unpack

import numpy as np

from exactvat.certificate.format import Certificate, Proof, certify
from exactvat.exact.arrays import Ints, distinct, indices, pair_keys
from exactvat.exact.graph import Edges, Graph, Masses
from exactvat.exact.refinement import Refinement, coarsest_partition
from exactvat.exact.weights import Point, to_fraction
from exactvat.model.names import Output, Word
from exactvat.model.points import admissible_points, fixed_at
from exactvat.model.provenance import Provenance
from exactvat.model.transducer import Transducer
from exactvat.theory.matching import Matching, matched

Found = TypeVar("Found")

POINTS_TRIED = 12
NO_POINT = "no values of the parameters were found that both models admit; fix some with --set"
NO_DIFFERING_POINT = (
    "the models differ as functions of their parameters, but at none of the admissible points that were tried; "
    "fix the parameters with --set"
)


@dataclass(frozen=True, eq=False)
class Union:
    """The reachable states of both models as one graph, whose start is the left start less the right one."""

    graph: Graph
    states: Ints
    """The number of each among all states, the left model's first."""
    letters: Ints
    """Each letter as action × len(outputs) + output."""
    actions: tuple[str, ...]
    outputs: tuple[Output, ...]

    def word(self, letters: list[int]) -> Word:
        codes = (divmod(code, len(self.outputs)) for code in self.letters[letters].tolist())
        return tuple((self.actions[action], self.outputs[output]) for action, output in codes)


@dataclass(frozen=True, eq=False)
class Pair:
    left: Transducer
    right: Transducer
    options: dict[str, Any]
    sources: tuple[Provenance, Provenance]
    """Of the models as they were given, before their names were matched."""
    point: Point
    """Values that the parameters of the original pair were given to make this one."""

    @classmethod
    def of(cls, left: Transducer, right: Transducer, **matching: Unpack[Matching]) -> Pair:
        return cls(*matched(left, right, **matching), (left.provenance, right.provenance), {})

    @property
    def models(self) -> tuple[Transducer, Transducer]:
        return self.left, self.right

    @property
    def parametric(self) -> bool:
        return bool(self.left.parameters or self.right.parameters)

    @property
    def public_point(self) -> dict[str, Fraction]:
        return {name: to_fraction(value) for name, value in self.point.items()}

    @cached_property
    def union(self) -> Union:
        left, right = self.left.graph, self.right.graph
        outputs = tuple(dict.fromkeys(self.left.outputs + self.right.outputs))
        action_number, output_number = ({x: i for i, x in enumerate(names)} for names in (self.left.actions, outputs))
        codes = [
            pair_keys(
                indices([action_number[action] for action in model.actions])[model.letter_action],
                indices([output_number[output] for output in model.outputs])[model.letter_output],
                len(outputs),
            )
            for model in self.models
        ]
        letters, letter = distinct(np.concatenate(codes))
        table = left.table.copy()
        number = table.absorb(right.table)
        own_letters = left.edges._replace(letter=letter[left.edges.letter])
        shifted = Edges(
            right.edges.source + left.size,
            letter[left.letters :][right.edges.letter],
            right.edges.target + left.size,
            number[right.edges.weight],
        )
        used, rank = distinct(right.start.weight, len(right.table))
        negated = table.numbers(-right.table.values[i] for i in used.tolist())[rank]
        graph = Graph(
            left.size + right.size,
            len(letters),
            Edges(*map(np.concatenate, zip(own_letters, shifted, strict=True))),
            Masses(*map(np.concatenate, zip(left.start, (right.start.state + left.size, negated), strict=True))),
            table,
        )
        return Union(*graph.reachable_part(), letters, self.left.actions, outputs)

    @cached_property
    def refinement(self) -> Refinement:
        return coarsest_partition(self.union.graph)

    @property
    def starts_agree(self) -> bool:
        """Whether the starts put equal mass on each block. With parameters: as rational functions."""
        return not len(self.refinement.lumping.quotient.start.state)

    @cached_property
    def admissible_point(self) -> Point | None:
        """Without one, a claim about all admissible points could be empty."""
        return next(admissible_points(self.models), None)

    def find_instance(self, test: Callable[[Pair], Found | None]) -> Found | None:
        """The first result of `test` on this pair at one of its first few admissible points."""
        if not self.parametric:
            return test(self)
        for point in itertools.islice(admissible_points(self.models), POINTS_TRIED):
            instance = replace(self, left=fixed_at(self.left, point), right=fixed_at(self.right, point), point=point)
            if (found := test(instance)) is not None:
                return found
        return None

    def certificate(self, claim: str, point: Mapping[str, object], proof: Proof) -> Certificate:
        return certify(claim, self.models, self.sources, self.options, point, proof)
