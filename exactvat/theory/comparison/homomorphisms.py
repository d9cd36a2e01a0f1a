"""Homomorphisms: maps of states, actions and outputs that carry one model's kernel into another's.

The paper's Definition 4 conditions on each single output, which is too strict when the output map merges outputs. Here
the whole joint law of output and next state is pushed forward.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactvat.errors import InputError, located, quoted
from exactvat.exact.numbers.weights import ZERO, Weight, to_number
from exactvat.exact.work import DEFAULT_LIMIT, Work
from exactvat.model.base import Model
from exactvat.model.names import Output, number_of, numbered, to_output
from exactvat.model.native.document import written_output
from exactvat.model.transducer import Transducer, ordinary
from exactvat.theory.core import layout
from exactvat.theory.core.decision import Decision, Finding
from exactvat.theory.core.models_asked import Subject


@dataclass(frozen=True)
class Misfit:
    """From `state` under `action`, the image of the source gives `output` and `target` the probability `left`.

    The target model gives them `right`. If the starts differ instead, only `target` is set.
    """

    state: str | None
    action: str | None
    output: Output | None
    target: str
    left: Fraction
    right: Fraction
    point: dict[str, Fraction]


@dataclass(frozen=True, kw_only=True, eq=False)
class Homomorphism(Decision[Misfit]):
    """Whether given maps carry one model into another."""

    def question(self) -> str:
        return "the maps carry {} into {}".format(*self.subject.labels)

    def explanation(self) -> tuple[str, Iterable[str]]:
        (source, target), witness = self.subject.labels, self.witness
        if witness is None:
            return f"A homomorphism: {self.question()}", []
        event = f"starting in {quoted(witness.target)}"
        if witness.state is not None:
            event = f"output {quoted(str(witness.output))} and a move to {quoted(witness.target)}, "
            event += f"from {quoted(witness.state)} under {quoted(witness.action)}"
        values = layout.probabilities([(f"the image of {source}", witness.left), (target, witness.right)])
        return f"Not a homomorphism: the maps do not carry {source} into {target}", [
            "",
            f"The probability of {event}:",
            *values,
        ]


def homomorphism(
    source: Model,
    target: Model,
    states: Mapping[Any, Any] | None = None,
    actions: Mapping[Any, Any] | None = None,
    outputs: Mapping[Any, Any] | None = None,
) -> Homomorphism:
    """Decide whether the three maps are a homomorphism. A name that a map leaves out stands for itself.

    Unreachable states play no part. If it holds, the target's law under mapped actions is the source's image.

    Args:
        source: Any ordinary transducer.
        target: The transducer to carry it into.
        states: From the source's states to the target's.
        actions: The same for actions.
        outputs: The same for outputs.

    Cost: linear in the transitions.
    Reference: Rosas, Boyd and Baltieri, "AI in a vat", Definition 4, with the joint law pushed forward.

    >>> from exactvat import quotient, zoo
    >>> reduced = quotient(zoo.deck())
    >>> bool(homomorphism(zoo.deck(), reduced.model, reduced.block_of))
    True
    """
    subject = Subject.of(ordinary(source, "a homomorphism"), ordinary(target, "a homomorphism"))
    state_map = _total("state", states, source.states, source.reachable_states(), target.states, str)
    action_map = _total("action", actions, source.actions, source.actions, target.actions, str)
    output_map = _total("output", outputs, source.outputs, source.outputs, target.outputs, to_output)
    proof = {
        "states": state_map,
        "actions": action_map,
        "outputs": [[written_output(old), written_output(new)] for old, new in output_map.items()],
    }

    def misfits(instance: Subject[Transducer]) -> Iterator[Misfit]:
        ours, theirs = map(_laws, instance.models)
        possible = set(instance.model.reachable_states())
        for (state, action), law in ours.items():
            if state is None or state in possible:
                image: dict[tuple[Any, str], Weight] = {}
                for (output, following), p in law.items():
                    branch = None if output is None else output_map[output], state_map[following]
                    image[branch] = image.get(branch, ZERO) + p
                other = theirs[state_map.get(state), action_map.get(action)]
                for branch in (*image, *other):
                    if (left := image.get(branch, ZERO)) != (right := other.get(branch, ZERO)):
                        yield Misfit(state, action, *branch, to_number(left), to_number(right), instance.public_point)

    def attempt(instance: Subject[Transducer], work: Work) -> Finding[Misfit]:
        misfit = next(misfits(instance), None)
        return Finding(lambda: proof, None if misfit is None else lambda: misfit)

    return Homomorphism.of("homomorphism", subject, attempt, DEFAULT_LIMIT)


def _laws(model: Transducer) -> dict[tuple[str | None, str | None], dict[tuple[Any, str], Weight]]:
    """By state and action. The start is the law from no state under no action."""
    laws: dict[tuple[str | None, str | None], dict[tuple[Any, str], Weight]]
    laws = {(None, None): {(None, model.states[state]): p for state, p in model._graph.start_vector().items()}}
    for state, action, output, target, p in model._weighted_rows():
        laws.setdefault((state, action), {})[output, target] = p
    return laws


def _total(
    kind: str,
    given: Mapping[Any, Any] | None,
    known: Sequence[Any],
    needed: Sequence[Any],
    images: Sequence[Any],
    spell: Callable[[Any], Any],
) -> dict[Any, Any]:
    with located(f"the {kind} map"):
        mapping = {spell(old): spell(new) for old, new in (given or {}).items()}
        domain, codomain = numbered(known, kind), numbered(images, kind)
        for old in mapping:
            number_of(old, domain, kind)
        for name in needed:
            if mapping.get(name, name) not in codomain:
                raise InputError(
                    f"it takes {quoted(str(name))} to {quoted(str(mapping.get(name, name)))}, which the target lacks"
                )
    return {name: mapping.get(name, name) for name in needed}
