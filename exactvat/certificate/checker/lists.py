"""The claim "all": several claims about the same models."""

from __future__ import annotations

from typing import Any

from .kernel.certificates import prove
from .kernel.reading import LAYERS, fields, items, need, show, spend
from .kernel.theorems import Theorem


def prove_all(whole_list: Any, certificate: Any) -> tuple[str, list[Theorem]]:
    fields(whole_list["proof"], "the proof", "claims")
    need(parts := items(whole_list["proof"]["claims"], "claims"), "there are no claims")
    spend(10 * (len(parts) - 1) * len(show(certificate["models"])))  # each claim reads the models again
    statements, doubts = [], []
    for part in parts:
        fields(part, "a claim", "claim point proof")
        statement, in_doubt = prove(part, certificate)
        statements.append(f"{part['claim']} ({statement})")
        doubts += in_doubt
    return "; ".join(statements), doubts


LAYERS["lists of claims"] = prove_all
