"""Whether a network is within a tolerance of a model on every possible history."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import torch

from exactvat.certificate import checker
from exactvat.errors import InputError, UndecidedError, quoted
from exactvat.exact.numbers.weights import Number
from exactvat.model.transducer import Transducer
from exactvat.neural.certifying.cells import Cells
from exactvat.neural.certifying.search import CLAIM, Misprediction, RefutedError, Search
from exactvat.neural.crosschecking.protocols import evaluating
from exactvat.neural.crosschecking.tolerance import to_tolerance
from exactvat.neural.episodes import seeded
from exactvat.neural.plain_gru import PlainGRU, is_as_built
from exactvat.neural.puck.world import Puck
from exactvat.neural.weights import from_bytes, serialised
from exactvat.neural.world_model import WorldModel
from exactvat.theory.core import layout
from exactvat.theory.core.decision import Decision, Verdict
from exactvat.theory.core.models_asked import Subject
from exactvat.wording import counted, option_name, whole_number

MAX_BOXES, SEARCH_DEPTH = 8192, 2000


@dataclass(frozen=True, kw_only=True, eq=False)
class Certification(Decision[Misprediction]):
    tolerance: Fraction
    weights_sha256: str
    bound: Fraction | None = None
    """If it holds: no possible history has a larger error."""
    boxes: int | None = None

    def question(self) -> str:
        return f"the network is within {layout.brief(self.tolerance)} of {self.subject.labels[0]} on every history"

    def explanation(self) -> tuple[str, list[str]]:
        weights, label = f"The weights have the SHA-256 {self.weights_sha256}.", self.subject.labels[0]
        if (found := self.witness) is None:
            return f"Certified: {self.question()}", [
                f"Its total variation from the exact next-output law is at most {float(self.bound or 0):g}.",
                f"The proof has {self.boxes:,} closed box{'es' * (self.boxes != 1)}, and allows for 32-bit floats.",
                weights,
            ]
        steps = counted(len(found.history), "step")
        shown = sorted(found.exact, key=lambda y: -abs(found.exact[y] - found.predicted[y]))[:6]
        rows = ((str(y), layout.brief(found.exact[y]), f"{found.predicted[y]:.6g}") for y in shown)
        return f"Refuted: the network is more than {layout.brief(self.tolerance)} from {label} on some history", [
            f"It is off by {float(found.error):g} or more for {found.action} after {steps}:",
            *(layout.steps(found.history) if found.history else ()),
            "",
            *layout.table([("output", "exact", "network"), *rows]),
            weights,
        ]


def certify(
    network: WorldModel | PlainGRU | bytes,
    reference: Transducer,
    tolerance: Number,
    *,
    max_boxes: int = MAX_BOXES,
    search_depth: int = SEARCH_DEPTH,
    seed: int = 0,
    limit: int = checker.LIMIT,
) -> Certification:
    """Prove that after every possible history, of any length, a network's law of the next output is near the exact one.

    It holds, or fails with a history, or is unknown. Either verdict has been verified by the checker.

    Args:
        network: A `WorldModel` or a `PlainGRU`, with floats of 32 or 64 bits; or the bytes of a file that `save` wrote,
            which the certificate then holds as they are.
        reference: A transducer without parameters.
        tolerance: The total variation that is allowed.
        max_boxes: The most boxes of latents before the verdict is unknown.
        search_depth, seed: Wrong predictions are also looked for along random histories of so many steps.
        limit: The checker's most effort.

    Cost: for each box, a few hundred steps of the network in floats and one in integers, under each possible letter.
    Reference: Gowal and others (2018), On the effectiveness of interval bound propagation.

    >>> from exactvat import neural, zoo
    >>> certify(neural.train(zoo.even(), steps=0), zoo.even(), "1/4").witness.history
    (('-', '1'),)
    """
    for name, value, least in (("max_boxes", max_boxes, 1), ("search_depth", search_depth, 0), ("limit", limit, 0)):
        whole_number(option_name(name), value, least)
    if isinstance(reference, Puck):
        raise InputError("a proof needs a transducer as its reference, and not the puck")
    data = network if isinstance(network, bytes) else _file_of(network)
    allowed, network = to_tolerance(tolerance), from_bytes(data)
    for name, tensor in network.state_dict().items():
        if tensor.dtype not in (torch.float32, torch.float64):
            raise InputError(f"a proof allows for floats of 32 or 64 bits, not {tensor.dtype}; convert with .float()")
        if not (tensor.abs() < 2.0**64).all():
            raise InputError(f"the network's {quoted(name)} has a huge entry, or NaN")
    cells, sha256 = Cells(reference), hashlib.sha256(data).hexdigest()
    result = partial(
        Certification, claim=CLAIM, subject=Subject.of(cells.model), tolerance=allowed, weights_sha256=sha256
    )
    try:
        with seeded(seed), evaluating(network):
            proof = Search(data, cells, allowed, limit).proof(max_boxes, search_depth)
    except RefutedError as found:
        return result(verdict=Verdict.FAILS, witness=found.witness, prove=partial(dict, found.proof))
    except UndecidedError as error:
        return result(verdict=Verdict.UNKNOWN, reason=str(error))
    bound, boxes = Fraction(proof["upper"]), len(proof["boxes"])
    return result(verdict=Verdict.HOLDS, bound=bound, boxes=boxes, prove=partial(dict, proof))


def _file_of(network: Any) -> bytes:
    """The proof is about the file, so the network must compute just what its file says."""
    if type(network) not in (WorldModel, PlainGRU):
        remedy = "give your nn.GRU and its head to PlainGRU, or cross-check it"
        raise InputError(f"a proof needs a WorldModel or a PlainGRU, not {quoted(type(network).__name__)}; {remedy}")
    rebuilt = from_bytes(data := serialised(network))
    own, built = (dict(x.named_modules(remove_duplicate=False)) for x in (network, rebuilt))
    for name in own | built:
        if type(own.get(name)) is not type(built.get(name)) or not is_as_built(own[name]):
            part = f"the network's {quoted(name)}" if name else "the network"
            raise InputError(
                f"{part} was replaced, patched or given a hook, so the weights do not say what it computes"
            )
    return data
