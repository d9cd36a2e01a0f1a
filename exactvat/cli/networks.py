"""The commands `train` and `crosscheck`."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

from exactvat import neural
from exactvat.cli.inputs import read_models, refuse_overwriting, refuse_unused, settings
from exactvat.cli.reports import Exit, Report, plain, write
from exactvat.errors import InputError
from exactvat.model.names import unknown_name
from exactvat.options import Kind
from exactvat.pictures.diagrams import picture_format
from exactvat.questions import QUESTIONS
from exactvat.wording import printable

PUCK = "puck"


def _reference(options: Namespace) -> Any:
    if options.models != [PUCK]:
        return read_models(options)[0]
    refuse_overwriting(options)
    known = [field.name for field in fields(neural.Puck)]
    for name in settings(options).keys() - known:
        raise unknown_name("setting", name, known)
    return neural.Puck(**settings(options))


def _given(options: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(options, name) for name in names if getattr(options, name) is not None}


def train(options: Namespace) -> Report:
    if Path(options.output).is_dir() or not Path(options.output).absolute().parent.is_dir():  # before a minute's work
        raise InputError(f"{options.output}: cannot write it: name a file in a folder that exists")
    chosen = _given(options, "steps", "seed", "latent", "width", "window", "batch", "imagination", "device")
    network = neural.train(_reference(options), memory=not options.memoryless, **chosen)
    neural.save(network, options.output)
    from exactvat.neural.weights import weights_hash

    data = {
        "output": options.output,
        "weights": sum(x.numel() for x in network.parameters()),
        "sha256": weights_hash(network),
    }
    text = f"Trained {data['weights']:,} weights on {options.models[0]}."
    return Report(f"{printable(text)}\nWeights written to {printable(options.output)}", lambda: data)


def crosscheck(options: Namespace) -> Report:
    format = None if options.plot is None else picture_format(options.plot, "svg", "png")
    network, reference = neural.load(options.weights), _reference(options)
    declared = QUESTIONS["crosscheck"].options
    chosen = _given(options, *(x.name for x in declared if x.only is None and x.kind is not Kind.FILE))
    if is_puck := isinstance(reference, neural.Puck):
        refuse_unused(options, "with the puck", "certificate", "output", "planner")
    elif options.planner is not None:
        chosen["policy"] = neural.planner(network, reference, options.planner)
    result: Any = neural.crosscheck(network, reference, **chosen)
    text, plot = str(result), result.geometry.picture(format) if format and result.geometry else None
    text += write(options, None if is_puck else result.extraction.model, lambda: result.certificate, plot)

    def data() -> dict[str, Any]:
        probe = result.geometry and {
            key: getattr(result.geometry, key) for key in ("r_squared", "control_r_squared", "held_out")
        }
        shared = {"summary": text.partition("\n")[0], "mean_error": result.mean_error, "geometry": probe}
        shared |= {"verdict": result.verdict} if result.verdict else {}
        keys = ["optimum", "ratio", "reward_error", "imagination"] if is_puck else _TRANSDUCER_KEYS
        return shared | {key: plain(getattr(result, key)) for key in keys} | ({} if is_puck else _exact_data(result))

    return Report(text, data, Exit.FAILS if result.verdict == "fails" else Exit.HOLDS)


_TRANSDUCER_KEYS = [
    *("worst_error", "worst_history", "worst_action", "depth", "search_depth", "horizon"),
    *("accuracy", "anticipation", "imagination", "weights_sha256"),
]


def _exact_data(result: Any) -> dict[str, Any]:
    def ends(distance: Any) -> dict[str, Any]:
        return {"lower": plain(distance.lower), "upper": plain(distance.upper)}

    found = result.extraction
    return {
        "worst_found_by": result.accuracy.total_variation.worst.found_by,
        "advantage": ends(result.advantage) | {"policy": result.advantage.policy.document()},
        "extraction": {"states": len(found.model.states), "verdict": found.equivalence.verdict, **ends(found.distance)},
    }
