"""The coarsest stable partition: searched modulo a prime in O(m log n), then confirmed over the exact field."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from exactvat.exact.compiled import Kernel, helper, prefetch
from exactvat.exact.graphs.graph import Graph
from exactvat.exact.graphs.index_arrays import INDEX, Ints
from exactvat.exact.numbers.residues import Modulus, add, multiply
from exactvat.exact.partition.lumping import Lumping, lump
from exactvat.progress import report


@dataclass(frozen=True, eq=False)
class Refinement:
    """A stable partition, and the proof that none is coarser.

    Each row of `splitters` is a slice of `order`. Splitting the single block by the weight into each of those sets in
    turn gives the partition, and each set is by then a union of blocks.
    """

    lumping: Lumping
    splitters: Ints
    _labels: Ints
    _begins: Ints
    """Where each label's states begin in `order`."""

    @cached_property
    def order(self) -> Ints:
        return np.argsort(self._begins[self._labels], kind="stable")


def coarsest_partition(graph: Graph) -> Refinement:
    """States are split only where they differ modulo a prime, and so truly. A stable result is thus the coarsest."""
    attempts = graph.reductions()
    while True:
        report(f"refining {graph.size:,} states")
        labels, begins, splitters = _search(graph, *next(attempts))
        report(f"confirming {len(begins):,} blocks exactly")
        lumping = lump(graph, labels, len(begins))
        if lumping.finals_agree and not len(lumping.unstable):
            return Refinement(lumping, splitters, labels, begins)


# Records keep what is read together in one cache line, and unsigned indices spare numba's test for negative ones.
_EDGE = np.dtype([("coefficient", np.int64), ("source", np.uint32)])
_BLOCK = np.dtype([(name, np.uint32) for name in ("begin", "end", "low", "high", "largest")])
_PIECE = np.dtype([("signature", np.int64), *((name, np.uint32) for name in ("parent", "block", "slot", "cursor"))])
_TOUCH = np.dtype([("state", np.uint32), ("piece", np.uint32)])
_UNTOUCHED = -1


def _search(graph: Graph, modulus: Modulus, residues: Ints) -> tuple[Ints, Ints, Ints]:
    # numpy allocates, because it asks for huge pages and numba does not.
    size, columns = graph.size, list(graph.edges)
    if graph.final is not None:  # a loop with a letter of its own parts states whose final weights differ
        own = np.arange(size, dtype=INDEX)
        columns = [np.r_[pair] for pair in zip(columns, (own, 0 * own + graph.letters, own, graph.final), strict=True)]
    source, letter, target, weight = (column.view(np.uint32) for column in columns)
    offsets, entering, signatures = (
        np.zeros(size + 2, np.uint32),
        np.empty(len(source) + 1, _EDGE),
        np.zeros(size, np.int64),
    )
    letter_hash = modulus.random(graph.letters + 1, "letters")
    _reverse(
        5 * graph.edge_count,
        source,
        letter,
        target,
        weight,
        residues,
        letter_hash,
        modulus.prime,
        offsets,
        entering,
        signatures,
    )
    labels, blocks, splitters = np.zeros(size, np.uint32), np.zeros(size, _BLOCK), np.empty((size + 1, 3), np.uint32)
    scratch = (
        np.empty(3 * size, np.uint32),
        np.empty(size, _PIECE),
        np.empty(size + 1, _TOUCH),
        np.zeros(4 * size, np.uint32),
    )
    base, cost = int(modulus.random(1, "splitters")[0]), 12 * graph.edge_count + 30 * size
    count = _refine(cost, offsets, entering, base, modulus.prime, signatures, labels, blocks, splitters, *scratch)
    return labels.view(INDEX), blocks["begin"][:count], splitters[:count, :2].view(INDEX)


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
    signatures: Ints,
) -> None:
    """Sort the edges by target, each with its weight × hash(letter), and add those up for each source."""
    counts, cursors = offsets[2:], offsets[1:]
    for state in target:
        counts[state] += 1
    total = 0
    for state in range(len(counts)):
        counts[state] = total = total + counts[state]
    for i in range(len(source)):
        edge, coefficient = entering[cursors[target[i]]], multiply(residues[weight[i]], letter_hash[letter[i]], prime)
        cursors[target[i]] += 1
        edge["source"], edge["coefficient"] = source[i], coefficient
        signatures[source[i]] = add(signatures[source[i]], coefficient, prime)


@Kernel
def _refine(
    offsets: Any,
    entering: Any,
    base: int,
    prime: int,
    signatures: Any,
    labels: Any,
    blocks: Any,
    splitters: Any,
    members: Any,
    pieces: Any,
    touches: Any,
    slots: Any,
) -> int:
    """Split blocks by a signature: the sum of the coefficients of edges into splitter k, times `base` to the k.

    When a block falls apart, every piece but the largest becomes a splitter for the next round, so an edge is visited
    O(log n) times. Pieces are found by hashing, and nothing is sorted. From `begin` to `end` is a block's place in an
    order that is never built. Its states are in `members`, from `low` to `high`, among some that have since left it.
    """
    size = touched = top = len(labels)
    for i in range(size):
        members[i] = touches[i]["state"] = i
    splitters[0, 0], splitters[0, 1], blocks[0]["end"], blocks[0]["high"] = 0, size, size, size
    block_count, queued, used, power = 1, 1, 1, np.int64(1)

    while True:
        mask, piece_count, moving = 1, 0, 0
        while mask < 2 * touched - 1:
            mask = 2 * mask + 1
        for i in range(touched):
            state = touches[np.uint64(i)]["state"]
            signature, parent = signatures[state], labels[state]
            signatures[state] = _UNTOUCHED
            if signature == 0 or blocks[parent]["end"] - blocks[parent]["begin"] == 1:
                continue
            slot = np.uint64((signature + np.int64(parent) * 0x9E3779B1) & mask)
            while slots[slot]:
                piece = pieces[np.uint64(slots[slot] - 1)]
                if piece["signature"] == signature and piece["parent"] == parent:
                    break
                slot = np.uint64((np.int64(slot) + 1) & mask)
            else:
                piece = pieces[np.uint64(piece_count)]
                piece["signature"], piece["parent"], piece["slot"], piece["cursor"] = signature, parent, slot, 0
                piece_count += 1
                slots[slot] = piece_count
            piece["cursor"] += 1  # for now, its size
            touches[np.uint64(moving)]["state"], touches[np.uint64(moving)]["piece"] = state, slots[slot] - 1
            moving += 1

        if top + moving > len(members):
            top = _repack(labels, blocks[:block_count], members)
        for i in range(piece_count - 1, -1, -1):  # the first piece found is often the largest, and may then stay
            piece = pieces[np.uint64(i)]
            block, slots[piece["slot"]] = blocks[piece["parent"]], 0
            piece["block"], begin = piece["parent"], block["end"] - piece["cursor"]
            if begin != block["begin"]:  # or else it is all that is left of its parent
                fresh = blocks[np.uint64(block_count)]
                fresh["begin"], fresh["end"], fresh["low"], fresh["high"] = (
                    begin,
                    block["end"],
                    top,
                    top + piece["cursor"],
                )
                piece["block"], piece["cursor"], block["end"], top = block_count, top, begin, int(fresh["high"])
                queued = _queue_smaller(blocks, piece["parent"], piece["block"], splitters, queued)
                block_count += 1
        for i in range(piece_count):
            parent = pieces[np.uint64(i)]["parent"]
            if blocks[parent]["largest"]:
                queued = _queue_smaller(blocks, parent, parent, splitters, queued)
                blocks[parent]["largest"] = 0
        for i in range(moving):
            touch = touches[np.uint64(i)]
            piece = pieces[touch["piece"]]
            if piece["block"] != piece["parent"]:
                members[piece["cursor"]], labels[touch["state"]] = touch["state"], piece["block"]
                piece["cursor"] += 1

        if used == queued:
            return block_count
        touched = 0
        for splitter in range(used, queued):
            power, label = multiply(power, base, prime), splitters[np.uint64(splitter), 2]
            block = blocks[label]
            if block["high"] - block["low"] != block["end"] - block["begin"]:
                _drop_leavers(block, label, labels, members)
            for place in range(block["low"], block["high"]):
                if place + 24 < block["high"]:  # each of these loads would otherwise wait for the one before
                    prefetch(offsets, members[np.uint64(place + 24)])
                    prefetch(entering, offsets[members[np.uint64(place + 12)]])
                    prefetch(signatures, entering[offsets[members[np.uint64(place + 4)]]]["source"])
                state = members[np.uint64(place)]
                for i in range(offsets[state], offsets[np.uint64(state + 1)]):
                    edge = entering[np.uint64(i)]
                    signature, touches[np.uint64(touched)]["state"] = signatures[edge["source"]], edge["source"]
                    signatures[edge["source"]] = add(
                        max(signature, 0), multiply(edge["coefficient"], power, prime), prime
                    )
                    touched += signature == _UNTOUCHED
        used = queued


@helper
def _queue_smaller(blocks: Any, parent: Any, label: Any, splitters: Any, queued: int) -> int:
    """Of this piece and its parent's largest so far in this round, queue the smaller. No new block has the label 0."""
    largest, row = blocks[parent]["largest"], np.uint64(queued)
    size, record = (blocks[label]["end"] - blocks[label]["begin"]), (blocks[largest]["end"] - blocks[largest]["begin"])
    if (largest == 0) | (size > record):
        blocks[parent]["largest"], label = label, largest
    # It is written even for the first piece, and not counted: an early return would make numba count references.
    splitters[row, 0], splitters[row, 1], splitters[row, 2] = blocks[label]["begin"], blocks[label]["end"], label
    return queued + int(largest != 0)


@helper
def _drop_leavers(block: Any, label: Any, labels: Any, members: Any) -> None:
    kept = np.int64(block["low"])
    for place in range(block["low"], block["high"]):
        members[kept] = state = members[place]
        kept += labels[state] == label
    block["high"] = kept


@helper
def _repack(labels: Any, blocks: Any, members: Any) -> int:
    for label in range(len(blocks)):
        blocks[label]["low"] = blocks[label]["high"] = blocks[label]["begin"]
    for state in range(len(labels)):
        block = blocks[labels[state]]
        members[block["high"]] = state
        block["high"] += 1
    return len(labels)
