"""One function for each command, from its parsed arguments to its report."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable
from typing import Any

import exactvat
from exactvat.cli.inputs import matching, read_models, settings
from exactvat.cli.reports import Exit, Report, decision_report, model_data, model_report, written
from exactvat.errors import InvalidCertificateError
from exactvat.formats import model_text
from exactvat.model.files import FilePath, json_text, write_files
from exactvat.model.phrases import printable
from exactvat.theory import explain, remarks


def equiv(options: Namespace) -> Report:
    result = exactvat.equivalent(*read_models(options), limit=options.limit, **matching(options))

    def evidence() -> dict[str, Any]:
        return {"witness": result.witness, "bisimilar": result.bisimilar, "notes": explain.equivalence_notes(result)}

    return decision_report(result, result.pair, options.certificate, evidence)


def bisim(options: Namespace) -> Report:
    result = exactvat.bisimilar(*read_models(options), **matching(options))

    def evidence() -> dict[str, Any]:
        blocks = result.blocks if result.verdict == "holds" else None
        return {"witness": result.witness, "blocks": blocks, "notes": list(remarks.pair_notes(result.pair))}

    return decision_report(result, result.pair, options.certificate, evidence)


def minimize(options: Namespace) -> Report:
    result = exactvat.quotient(*read_models(options))
    files: dict[FilePath, Iterable[str]] = {}
    if options.output is not None:
        files[options.output] = model_text(result.model, options.output)
    if options.certificate is not None:
        files[options.certificate] = json_text(result.certificate)
    write_files(files)
    sizes = {"original_states": len(result.original.states), "reachable_states": len(result.reachable)}
    text = str(result) + written(model=options.output, certificate=options.certificate)
    return Report(text, lambda: model_data(result.model) | sizes | {"block_of": result.block_of})


def info(options: Namespace) -> Report:
    return model_report(read_models(options)[0], options.models[0])


def convert(options: Namespace) -> Report:
    (model,) = read_models(options)
    exactvat.save(model, options.output)
    return model_report(model, options.models[0], options.output)


def zoo(options: Namespace) -> Report:
    from exactvat.cli import catalogue

    if options.name is None:
        return catalogue.listing()
    return catalogue.build(options.name, settings(options), options.output)


def check(options: Namespace) -> Report:
    try:
        result = exactvat.check(options.proof, *options.models, expect=options.expect)
    except InvalidCertificateError as error:
        data = {"verdict": "fails", "valid": False, "reason": str(error)}
        return Report(f"INVALID: {printable(error)}", lambda: data, Exit.FAILS)
    keys = "claim", "statement", "digests", "sources_verified"
    return Report(str(result), lambda: {"verdict": "holds", "valid": True} | {k: getattr(result, k) for k in keys})


def checker(options: Namespace) -> Report:
    from importlib.resources import files

    source = files("exactvat.certificate").joinpath("checker.py").read_text(encoding="utf-8")
    return Report(source.removesuffix("\n"), lambda: {"source": source})
