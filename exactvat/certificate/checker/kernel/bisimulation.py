"""Bisimulation: the mixture rule for yes, and the splitting rule for no."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from .equivalence import System, difference, kept, vanishes
from .models import ORDINARY, Model, Row, Vector
from .reading import TERM, Number, collected, items, need, spend, whole
from .theorems import Facts, Proof, proves


def read_blocks(written: Any, *models: Model) -> dict[int, Vector]:
    """A partition as mixtures: each state stands for the first of its block. Unlisted states are blocks of one."""
    blocks, size = [items(block, "block") for block in items(written, "blocks")], sum(len(m.rows) for m in models)
    members = [whole(state, "the number of a state", size) for block in blocks for state in block]
    need(len(set(members)) == len(members), "a state is listed twice")
    return {state: {block[0]: 1} for block in blocks for state in block[1:]}


def split(proof: Proof, rows: dict[int, Row]) -> dict[int, int]:
    """The block of each state in `order` after the splits. Bisimilar states are never parted.

    That holds by induction: a union of blocks is a union of bisimulation classes, so bisimilar states enter it with
    equal probability under each letter.
    """
    order = [whole(state, "the number of a state") for state in items(proof["order"], "order")]
    block, sizes = dict.fromkeys(order, 0), [len(order)]
    need(len(block) == len(order), "a state is listed twice")
    entering = defaultdict(list)
    for state in order:
        for (letter, target), p in rows[state].items():
            need(target in block, f"the order lacks state {target}, which state {state} leads to")
            entering[target].append(((state, letter), p))
    for i, splitter in enumerate(items(proof["splitters"], "splitters")):
        low, high = (whole(end, "a place in the order") for end in items(splitter, "splitter", 2))
        spend(TERM // 2 * len(members := order[low:high]))
        need(sum(sizes[b] for b in {block[s] for s in members}) == len(members), f"splitter {i} is no union of blocks")
        signatures = defaultdict(set)
        for (state, letter), p in collected(edge for member in members for edge in entering[member]).items():
            signatures[state].add((letter, p))
        pieces = defaultdict(list)
        for state, signature in signatures.items():
            pieces[block[state], frozenset(signature)].append(state)
        for (parent, _), piece in pieces.items():
            block.update(dict.fromkeys(piece, len(sizes)))
            sizes[parent] -= len(piece)
            sizes.append(len(piece))
    return block


def gaps_of(system: System, mixtures: dict[int, Vector]) -> Collection[Number]:
    """The numbers that the mixture rule needs to be zero."""
    gaps: list[Number] = []
    vanishes(system, mixtures, need_zero=lambda numbers, _: gaps.extend(kept(dict(enumerate(numbers))).values()))
    return gaps


@proves("bisimilar", [ORDINARY, ORDINARY], "blocks cases?", "a bisimulation relates the two starts")
def bisimilar(claim: str, proof: Proof, left: Model, right: Model) -> Facts:
    """Without blocks, it is left to a solver that at each point one of the partitions in `cases` is stable."""
    system = difference(left, right)
    if proof["blocks"] is None:
        return {"doubt": [gaps_of(system, read_blocks(case, left, right)) for case in items(proof["cases"], "cases")]}
    vanishes(system, read_blocks(proof["blocks"], left, right))
    return {}


@proves("not-bisimilar", [ORDINARY, ORDINARY], "order splitters", "no bisimulation relates the two starts")
def not_bisimilar(claim: str, proof: Proof, left: Model, right: Model) -> Facts:
    block, start = split(proof, left.rows | right.rows), difference(left, right).start
    need(all(state in block for state in start), "the order lacks a start state")
    need(collected((block[state], p) for state, p in start.items()), "the starts put equal mass on every block")
    return {}
