"""The coarsest stable partition: searched modulo a prime in O(m log n), then confirmed over the exact field."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from exactvat.exact.arrays import Ints
from exactvat.exact.compiled import Kernel
from exactvat.exact.graph import Graph
from exactvat.exact.lumping import Lumping, lump
from exactvat.exact.residues import add, multiply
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
        modulus, residues = next(attempts)
        report(f"refining {graph.size:,} states")
        block, count, order, splitters = _refine(
            12 * graph.edge_count + 20 * graph.size,
            *graph.edges,
            residues,
            modulus.random(graph.letters, "letters"),
            modulus.random(graph.size, "splitters"),
            modulus.prime,
        )
        report(f"confirming {count:,} blocks exactly")
        lumping = lump(graph, block, count)
        if not len(lumping.unstable):
            return Refinement(lumping, order, splitters)


@Kernel
def _refine(
    source: Ints,
    letter: Ints,
    target: Ints,
    weight: Ints,
    residues: Ints,
    letter_hash: Ints,
    splitter_hash: Ints,
    prime: int,
) -> tuple[Ints, int, Ints, Ints]:
    """Split blocks by a signature: the sum of weight × hash(letter) × hash(splitter) over edges into splitters.

    A block is a slice of `order`. When one falls apart, every piece but the largest becomes a splitter for the next
    round, so an edge is visited O(log n) times. Pieces are found by hashing, and nothing is sorted.
    """
    size = len(splitter_hash)
    entering = np.zeros(size + 2, np.int32)
    for state in target:
        entering[state + 2] += 1
    for state in range(size):
        entering[state + 2] += entering[state + 1]
    predecessor, coefficient = np.empty(len(source), np.int32), np.empty(len(source), np.int64)
    for edge in range(len(source)):
        place = entering[target[edge] + 1]
        entering[target[edge] + 1] += 1
        predecessor[place] = source[edge]
        coefficient[place] = multiply(residues[weight[edge]], letter_hash[letter[edge]], prime)

    order, position = np.empty(size, np.int32), np.empty(size, np.int32)
    signature = np.empty(size, np.int64)  # -1 until an edge touches the state
    for state in range(size):
        order[state], position[state], signature[state] = state, state, -1
    block, begin, end = np.zeros(size, np.int32), np.zeros(size, np.int32), np.empty(size, np.int32)
    largest = np.zeros((size, 2), np.int32)  # the slice of a block's largest piece so far in this round
    splitters = np.zeros((size, 2), np.int32)
    end[0] = splitters[0, 1] = size
    blocks, queued, used = 1, 1, 0

    touched, piece_of = np.empty(size, np.int32), np.empty(size, np.int32)
    piece_signature, piece_slot = np.empty(size, np.int64), np.empty(size, np.int64)
    piece_parent, piece_block = np.empty(size, np.int32), np.empty(size, np.int32)
    piece_cursor = np.empty(size, np.int32)  # first its size, then where its next state goes
    slots = np.zeros(4 * size + 1, np.int32)  # piece + 1

    while used < queued:
        count = 0
        for splitter in range(used, queued):
            for place in range(splitters[splitter, 0], splitters[splitter, 1]):
                for edge in range(entering[order[place]], entering[order[place] + 1]):
                    state = predecessor[edge]
                    if signature[state] < 0:
                        signature[state], touched[count] = 0, state
                        count += 1
                    term = multiply(coefficient[edge], splitter_hash[splitter], prime)
                    signature[state] = add(signature[state], term, prime)
        used = queued

        mask, pieces, moving = 1, 0, 0
        while mask < 2 * count - 1:
            mask = 2 * mask + 1
        for i in range(count):
            state = touched[i]
            value, parent = signature[state], block[state]
            signature[state] = -1
            if value == 0:  # no different from an untouched state
                continue
            slot = (value + splitter_hash[parent]) & mask
            while slots[slot] and (
                piece_signature[slots[slot] - 1] != value or piece_parent[slots[slot] - 1] != parent
            ):
                slot = (slot + 1) & mask
            if not slots[slot]:
                piece_signature[pieces], piece_parent[pieces] = value, parent
                piece_slot[pieces], piece_cursor[pieces] = slot, 0
                pieces += 1
                slots[slot] = pieces
            touched[moving], piece_of[moving] = state, slots[slot] - 1
            piece_cursor[slots[slot] - 1] += 1
            moving += 1

        # First carve each piece off the end of its parent, then weigh what the parents have left.
        for i in range(2 * pieces):
            parent = piece_parent[i if i < pieces else i - pieces]
            low, high = begin[parent], end[parent]
            if i < pieces:
                slots[piece_slot[i]] = 0
                if high - low == piece_cursor[i]:
                    piece_block[i], piece_cursor[i] = parent, low
                    continue
                low = high - piece_cursor[i]
                begin[blocks], end[blocks], end[parent] = low, high, low
                piece_block[i], piece_cursor[i] = blocks, low
                blocks += 1
            elif largest[parent, 1] == 0:
                continue
            if high - low > largest[parent, 1] - largest[parent, 0]:
                low, high, largest[parent, 0], largest[parent, 1] = largest[parent, 0], largest[parent, 1], low, high
            if high > low:
                splitters[queued, 0], splitters[queued, 1] = low, high
                queued += 1
            if i >= pieces:
                largest[parent, 0] = largest[parent, 1] = 0

        for i in range(moving):
            state, piece = touched[i], piece_of[i]
            place = piece_cursor[piece]
            piece_cursor[piece] += 1
            displaced = order[place]
            order[position[state]], position[displaced] = displaced, position[state]
            order[place], position[state], block[state] = state, place, piece_block[piece]
    return block, blocks, order, splitters[:queued]
