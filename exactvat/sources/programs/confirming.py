"""Whether a certificate's models are those of some worlds that are run again, as far as its claim needs them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from exactvat.errors import InvalidCertificateError
from exactvat.exact.work import DEFAULT_LIMIT, Work
from exactvat.model.base import Model, under_joint_equations
from exactvat.model.names import Pattern
from exactvat.model.native.document import from_document, read_output, to_document
from exactvat.model.transducer import Transducer
from exactvat.model.world.explorer import UNLIMITED
from exactvat.theory.comparison.bisimulation import bisimilar
from exactvat.theory.comparison.equivalence import equivalent
from exactvat.theory.comparison.name_matching import matched, with_value_names
from exactvat.theory.comparison.unlisted import explorer_of, listed_within

_SAME_FOR_BISIMILAR_MODELS = re.compile(
    "(not-|infinite-)?(equivalent.*|bisimilar|distance.*|(carried-)?risk.*|quotient|minimal.*|nonnegative-bounds|epsilon)"
)


def is_run(model: Model) -> bool:
    return isinstance(model, Transducer) and (model._program is not None or model._explorer is not None)


def is_comparison(claim: str) -> bool:
    """Whether the names of its two models were matched."""
    return bool(re.fullmatch("(not-)?(equivalent.*|bisimilar|distance.*|carried-risk.*)", claim))


def confirm(certificate: dict[str, Any], models: Sequence[Model], labels: Sequence[str]) -> None:
    """The states of a program have no names of their own, so its behaviour is compared, and not its listing."""
    claim, proof, sources, options = (certificate[key] for key in ("claim", "proof", "sources", "options"))
    word = tuple((a, None if y is None else read_output(y)) for a, y in proof["word"]) if "word" in proof else None
    steps = proof.get("horizon") if word is None else len(word)
    followed = None if options.keys() & {"rename", "match"} else word  # it is not in the second program's names then
    parts = []
    for label, model, source in zip(labels, models, sources, strict=False):
        part = _listed(model, source, steps, followed)
        if not _states_all_assumptions(source, part) and (program := getattr(model, "_program", None)):
            # Other questions may have led this object into steps that assume more than the certificate's do.
            part = _listed(program.afresh(model.provenance), source, steps, followed)
        if not _states_all_assumptions(source, part):
            raise InvalidCertificateError(f"the certificate leaves out an assumption or a repair of {label}")
        parts.append(part)
    if len(parts) == 2 and is_comparison(claim):
        parts[:] = under_joint_equations(matched(*parts, **options)[:2])
    embedded = list(map(from_document, certificate["models"][: len(parts)]))
    names = {name for model in embedded for name in model.observations}
    for label, part, model, source in zip(labels, parts, embedded, sources, strict=False):
        part = _in_names(part, names)
        if not source.get("unexplored"):
            is_same = to_document(part) == to_document(model) or (
                bool(_SAME_FOR_BISIMILAR_MODELS.fullmatch(claim)) and _bisimilar(part, model)
            )
        elif word is not None:
            is_same = part._weight_of(word) == model._weight_of(word)
        else:
            is_same = set(part.actions) == set(model.actions) and bool(equivalent(part, model, horizon=steps))
        if not is_same or (part.reset is None) != (model.reset is None):
            raise InvalidCertificateError(f"{label} is not the model in the certificate")


def _states_all_assumptions(source: dict[str, Any], part: Model) -> bool:
    stated = set(source.get("remarks", ()))
    if "program" not in source:  # a certificate of release 0.2.0, which says nothing of info
        stated.add("without its info")
    return stated.issuperset(part.provenance.remarks) and (not part.provenance.repairs or "repaired_rows" in source)


def _in_names(part: Model, names: set[str]) -> Model:
    """A certificate names a value in full wherever its short name was not enough to tell it from another."""
    values = part.provenance.values.items()
    return with_value_names(part, {x: x.exact_name if x.exact_name in names else name for name, x in values})


def _listed(model: Model, source: dict[str, Any], steps: int | None, word: Pattern | None) -> Model:
    """Read as the certificate says, and listed as far as it was there."""
    if not isinstance(model, Transducer):
        return model._unchecked()
    if model._program is not None:
        in_release_0_2 = ["time_limit"] if source.get("time_limit") else []
        model = model._program.comparing(source.get("program", {}).get("compares", in_release_0_2), model.provenance)
    if (explorer := explorer_of(model)) is None or not source.get("unexplored") or steps is None:
        return model._unchecked()
    if word is None:
        return listed_within([model], steps, DEFAULT_LIMIT)[0]
    if not {action for action, _ in word} <= set(model.actions):
        raise InvalidCertificateError("its word has an action that the given model lacks")
    return model._part(explorer.touched_by(word, Work(UNLIMITED)))


def _bisimilar(left: Model, right: Model) -> bool:
    if not isinstance(left, Transducer) or not isinstance(right, Transducer):
        return False
    return set(left.actions) == set(right.actions) and bool(bisimilar(left, right))
