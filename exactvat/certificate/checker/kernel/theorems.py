"""Rules, and the theorems that they make."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from .models import Model
from .reading import need

Proof = dict[str, Any]
Facts = dict[str, Any]  # what a rule has established, for its wording and for later rules
CLAIMS: dict[str, Rule] = {}


class Rule(NamedTuple):
    conclude: Callable[..., Facts]  # takes the claim, the proof, and the premises or else the models
    kinds: Sequence[Collection[str]]  # the formats that each model may have
    keys: str  # of the proof
    wording: Sequence[str]  # templates for the facts and premises; with parameters, a second one is about the point
    premises: Sequence[Rule]


class Theorem(NamedTuple):
    """Only `derive` makes one. If its facts hold a "doubt" or a "formula", it is true only on a solver's word."""

    rule: Rule
    models: Sequence[Model]
    facts: Facts
    premises: Sequence[Theorem]

    def clauses(self) -> list[str]:
        return [text.format(*(p.clauses()[0] for p in self.premises), **self.facts) for text in self.rule.wording]


def proves(claims: str, kinds: Any, keys: str, *wording: str, premises: Sequence[Rule] = ()) -> Callable[..., Rule]:
    def register(conclude: Callable[..., Facts]) -> Rule:
        CLAIMS.update(dict.fromkeys(claims.split(), rule := Rule(conclude, kinds, keys, wording, premises)))
        return rule

    return register


def derive(rule: Rule, claim: str, proof: Proof, models: Sequence[Model]) -> Theorem:
    """The premises come first, from the same proof and from as many of the models as each takes."""
    premises = [derive(premise, claim, proof, models[: len(premise.kinds)]) for premise in rule.premises]
    need(not any("doubt" in premise.facts for premise in premises), "a premise may not be left to a solver")
    return Theorem(rule, models, rule.conclude(claim, proof, *(premises or models)), premises)
