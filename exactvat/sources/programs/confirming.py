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
    proof, sources = certificate["proof"], certificate["sources"]
    word = tuple((action, None if y is None else read_output(y)) for action, y in proof.get("word", ()))
    steps = len(word) if "word" in proof else proof.get("horizon")
    followed = word if "word" in proof and not certificate["options"].keys() & {"rename", "match"} else None
    parts = [_listed(model, source, steps, followed) for model, source in zip(models, sources, strict=False)]
    for label, part, source in zip(labels, parts, sources, strict=False):
        # A certificate from before programs were recorded says nothing of info either.
        stated = {*source.get("remarks", ()), *["without its info"] * ("program" not in source)}
        if not stated.issuperset(part.provenance.remarks) or (
            part.provenance.repairs and "repaired_rows" not in source
        ):
            raise InvalidCertificateError(f"the certificate leaves out an assumption or a repair of {label}")
    if len(parts) == 2 and is_comparison(certificate["claim"]):
        parts[:] = under_joint_equations(matched(*parts, **certificate["options"])[:2])
    embedded = list(map(from_document, certificate["models"][: len(parts)]))
    names = {name for model in embedded for name in model.observations}
    for label, part, model, source in zip(labels, parts, embedded, sources, strict=False):
        values = part.provenance.values.items()
        part = with_value_names(part, {x: x.exact_name if x.exact_name in names else name for name, x in values})
        if not source.get("unexplored"):
            is_same = to_document(part) == to_document(model) or (
                bool(_SAME_FOR_BISIMILAR_MODELS.fullmatch(certificate["claim"])) and _bisimilar(part, model)
            )
        elif "word" in proof:
            is_same = part._weight_of(word) == model._weight_of(word)
        else:
            is_same = set(part.actions) == set(model.actions) and bool(equivalent(part, model, horizon=steps))
        if not is_same or (part.reset is None) != (model.reset is None):
            raise InvalidCertificateError(f"{label} is not the model in the certificate")


def _listed(model: Any, source: dict[str, Any], steps: int | None, word: Pattern | None) -> Model:
    if isinstance(model, Transducer) and model._program is not None:
        model = model._program.comparing(
            source.get("program", {}).get("compares", _older_view(source)), model.provenance
        )
    if (explorer := explorer_of(model)) is not None and source.get("unexplored") and steps is not None:
        if word is None:
            return listed_within([model], steps, DEFAULT_LIMIT)[0]
        if not {action for action, _ in word} <= set(model.actions):
            raise InvalidCertificateError("its word has an action that the given model lacks")
        return model._part(explorer.touched_by(word, Work(UNLIMITED)))  # type: ignore[no-any-return]
    return model._unchecked()  # type: ignore[no-any-return]


def _older_view(source: dict[str, Any]) -> list[str]:
    return ["time_limit"] * bool(source.get("time_limit"))


def _bisimilar(left: Any, right: Any) -> bool:
    both_ordinary = isinstance(left, Transducer) and isinstance(right, Transducer)
    return both_ordinary and set(left.actions) == set(right.actions) and bool(bisimilar(left, right))
