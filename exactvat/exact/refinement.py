"""The coarsest stable partition: searched modulo a prime in O(m log n), then confirmed over the exact field."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from exactvat.exact.arrays import INDEX, Ints, indices
from exactvat.exact.compiled import Kernel, helper
from exactvat.exact.graph import Graph
from exactvat.exact.lumping import Lumping, lump
from exactvat.exact.residues import Modulus, add, multiply
from exactvat.progress import report


@dataclass(frozen=True, eq=False)
class Refinement:
    """A stable partition, and the proof that none is coarser.

    Each row of `splitters` is a slice of `order`. Splitting the single block by the weight into each of those sets in
    turn gives the partition, and each set is by then a union of blocks.
    """

    lumping: Lumping
    order: Ints
    splitters: Ints


def coarsest_partition(graph: Graph) -> Refinement:
    """States are only ever parted on a non-zero residue, so a partition that proves stable is the coarsest one."""
    attempts = graph.reductions()
    while True:
        report(f"refining {graph.size:,} states")
        block, count, order, splitters = _search(graph, *next(attempts))
        report(f"confirming {count:,} blocks exactly")
        lumping = lump(graph, block, count)
        if lumping.finals_agree and not len(lumping.unstable):
            return Refinement(lumping, order, splitters)


# Records keep what is read together in one cache line, and unsigned indices spare numba's test for negative ones.
_EDGE = np.dtype([("coefficient", np.int64), ("source", np.uint32)])
_STATE = np.dtype([("signature", np.int64), ("block", np.uint32), ("position", np.uint32)])
_BLOCK = np.dtype([(name, np.uint32) for name in ("begin", "end", "largest_begin", "largest_end")])
_PIECE = np.dtype([("signature", np.int64), *((name, np.uint32) for name in ("parent", "block", "slot", "cursor"))])
_TOUCH = np.dtype([("state", np.uint32), ("piece", np.uint32)])
_UNTOUCHED = -1


def _search(graph: Graph, modulus: Modulus, residues: Ints) -> tuple[Ints, int, Ints, Ints]:
    # numpy allocates, because it asks for huge pages and numba does not.
    size, columns = graph.size, list(graph.edges)
    if graph.final is not None:  # a loop with a letter of its own parts states whose final weights differ
        own = np.arange(size, dtype=INDEX)
        columns = [np.r_[pair] for pair in zip(columns, (own, 0 * own + graph.letters, own, graph.final), strict=True)]
    source, letter, target, weight = (column.view(np.uint32) for column in columns)
    offsets, entering = np.zeros(size + 2, np.uint32), np.empty(len(source), _EDGE)
    letter_hash = modulus.random(graph.letters + 1, "letters")
    _reverse(
        4 * graph.edge_count, source, letter, target, weight, residues, letter_hash, modulus.prime, offsets, entering
    )
    states, order, splitters = np.empty(size, _STATE), np.empty(size, np.uint32), np.empty((size, 2), np.uint32)
    scratch = np.zeros(size, _BLOCK), np.empty(size, _PIECE), np.empty(size, _TOUCH), np.zeros(4 * size, np.uint32)
    base = int(modulus.random(1, "splitters")[0])
    cost = 12 * graph.edge_count + 30 * size
    count = _refine(cost, offsets, entering, base, modulus.prime, states, order, splitters, *scratch)
    return indices(states["block"]), count, order.view(INDEX), splitters[:count].view(INDEX)


@Kernel
def _reverse(
    source: Any,
    letter: Any,
    target: Any,
    weight: Any,
    residues: Ints,
    letter_hash: Ints,
    prime: int,
    offsets: Any,
    entering: Any,
) -> None:
    """Sort the edges by target, each with its weight × hash(letter)."""
    counts, cursors = offsets[2:], offsets[1:]
    for state in target:
        counts[state] += 1
    for state in range(len(counts)):
        counts[state] += cursors[state]
    for i in range(len(source)):
        edge = entering[cursors[target[i]]]
        cursors[target[i]] += 1
        edge["source"], edge["coefficient"] = source[i], multiply(residues[weight[i]], letter_hash[letter[i]], prime)


@Kernel
def _refine(
    offsets: Any,
    entering: Any,
    base: int,
    prime: int,
    states: Any,
    order: Any,
    splitters: Any,
    blocks: Any,
    pieces: Any,
    touches: Any,
    slots: Any,
) -> int:
    """Split blocks by a signature: the sum of the coefficients of edges into splitter k, times `base` to the k.

    A block is a slice of `order`. When one falls apart, every piece but the largest becomes a splitter for the next
    round, so an edge is visited O(log n) times. Pieces are found by hashing, and nothing is sorted.
    """
    for i in range(len(states)):
        order[i], states[i]["position"], states[i]["block"], states[i]["signature"] = i, i, 0, _UNTOUCHED
    splitters[0, 0], splitters[0, 1], blocks[0]["end"] = 0, len(states), len(states)
    block_count, queued, used, power = 1, 1, 0, np.int64(1)

    while used < queued:
        touched = 0
        for splitter in range(used, queued):
            power = multiply(power, base, prime)
            for place in range(splitters[splitter, 0], splitters[splitter, 1]):
                for i in range(offsets[order[place]], offsets[order[place] + 1]):
                    state, term = states[entering[i]["source"]], multiply(entering[i]["coefficient"], power, prime)
                    if state["signature"] == _UNTOUCHED:
                        state["signature"], touches[touched]["state"] = term, entering[i]["source"]
                        touched += 1
                    else:
                        state["signature"] = add(state["signature"], term, prime)
        used = queued

        mask, piece_count, moving = 1, 0, 0
        while mask < 2 * touched - 1:
            mask = 2 * mask + 1
        for i in range(touched):
            state = states[touches[i]["state"]]
            signature, parent = state["signature"], state["block"]
            state["signature"] = _UNTOUCHED
            if signature == 0:  # no different from an untouched state
                continue
            slot = (signature + np.int64(parent) * 0x9E3779B1) & mask
            while slots[slot]:
                piece = pieces[slots[slot] - 1]
                if piece["signature"] == signature and piece["parent"] == parent:
                    break
                slot = (slot + 1) & mask
            else:
                piece = pieces[piece_count]
                piece["signature"], piece["parent"], piece["slot"], piece["cursor"] = signature, parent, slot, 0
                piece_count += 1
                slots[slot] = piece_count
            piece["cursor"] += 1  # for now, its size
            touches[moving]["state"], touches[moving]["piece"] = touches[i]["state"], slots[slot] - 1
            moving += 1

        for i in range(piece_count):
            piece = pieces[i]
            block, slots[piece["slot"]] = blocks[piece["parent"]], 0
            piece["block"], piece["cursor"] = piece["parent"], block["end"] - piece["cursor"]
            if piece["cursor"] != block["begin"]:  # or else it is all that is left of its parent
                blocks[block_count]["begin"], blocks[block_count]["end"] = piece["cursor"], block["end"]
                queued = _queue_smaller(block, piece["cursor"], block["end"], splitters, queued)
                piece["block"], block["end"] = block_count, piece["cursor"]
                block_count += 1
        for i in range(piece_count):
            block = blocks[pieces[i]["parent"]]
            if block["largest_end"]:
                queued = _queue_smaller(block, block["begin"], block["end"], splitters, queued)
                block["largest_begin"] = block["largest_end"] = 0

        for i in range(moving):
            state, piece = states[touches[i]["state"]], pieces[touches[i]["piece"]]
            displaced = order[piece["cursor"]]
            order[state["position"]], states[displaced]["position"] = displaced, state["position"]
            order[piece["cursor"]], state["position"], state["block"] = (
                touches[i]["state"],
                piece["cursor"],
                piece["block"],
            )
            piece["cursor"] += 1
    return block_count


@helper
def _queue_smaller(block: Any, begin: Any, end: Any, splitters: Any, queued: int) -> int:
    """Of this piece and the block's largest so far in this round, queue the smaller."""
    if end - begin > block["largest_end"] - block["largest_begin"]:
        begin, end, block["largest_begin"], block["largest_end"] = (
            block["largest_begin"],
            block["largest_end"],
            begin,
            end,
        )
    if begin == end:
        return queued
    splitters[queued, 0], splitters[queued, 1] = begin, end
    return queued + 1
