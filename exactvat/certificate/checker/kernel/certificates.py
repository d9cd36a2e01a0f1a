"""From a certificate to its theorem, and to the words for that."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from .models import Model
from .reading import EFFORT, LAYERS, LIMIT, InvalidError, UnreadableError, fields, items, layer, need, show, spend
from .theorems import CLAIMS, Theorem, derive

FORMAT, FILE_KEYS = "exactvat.certificate/1", ("file", "sha256", "format")
READING_KEYS = "ignore_rewards no_first_observation observe number_choices reward time_limit"
READING_KEYS += " ignore_info ignore_time_limit tick python start"
SHAPING_KEYS = f"{READING_KEYS} set repaired_rows largest_repair remarks".split()
MISFITS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, RecursionError)


class Verified(NamedTuple):
    claim: str
    statement: str  # what was proved, with every option and repair that the certificate states
    digests: list[str]
    doubts: list[Theorem]  # those that rest on a solver's word


def prove(part: Any, certificate: Any) -> tuple[str, list[Theorem]]:
    """The statement of one claim, and its theorem if that is in doubt."""
    claim, proof, sources = part["claim"], part["proof"], certificate["sources"]
    rule = CLAIMS.get(claim) or layer(f"claim {show(claim)}")
    fields(proof, "the proof", rule.keys)
    documents, models = items(certificate["models"], "list of models", len(rule.kinds)), list[Model]()
    is_symbolic = part["point"] != {} or any(x.get(k, []) != [] for x in documents for k in ("parameters", "assume"))
    parameters = layer("parameters")(part, documents) if is_symbolic else None
    for document, source, kinds in zip(documents, sources, rule.kinds, strict=True):
        need(document["format"] in kinds, f"the claim is not about the format {show(document['format'])}")
        reader = parameters.read if parameters else LAYERS.get(document["format"], Model)
        models.append(reader(document, source, sum(len(model.rows) for model in models)))
    theorem = derive(rule, claim, proof, models)
    need(part["point"] or "doubt" not in theorem.facts, "only a claim about parameters may be left to a solver")
    statement = parameters.quantified(theorem) if parameters else ", and ".join(theorem.clauses())
    if any("unexplored" in source for source in sources):
        statement += layer("partly listed models")(claim, proof, models)
    is_open = theorem.facts.keys() & {"doubt", "formula"} or (parameters and parameters.open_sums)
    return statement, [theorem] if is_open else []


def verify(certificate: Any, expect: str | None = None, limit: int = LIMIT) -> Verified:
    """Raises `UnreadableError`, `InvalidError` or `LimitError` unless the certificate proves its claim."""
    EFFORT.left = limit
    try:
        if (found := certificate.get("format") if isinstance(certificate, dict) else None) != FORMAT:
            raise UnreadableError(f"format: expected {show(FORMAT)}, found {found!a:.60}")
        fields(certificate, "the certificate", "format claim models proof point sources options")
        spend(10 * len(show(certificate | {"models": []})))
        claim, context, digests = certificate["claim"], shaping(certificate), []
        for document in certificate["models"]:
            spend(10 * len(text := json.dumps(document, sort_keys=True).encode()))
            digests.append(hashlib.sha256(text).hexdigest())
        name = "systems" if any("parts" in x for x in certificate["sources"]) else "lists of claims" * (claim == "all")
        statement, doubts = (layer(name) if name else prove)(certificate, certificate)
    except MISFITS as error:
        raise InvalidError(f"a value does not fit its place: {error!a}") from None
    proved = [claim, *(part["claim"] for part in certificate["proof"].get("claims", []))]
    need(expect in (None, *proved), f"it proves {show(claim)}, not {show(expect)}")
    return Verified(claim, statement + context, digests, doubts)


def shaping(certificate: Any) -> str:
    """What the certificate states of how its models were made."""
    fields(certificate["options"], "the options", "match? rename? shared_actions?")
    stated, networks = dict(certificate["options"]), ""
    for i, source in enumerate(items(certificate["sources"], "sources", len(certificate["models"])), 1):
        fields(source, "a source", "? ".join([*FILE_KEYS, *SHAPING_KEYS, "weights? program? unexplored? parts?"]))
        need(len({key in source for key in FILE_KEYS}) == 1, "a source names a file only in part")
        need(type(source.get("format", "")) is str and type(source.get("program", {})) is dict, "malformed source")
        keys = [*SHAPING_KEYS, "format"] if "-" in source.get("format", "") else SHAPING_KEYS  # such as "dot-mealy"
        stated |= {f"{key} of model {i}": value for key, value in source.items() if key in keys}
        networks += layer("networks")(i, source["weights"]) if "weights" in source else ""
    return (f", after these options and repairs: {show(stated)}" if stated else "") + networks


def describe(certificate: Any, verified: Verified, comparisons: Sequence[str] = ()) -> str:
    """`comparisons` say what the first few models were compared with."""
    lines = [f"{'CONDITIONAL' if verified.doubts else 'VALID'}: {verified.claim}: {verified.statement}."]
    lines += ["  NOT PROVED: this rests on a solver's answer to the query that --smtlib writes."] * any(verified.doubts)
    for i, digest in enumerate(verified.digests):
        model, source = certificate["models"][i], certificate["sources"][i]
        size = f"states: {len(model['states'])}" if "states" in model else f"steps: {model.get('horizon', 0) + 1}"
        size = layer("outlines")(model) if "parts" in source else f"{size}, actions: {show(model['actions'])}"
        assumed = f", assuming {show(model['assume'])}" if model.get("assume") else ""
        lines += [f"  model {i + 1}: {size}{assumed}", f"    digest {digest}"]
        origin = [f"{key} {show(source[key])}" for key in ("file", "sha256", "weights", "program") if key in source]
        unverified = f"{', '.join([*origin, 'options and repairs'])}: not verified"
        lines += [f"    {comparisons[i]}"] if i < len(comparisons) else [f"    {unverified}"] * bool(source)
    return "\n".join(lines)
