"""What a reader of a verdict must know besides: the options and repairs that shaped it, and what it leaves out."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from decimal import ROUND_CEILING
from fractions import Fraction

from exactvat.errors import UndecidedError, abridged, quoted
from exactvat.exact.numbers.rounding import approximately
from exactvat.exact.numbers.weights import to_number
from exactvat.exact.parametric.solver import public
from exactvat.model.base import Model
from exactvat.model.building.python_numbers import to_rational
from exactvat.model.names import Word, parts_of
from exactvat.model.parameters.region import Region
from exactvat.model.provenance import Provenance
from exactvat.theory.core.models_asked import Subject
from exactvat.wording import counted, listed, model_option, option, written_point

WITH_INFO = " with info "
"""In the exact name of an environment's output, it stands between the observation and its info."""
_OPPOSITE = {"<": ">=", ">=": "<", ">": "<=", "<=": ">", "==": "!=", "!=": "=="}


def at_most(bound: Fraction) -> str:
    """Rounded up, so that it is still a bound."""
    return approximately(to_rational(bound), 2, ROUND_CEILING)


def everywhere(subject: Subject[Model]) -> str:
    assumed = dict.fromkeys(map(str, subject.assumptions))
    phrase = f", for all admissible values of {', '.join(subject.parameters)}" if subject.parameters else ""
    return phrase + (f" (assuming {', '.join(assumed)})" if assumed else "")


def steps_covered(subject: Subject[Model], count: int) -> str:
    """So many steps from the start, in words that say whether a reset is one of them."""
    steps = counted(count, "step")
    resetting = [label for label, model in zip(subject.labels, subject.models, strict=True) if model.reset is not None]
    if count and resetting:
        reset = "the reset" if len(resetting) == len(subject.models) else f"the reset of {resetting[0]}"
        return f"{steps} (only {reset})" if count == 1 else f"{steps} (the first is {reset})"
    return f"{steps} after the reset" if any(source.no_first_observation for source in subject.sources) else steps


def source_qualifiers(sources: Sequence[Provenance], names: Sequence[str]) -> Iterator[str]:
    def shared(phrases: list[str]) -> list[str]:
        if len(set(phrases)) == 1:
            return [phrases[0]] if phrases[0] else []
        return [f"{phrase} in {name}" for phrase, name in zip(phrases, names, strict=True) if phrase]

    yield from shared(["ignoring rewards" if source.ignore_rewards else "" for source in sources])
    yield from shared([f"with {written_point(dict(source.fixed))}" if source.fixed else "" for source in sources])
    yield from shared(["without the first observation" * source.no_first_observation for source in sources])
    options = (" ".join(option(*choice) for choice in source.choices) for source in sources)
    yield from shared([f"read with {text}" if text else "" for text in options])
    for remark in dict.fromkeys(remark for source in sources for remark in source.remarks):
        yield from shared([remark * (remark in source.remarks) for source in sources])
    if change := max(source.largest_repair for source in sources):
        yield f"after repairs of at most {at_most(change)}"


def qualifiers(subject: Subject[Model]) -> list[str]:
    return [*matching(subject), *source_qualifiers(subject.sources, subject.labels)]


def matching(subject: Subject[Model]) -> list[str]:
    phrases = []
    if "match" in subject.options:
        phrases.append("matching names by position")
    if "rename" in subject.options:
        phrases.append(
            "renaming " + ", ".join(f"{quoted(old)} to {quoted(new)}" for old, new in subject.options["rename"])
        )
    if "shared_actions" in subject.options:
        phrases.append(f"on the shared actions {listed(subject.model.actions)}")
    return phrases


def pair_notes(pair: Subject[Model]) -> Iterator[str]:
    left, right = pair.models
    names = pair.labels
    if left.discount is not None and right.discount is not None and left.discount != right.discount:
        first, second = (approximately(to_rational(model.discount), 15) for model in pair.models)
        yield f"The discounts differ ({first} and {second}), but a discount is no part of the interface."
    if (left.reset is None) != (right.reset is None):
        shows = names[left.reset is None]
        remedy = model_option("no_first_observation")
        yield f"Only {shows} shows something before the first action. To leave that out, use {remedy}."
    if set(left.observations).isdisjoint(right.observations):
        remedy = f"use {option('match', 'position')} or {option('rename')}"
        yield f"The models have no observation in common. If only the names differ, {remedy}."
    elif _has_rewards(left) != _has_rewards(right):
        remedy = model_option("ignore_rewards")
        yield f"Only {names[_has_rewards(right)]} gives rewards. To leave them out, use {remedy}."
    for side, other in ((0, 1), (1, 0)):
        if (shared := set(pair.models[side].parameters)) and shared <= set(pair.models[other].parameters):
            yield from _narrowing(pair.models[side], pair.models[other], names[side], names[other])


def info_note(pair: Subject[Model]) -> Iterator[str]:
    """If two environments show one observation with other info."""
    ours, theirs = (set(model.provenance.values.values()) for model in pair.models)
    shared = {value.name for value in ours} & {value.name for value in theirs}
    if own := sorted(x.exact_name for x in ours ^ theirs if x.name in shared and WITH_INFO in x.exact_name):
        remedy = f"To leave info out, use {option('ignore_info', True)}."
        yield f"Their info differs, which an agent can see: only one shows {abridged(own[0], 100)}. {remedy}"


def _narrowing(model: Model, other: Model, name: str, other_name: str) -> Iterator[str]:
    excluded = [(weight, _OPPOSITE[relation]) for (weight, relation), *rest in Region(model).clauses if not rest]
    theirs = {str(clause) for clause in Region(other).clauses}
    excluded = [
        (weight, relation) for weight, relation in excluded if str([(weight, _OPPOSITE[relation])]) not in theirs
    ]
    with contextlib.suppress(UndecidedError):
        if excluded and (point := Region(other).find(excluded)) is not None:
            yield (
                f"{name} narrows the parameters of {other_name}: it does not admit {written_point(public(point))}. "
                "The verdict covers only values that both admit."
            )


def _has_rewards(model: Model) -> bool:
    return any(parts_of(output)[1] for output in model.outputs)


def rounding_note(pair: Subject[Model], word: Word, gap: Fraction, point: dict[str, Fraction]) -> Iterator[str]:
    """A long word is improbable in both models, so the gap is judged in its last step, given the steps before."""
    # A step's probability is a product of two rounded numbers, each of which may be off by a unit.
    rounding = 2 * sum(max(source.rounding, source.largest_repair) for source in pair.sources)
    if rounding:
        model = pair.model._fixed_at({name: to_rational(value) for name, value in point.items()})
        if gap <= rounding * to_number(model._weight_of(word[:-1])):
            yield f"The difference is no larger than the rounding in the files ({at_most(Fraction(rounding))} a step)."
