"""Whether a generalised transducer's values are probabilities. That is undecidable, so it may stay unknown."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from exactvat.certificate.format import Certificate, written_pattern
from exactvat.errors import InputError, UndecidedError
from exactvat.exact.graphs.orbits import Orbit
from exactvat.exact.numbers.weights import to_number
from exactvat.exact.parametric.solver import is_rational
from exactvat.exact.work import DEFAULT_LIMIT, OutOfWorkError, Work
from exactvat.model.base import Model, checked_model
from exactvat.model.names import Word
from exactvat.model.table import InterfaceTable
from exactvat.model.transducer import Transducer
from exactvat.theory.comparison.listed_equivalence import as_they_stand
from exactvat.theory.core import caveats, layout
from exactvat.theory.core.decision import Decision, Verdict
from exactvat.theory.core.models_asked import Subject
from exactvat.theory.minimal.linear import minimal_linear
from exactvat.theory.minimal.nonnegative_search import cone_model
from exactvat.theory.time.anticipation import Dependence, anticipation_free
from exactvat.wording import counted, model_option, option, whole_number

MOST_VECTORS = 200_000


@dataclass(frozen=True)
class NegativeWord:
    """A word whose value is negative, and so is no probability."""

    word: Word
    value: Fraction
    point: dict[str, Fraction]


@dataclass(frozen=True, kw_only=True, eq=False)
class Validity(Decision[NegativeWord | Dependence]):
    """Whether a generalised transducer's values are probabilities."""

    model: Transducer | None = None
    """If it holds: an equivalent ordinary transducer, which is the proof."""
    checked_length: int | None = None
    """If it is unknown: no word of up to this many steps is negative."""

    @cached_property
    def certificate(self) -> Certificate:
        if self.model is None:
            return super().certificate
        same = as_they_stand(self.subject.model, self.model, self.limit).certificate
        return self.subject.certificate(self.claim, same["point"], same["proof"], self.model)

    def question(self) -> str:
        return f"the values of {self.subject.labels[0]} are probabilities"

    def explanation(self) -> tuple[str, Iterable[str]]:
        witness, headline = self.witness, f"Not valid: the values of {self.subject.labels[0]} are not probabilities"
        if isinstance(witness, NegativeWord):
            return headline, [
                "",
                f"This word has the value {layout.both_forms(witness.value)}:",
                *layout.steps(witness.word),
            ]
        if witness:
            return headline, witness.lines()
        size = counted(len(self.model.states) if self.model else 0, "state")
        return f"Valid: {self.question()}", [f"An ordinary transducer with {size} gives every word the same value."]


def valid(model: Model, *, length: int = 12, limit: int = DEFAULT_LIMIT) -> Validity:
    """Decide whether a generalised transducer's values are probabilities: consistent, and never negative.

    It fails with a word, and holds with an equivalent ordinary transducer. The question is undecidable, so without
    either the verdict is unknown beyond `checked_length`.

    Args:
        model: A transducer, ordinary or generalised.
        length: The most steps of a negative word to look for.
        limit: Units of work before the verdict is unknown.

    Cost: the rank, and then a search that may be exponential in `length`.

    >>> from exactvat import GeneralisedTransducer
    >>> coins = [(s, "-", y, s, p) for s, h in (("x", 0.5), ("z", 0.6)) for y, p in (("H", h), ("T", 1 - h))]
    >>> len(valid(GeneralisedTransducer(coins, {"x": 2, "z": -1})).witness.word)
    4
    """
    whole_number("length", length)
    whole_number("limit", limit)
    if isinstance(checked_model(model), InterfaceTable):
        raise InputError("a table is checked when it is read, so it is valid")
    subject = Subject.of(model)
    unknown = Validity(claim="valid", subject=subject, verdict=Verdict.UNKNOWN, limit=limit)
    if isinstance(model, Transducer):
        return replace(unknown, verdict=Verdict.HOLDS, model=model)
    consistency = anticipation_free(model, limit=limit)
    if consistency.verdict is not Verdict.HOLDS:
        keys = "verdict", "witness", "point", "reason", "prove"
        return replace(unknown, **{key: getattr(consistency, key) for key in keys})
    try:
        for instance in itertools.chain(subject.instances(), _negative_instances(subject)):
            result = _search(unknown, instance, length, Work(limit))
            if result.witness or model._graph.rational:
                return result
    except UndecidedError as error:
        return replace(unknown, reason=str(error))
    remedy = f"fix the parameters with {model_option('set')}"
    return replace(unknown, reason=f"no negative word was found at the points that were tried; {remedy}")


def _negative_instances(subject: Subject[Model]) -> Iterator[Subject[Model]]:
    """At points where z3 makes one of the first few words negative."""
    graph = subject.model._graph
    for vector in itertools.islice(queue := [graph.start_vector()], 50):
        queue += graph.images(vector).values()
        if (point := subject.region.find([(graph.value(vector), "<")])) is not None and is_rational(point):
            yield subject.at(point)


def _search(unknown: Validity, instance: Subject[Model], length: int, work: Work) -> Validity:
    model = instance.model

    def holds(proof: Transducer) -> Validity:
        return replace(unknown, verdict=Verdict.HOLDS, model=proof)

    minimal = minimal_linear(model, limit=unknown.limit).model
    for candidate in (model, minimal):
        with contextlib.suppress(InputError):
            if candidate._graph.final is None:
                return holds(Transducer._from_parts(candidate._parts_for(candidate._graph, candidate.states)))
    orbit, checked = Orbit(minimal._graph, work), 0
    with contextlib.suppress(OutOfWorkError):
        while checked < length and len(orbit) < MOST_VECTORS and not orbit.complete and orbit.negative is None:
            orbit.expand_layer()
            checked += 1
    if orbit.negative is not None:
        word = minimal._word(orbit.word(orbit.negative))
        witness, proof = (
            NegativeWord(word, to_number(model._weight_of(word)), instance.public_point),
            {"runs": [written_pattern(word)]},
        )
        return replace(unknown, verdict=Verdict.FAILS, witness=witness, point=witness.point, prove=lambda: proof)
    if orbit.complete:
        return holds(Transducer._from_parts(minimal._parts_for(orbit.as_graph(), [f"b{i}" for i in range(len(orbit))])))
    for size in (
        () if not unknown.subject.model._graph.rational else range(minimal._graph.size, minimal._graph.size + 2)
    ):
        if found := cone_model(minimal, size):
            return holds(found)
    remedy = f"look further with {option('length')}" if checked == length else "the search grew too large"
    findings = "no word up to there is negative, and no ordinary transducer was found"
    reason = f"it is unknown beyond {caveats.steps_covered(instance, checked)}: {findings}; {remedy}"
    return replace(unknown, reason=reason, checked_length=checked)
