"""The paper's classes of transducers and interfaces."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

from exactvat.certificate.format import (
    Certificate,
    Proof,
    mixtures_proof,
    partition_proof,
    splits_proof,
    written_pattern,
)
from exactvat.errors import quoted
from exactvat.exact.graphs.derived import Branch, Label, NonZero, System
from exactvat.exact.graphs.walks import EMPTY, Walks
from exactvat.exact.numbers.weights import ONE, ZERO, Weight, total
from exactvat.exact.partition.refinement import coarsest_partition
from exactvat.exact.work import DEFAULT_LIMIT, Work
from exactvat.model.base import Model
from exactvat.model.names import unknown_name
from exactvat.model.native.document import written_output
from exactvat.model.transducer import Transducer, ordinary
from exactvat.theory.classes import kernel_classes
from exactvat.theory.core import caveats, layout
from exactvat.theory.core.decision import Decision, Finding, Result, Verdict
from exactvat.theory.core.models_asked import Subject
from exactvat.wording import whole_number, written_point

CLASSES = {
    "input_moore": "a state's output ignores the action",
    "output_moore": "a state's move ignores its output",
    "io_moore": "a state's output ignores the action, and its move ignores the output",
    "unifilar": "the state, action and output determine the next state",
    "counifilar": "the next state, action and output determine the state",
    "action_agnostic": "a state's move ignores the action",
    "action_unifilar": "the state and action determine the next state",
    "action_counifilar": "the next state and action determine the state",
    "observable": "the history determines the state",
    "predictive": "the state says no more about the future than the history does",
    "memoryless": "each output depends on its own action alone",
    "fully_observable": "each output depends on the step before alone, so it can serve as the state",
    "last_output_is_state": "each output depends on its action and the output before alone, as in an MDP",
}

Memory: TypeAlias = tuple[int, int]
"""What a class lets the next output depend on: the last action and the last output, each -1 if not."""

_REMEMBERED: dict[str, Callable[[int, int], Memory]] = {
    "memoryless": lambda action, output: (-1, -1),
    "fully_observable": lambda action, output: (action, output),
    "last_output_is_state": lambda action, output: (-1, output),
}


@dataclass(frozen=True)
class Breach:
    """What keeps a model out of a class."""

    reason: str
    point: dict[str, Fraction]


@dataclass(frozen=True, kw_only=True, eq=False)
class Membership(Decision[Breach]):
    """Whether a model is in the class `name`."""

    name: str

    def question(self) -> str:
        return f"in {self.subject.labels[0]}, {CLASSES[self.name]}"

    def explanation(self) -> tuple[str, Iterable[str]]:
        if self.witness:
            return f"Not {self.claim}: in {self.subject.labels[0]}, {self.witness.reason}", [
                f"The class needs that {CLASSES[self.name]}."
            ]
        return f"{self.claim.capitalize()}: {self.question()}", []


class Classification(Result, Mapping[str, Membership]):
    """A decision for each class, made when first asked for, by key or as an attribute."""

    def __init__(self, model: Model, limit: int) -> None:
        self.subject = Subject.of(ordinary(model, "classification").without_first_observation())
        self._limit, self._decided = limit, dict[str, Membership]()

    def _why_unknown(self) -> str | None:
        return next((f"{name}: {decision.reason}" for name, decision in self.items() if decision.reason), None)

    def __getitem__(self, name: str) -> Membership:
        if name not in CLASSES:
            raise KeyError(name)
        if name not in self._decided:
            self._decided[name] = _decide(self.subject, name, self._limit)
        return self._decided[name]

    def __getattr__(self, name: str) -> Membership:
        if name not in CLASSES:
            raise AttributeError(name)
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(CLASSES)

    def __len__(self) -> int:
        return len(CLASSES)

    @cached_property
    def certificate(self) -> Certificate:
        """One certificate for all the verdicts that are known."""
        known = [decision for decision in self.values() if decision.verdict is not Verdict.UNKNOWN]
        claims = [{key: decision.certificate[key] for key in ("claim", "point", "proof")} for decision in known]
        return Certificate(next(iter(known or self.values())).certificate, claim="all", proof={"claims": claims})

    def _facts(self) -> dict[str, Any]:
        answers = {name: None if decision.reason else bool(decision) for name, decision in self.items()}
        return answers | {"evidence": {name: decision.witness or decision.reason for name, decision in self.items()}}

    def __str__(self) -> str:
        def row(name: str, decision: Membership) -> tuple[str, str, str]:
            if decision.witness:
                there = f"when {written_point(decision.point)}, " if decision.point else ""
                return name, "no", there + decision.witness.reason
            return (name, "unknown", decision.reason) if decision.reason else (name, "yes", CLASSES[name])

        headline = f"The classes of {self.subject.labels[0]}{caveats.everywhere(self.subject)}"
        return layout.report(
            headline, caveats.qualifiers(self.subject), layout.table([row(*item) for item in self.items()])
        )


def classify(model: Model, *, limit: int = DEFAULT_LIMIT) -> Classification:
    """Decide which classes a model is in, each when first asked for. Unreachable states and a reset play no part.

    Args:
        model: Any ordinary transducer.
        limit: Units of work for each class before its verdict is unknown.

    Cost: linear for a class of kernels, a quotient for `predictive`, and an equivalence check for each of the rest.
    Reference: Rosas, Boyd and Baltieri, "AI in a vat", Lemmas 3 and 8.

    >>> from exactvat import zoo
    >>> classes = classify(zoo.golden_mean())
    >>> [name for name, decision in classes.items() if not decision]
    ['output_moore', 'io_moore', 'counifilar', 'action_unifilar', 'action_counifilar', 'memoryless']
    >>> classes.memoryless.witness.reason
    "output '0' has probability 1/2 under '-' after (no steps), but 0 under '-' after -:0"
    """
    whole_number("limit", limit)
    return Classification(model, limit)


def asked(model: Model, *, limit: int = DEFAULT_LIMIT, **keys: str) -> Classification | Membership:
    """A suite's key "class" asks about that class alone."""
    if "class" not in keys:
        return classify(model, limit=limit)
    if (name := keys["class"].replace("-", "_")) not in CLASSES:
        raise unknown_name("class", name, CLASSES)
    return classify(model, limit=limit)[name]


def _decide(subject: Subject[Transducer], name: str, limit: int) -> Membership:
    def attempt(instance: Subject[Transducer], work: Work) -> Finding[Breach]:
        proof: Callable[[], Proof]
        if name in kernel_classes.TESTS:
            proof, reason = dict, kernel_classes.TESTS[name](instance.model)
        elif name == "predictive":
            proof, reason = _predictive(instance.model)
        else:
            proof, reason = _Markov(instance.model, name, work).attempt()
        return Finding(proof, (lambda: Breach(reason, instance.public_point)) if reason else None)

    return Membership.of(name.replace("_", "-"), subject, attempt, limit, name=name)


def _predictive(model: Transducer) -> tuple[Callable[[], Proof], str | None]:
    """The states that one history leaves possible must have one future, which makes them bisimilar."""
    graph, states = model._graph.reachable_part()
    refinement = coarsest_partition(graph)
    block = dict(zip(map(model.states.__getitem__, states.tolist()), refinement.lumping.block.tolist(), strict=True))
    starts = list({block[state]: state for state in model.initial}.values())
    if len(starts) > 1:
        reason: str | None = f"it may start in {quoted(starts[0])} or in {quoted(starts[1])}"
    else:
        reason = kernel_classes.clash(model, lambda edge: edge[:3], lambda edge: block[edge.target])
    if reason:
        return lambda: splits_proof(refinement, states), f"{reason}, and those are not bisimilar"
    return lambda: partition_proof(refinement.lumping.block, states), None


_TRIED_FIRST = 4
"""So many histories, each with so many next steps, are tried before a larger chain is built. Most models fail there."""


class _Markov:
    """Read the next output's law off one history for each memory, and compare the model with the resulting chain."""

    def __init__(self, model: Transducer, name: str, work: Work) -> None:
        self.model, self.graph, self.walks = model, model._graph, Walks(model._graph, work)
        self.steps = list(zip(model._letter_action.tolist(), model._letter_output.tolist(), strict=True))
        self.remembered, self.ignores_action = _REMEMBERED[name], name == "fully_observable"
        self.history: dict[Memory, int] = {(-1, -1): EMPTY}
        for state, walk in self.walks.reaching().items():
            for letter, _, _ in self.graph.row(state):
                if (memory := self.remembered(*self.steps[letter])) not in self.history:
                    self.history[memory] = self.walks.extended(walk, [letter])

    def _law(self, walk: int) -> dict[tuple[int, int], Weight]:
        vector = self.walks.vector(walk)
        self.walks.work.spend(self.graph.cost(vector))
        mass, images = total(vector.values()), sorted(self.graph.images(vector).items())
        return {self.steps[letter]: total(image.values()) / mass for letter, image in images}

    def _chain_law(self, memory: Memory) -> dict[tuple[int, int], Weight]:
        law, actions = self._law(self.history[memory]), range(len(self.model.actions))
        return {(b, y): p for (a, y), p in law.items() if a == 0 for b in actions} if self.ignores_action else law

    def _early_failure(self) -> list[tuple[int, int]] | None:
        """A word on which the chain is wrong, if there is one just beyond the first few histories."""
        letters = {step: i for i, step in enumerate(self.steps)}
        for walk in itertools.islice(self.history.values(), _TRIED_FIRST):
            for step in itertools.islice(self._law(walk), _TRIED_FIRST):
                longer = self.walks.extended(walk, [letters[step]])
                ours, theirs = self._law(longer), self._chain_law(self.remembered(*step))
                for last in (last for last in ours if ours[last] != theirs.get(last, ZERO)):
                    return [*(self.steps[letter] for letter in self.walks.word(longer)), last]
        return None

    def attempt(self) -> tuple[Callable[[], Proof], str | None]:
        model, memories = self.model, {memory: i for i, memory in enumerate(self.history)}
        if len(memories) > _TRIED_FIRST**2 and (word := self._early_failure()):
            return self._failure(word)
        laws = [self._chain_law(memory) for memory in memories]

        def row(label: Label) -> Iterator[Branch]:
            side, state = label
            if side == 0:
                yield from ((self.steps[letter], (0, target), p) for letter, target, p in self.graph.row(state))
            elif state >= 0:
                yield from ((step, (1, memories.get(self.remembered(*step), -1)), p) for step, p in laws[state].items())

        start: dict[Label, Weight] = {(0, state): mass for state, mass in self.graph.start_vector().items()}
        outcome = System({**start, (1, 0): -ONE}, row, lambda label: ONE).decide(self.walks.work)
        if isinstance(outcome, NonZero):
            return self._failure([(action, output) for action, output in outcome.word])

        def written(action: int, output: int) -> list[Any]:
            return [
                None if action < 0 else model.actions[action],
                None if output < 0 else written_output(model.outputs[output]),
            ]

        def proof() -> Proof:
            entries = zip(memories, laws, strict=True)
            chain = [
                [written(*memory), [[*written(*step), str(p)] for step, p in law.items()]] for memory, law in entries
            ]
            return {"chain": chain, **mixtures_proof(outcome.mixtures())}

        return proof, None

    def _failure(self, word: list[tuple[int, int]]) -> tuple[Callable[[], Proof], str]:
        """The first step of `word` whose conditional probability is not the chain's."""
        model, walk, memory, letters = self.model, EMPTY, (-1, -1), {step: i for i, step in enumerate(self.steps)}
        for step in word:
            if (ours := self._law(walk).get(step, ZERO)) != (theirs := self._chain_law(memory).get(step, ZERO)):
                break
            walk, memory = self.walks.extended(walk, [letters[step]]), self.remembered(*step)
        output, actions = model.outputs[step[1]], (0 if self.ignores_action else step[0], step[0])
        histories = [model._word(self.walks.word(number)) for number in (self.history[memory], walk)]
        cases = [
            f"{p} under {quoted(model.actions[a])} after {layout.inline(history)}"
            for p, a, history in zip((theirs, ours), actions, histories, strict=True)
        ]
        runs = [written_pattern((*h, (model.actions[a], output))) for h, a in zip(histories, actions, strict=True)]
        return lambda: {"runs": runs}, f"output {quoted(str(output))} has probability {', but '.join(cases)}"
