"""Results as text that a person takes in at a glance. The first line is the verdict and all that qualifies it."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from exactvat.errors import abridged, quoted
from exactvat.exact.rounding import approximately
from exactvat.model.names import Word
from exactvat.model.phrases import counted, listed, printable, written_point
from exactvat.model.values import to_rational
from exactvat.theory import remarks
from exactvat.theory.pair import Pair

if TYPE_CHECKING:
    from exactvat.theory.bisimulation import Bisimilarity, Block
    from exactvat.theory.equivalence import Equivalence
    from exactvat.theory.quotients import Quotient

MOST_STEPS_SHOWN = 40


def equivalence_notes(result: Equivalence) -> list[str]:
    notes = list(remarks.pair_notes(result.pair))
    if witness := result.witness:
        notes += remarks.rounding_note(result.pair, witness.word, abs(witness.left - witness.right), witness.point)
    return notes


def equivalence(result: Equivalence) -> str:
    pair, witness = result.pair, result.witness
    left, right = remarks.labels(pair)
    if witness:
        steps = counted(len(witness.word), "step")
        claim = f"Not equivalent: an agent can tell {left} from {right} in {steps}{_at(witness.point)}"
        caveat = "no shorter one works" if witness.shortest else "a higher --limit may find a shorter one"
        body = ["", f"Take these actions ({caveat}):", *_table(_steps(witness.word))]
        body += ["", "The probability of seeing these outputs:"]
        gap = abs(witness.left - witness.right)
        body += _probabilities([(left, witness.left), (right, witness.right), ("difference", gap)])
    elif result.reason:
        claim, body = _undecided(pair, "equivalent"), [f"Reason: {result.reason}."]
    else:
        claim = f"Equivalent: no agent can tell {left} from {right}{_everywhere(pair)}"
        body = {
            True: ["They are bisimilar too: the same mechanism, once states that act alike are merged."],
            False: ["They are not bisimilar: the mechanisms differ, in ways that never show."],
            None: [],
        }[result.bisimilar]
    return _report(claim, remarks.qualifiers(pair), body, equivalence_notes(result))


def bisimilarity(result: Bisimilarity) -> str:
    pair, witness = result.pair, result.witness
    left, right = remarks.labels(pair)

    def members(block: Block) -> str:
        sides = (left, block.left), (right, block.right)
        return " and ".join(f"{listed(states)} of {label}" for label, states in sides if states)

    if witness:
        step = witness.step
        claim = f"Not bisimilar: {left} and {right} have different mechanisms{_at(witness.point)}"
        move = f" and a move into the block of {members(step.into)}" if step.into else ""
        body = ["", f"The probability of starting in the block of {members(witness.block)}:"]
        body += _probabilities([(left, witness.left), (right, witness.right)])
        body += ["", f"Under action {quoted(step.action)}, the probability of output {quoted(str(step.output))}{move}:"]
        body += _probabilities(
            [
                (f"from {quoted(step.left_state)} of {left}", step.left),
                (f"from {quoted(step.right_state)} of {right}", step.right),
            ]
        )
        body += ["", "Whether an agent can tell is another question: equiv answers it."]
    elif result.reason:
        claim, body = _undecided(pair, "bisimilar"), [f"Reason: {result.reason}."]
    else:
        claim = f"Bisimilar: {left} and {right} have the same mechanism{_everywhere(pair)}"
        blocks = counted(pair.refinement.lumping.quotient.size, "block")
        body = [f"Their {pair.union.graph.size:,} reachable states form {blocks}. No agent can tell the models apart."]
    return _report(claim, remarks.qualifiers(pair), body, remarks.pair_notes(pair))


def quotient(result: Quotient) -> str:
    original, size, reachable = result.original, len(result.model.states), len(result.reachable)
    label = original.provenance.file or original.name or "the model"
    claim = f"Quotient: {label} has {counted(len(original.states), 'state')}, and its quotient {size:,}"
    body = [f"Unreachable: {len(original.states) - reachable:,}. Merged into others: {reachable - size:,}."]
    notes = ["Special values of the parameters may merge more states."] if original.parameters else []
    return _report(claim, list(remarks.source_qualifiers([original.provenance], [label])), body, notes)


def _report(claim: str, qualifiers: list[str], body: list[str], notes: Iterable[str]) -> str:
    lines = [", ".join([claim, *qualifiers]) + ".", *body]
    if notes := [f"Note: {note}" for note in notes]:
        lines += ["", *notes]
    return "\n".join(map(printable, lines))


def _undecided(pair: Pair, relation: str) -> str:
    return f"Unknown: it is not decided whether {' and '.join(remarks.labels(pair))} are {relation}"


def _at(point: dict[str, Fraction]) -> str:
    return f" when {written_point(point)}" if point else ""


def _everywhere(pair: Pair) -> str:
    names = sorted({*pair.left.parameters, *pair.right.parameters})
    assumed = dict.fromkeys(str(condition) for model in pair.models for condition in model.assume)
    phrase = f", for all admissible values of {', '.join(names)}" if names else ""
    return phrase + (f" (assuming {', '.join(assumed)})" if assumed else "")


def _steps(word: Word) -> list[Sequence[str]]:
    rows: list[Sequence[str]] = []
    done = 0
    for (action, output), run in itertools.groupby(word):
        length = sum(1 for _ in run)
        numbers = [f"{done + 1}-{done + length}"] if length > 4 else [str(done + i + 1) for i in range(length)]
        rows += [(number, action, str(output)) for number in numbers]
        done += length
    if len(rows) > MOST_STEPS_SHOWN:
        rows[MOST_STEPS_SHOWN // 2 : -MOST_STEPS_SHOWN // 2] = [("...", "", "(--json gives every step)")]
    return [("step", "action", "output"), *rows]


def _probabilities(entries: list[tuple[str, Fraction]]) -> Iterator[str]:
    def row(label: str, probability: Fraction) -> tuple[str, str, str]:
        value = to_rational(probability)
        decimal = approximately(value)
        sign = "=" if Fraction(decimal) == probability else "~"
        return label, abridged(str(value), 100), f"{sign} {decimal}"

    return _table([row(*entry) for entry in entries])


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield ("  " + "  ".join(map(str.ljust, row, widths))).rstrip()
