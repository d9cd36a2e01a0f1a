"""The commands and their arguments."""

import io
import sys
from enum import StrEnum
from typing import Annotated, Any

import typer
from typer import Argument, Option

import exactvat
from exactvat.cli import options as o
from exactvat.cli.reports import decision_report, model_data, model_report, written
from exactvat.cli.running import Exit, Report, complain, run
from exactvat.errors import InvalidCertificateError
from exactvat.exact.work import DEFAULT_LIMIT
from exactvat.formats import model_text
from exactvat.model.files import FilePath, json_text, write_files
from exactvat.model.phrases import printable
from exactvat.theory import explain, remarks

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


class Target(StrEnum):
    QUOTIENT = "quotient"


def _print_version(wanted: bool) -> None:
    if wanted:
        print(exactvat.__version__)
        raise typer.Exit


@app.callback()
def _root(version: Annotated[bool, Option("--version", callback=_print_version, is_eager=True)] = False) -> None:
    """Decide exactly whether two world models can be told apart.

    Exit codes: 0 holds or done, 1 fails, 2 bad input, 3 unknown.
    """


@app.command()
def equiv(
    left: o.Model,
    right: o.Model,
    certificate: o.CertificateFile = None,
    limit: Annotated[int, Option(min=0, help="Units of work before the verdict is unknown.")] = DEFAULT_LIMIT,
    as_json: o.Json = False,
    match: o.MatchBy = o.Match.NAME,
    rename: o.Rename = None,
    shared_actions: o.SharedActions = False,
    format: o.Format = None,
    strict: o.Strict = False,
    ignore_rewards: o.IgnoreRewards = False,
    fixed: o.Set = None,
) -> None:
    """Can any agent tell two models apart? Gives a proof, or the shortest experiment."""

    def work() -> Report:
        o.refuse_overwriting([left, right], certificate)
        models = o.read_models([left, right], format, strict, ignore_rewards, fixed)
        result = exactvat.equivalent(*models, limit=limit, **o.matching(match, rename, shared_actions))
        evidence = {"witness": result.witness, "bisimilar": result.bisimilar}
        return decision_report(
            result, result.pair, certificate, lambda: evidence | {"notes": explain.equivalence_notes(result)}
        )

    run(work, as_json)


@app.command()
def bisim(
    left: o.Model,
    right: o.Model,
    certificate: o.CertificateFile = None,
    as_json: o.Json = False,
    match: o.MatchBy = o.Match.NAME,
    rename: o.Rename = None,
    shared_actions: o.SharedActions = False,
    format: o.Format = None,
    strict: o.Strict = False,
    ignore_rewards: o.IgnoreRewards = False,
    fixed: o.Set = None,
) -> None:
    """Do two models have the same mechanism, once states that act alike are merged?"""

    def work() -> Report:
        o.refuse_overwriting([left, right], certificate)
        models = o.read_models([left, right], format, strict, ignore_rewards, fixed)
        result = exactvat.bisimilar(*models, **o.matching(match, rename, shared_actions))

        def evidence() -> dict[str, Any]:
            blocks = result.blocks if result.verdict == "holds" else None
            return {"witness": result.witness, "blocks": blocks, "notes": list(remarks.pair_notes(result.pair))}

        return decision_report(result, result.pair, certificate, evidence)

    run(work, as_json)


@app.command()
def minimize(
    model: o.Model,
    to: Annotated[Target, Option(help="The kind of smallest model.")],
    output: o.OutputFile = None,
    certificate: o.CertificateFile = None,
    as_json: o.Json = False,
    format: o.Format = None,
    strict: o.Strict = False,
    ignore_rewards: o.IgnoreRewards = False,
    fixed: o.Set = None,
) -> None:
    """Build the smallest bisimilar model."""

    def work() -> Report:
        o.refuse_overwriting([model], output, certificate)
        result = exactvat.quotient(*o.read_models([model], format, strict, ignore_rewards, fixed))
        files: dict[FilePath, Any] = {}
        if output is not None:
            files[output] = model_text(result.model, output)
        if certificate is not None:
            files[certificate] = json_text(result.certificate)
        write_files(files)
        sizes = {"to": to, "original_states": len(result.original.states), "reachable_states": len(result.reachable)}
        text = str(result) + written(model=output, certificate=certificate)
        return Report(text, lambda: model_data(result.model) | sizes | {"block_of": result.block_of})

    run(work, as_json)


@app.command()
def info(
    model: o.Model,
    as_json: o.Json = False,
    format: o.Format = None,
    strict: o.Strict = False,
    ignore_rewards: o.IgnoreRewards = False,
    fixed: o.Set = None,
) -> None:
    """Validate a model, and show its sizes and any repairs."""
    run(lambda: model_report(o.read_models([model], format, strict, ignore_rewards, fixed)[0], model), as_json)


@app.command()
def convert(
    model: o.Model,
    output: Annotated[str, Argument(help="The .json file to write.", show_default=False)],
    as_json: o.Json = False,
    format: o.Format = None,
    strict: o.Strict = False,
    ignore_rewards: o.IgnoreRewards = False,
    fixed: o.Set = None,
) -> None:
    """Write a model in the native format."""

    def work() -> Report:
        o.refuse_overwriting([model], output)
        (loaded,) = o.read_models([model], format, strict, ignore_rewards, fixed)
        exactvat.save(loaded, output)
        return model_report(loaded, model, output)

    run(work, as_json)


@app.command()
def zoo(
    name: Annotated[str | None, Argument(help="Leave it out to list the models.", show_default=False)] = None,
    output: o.OutputFile = None,
    fixed: Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="Such as size=8 or slip=p.")] = None,
    as_json: o.Json = False,
) -> None:
    """Write one of the classic models."""
    from exactvat.cli import catalogue

    run(lambda: catalogue.listing() if name is None else catalogue.build(name, o.settings(fixed), output), as_json)


@app.command()
def check(
    certificate: Annotated[str, Argument(help="The certificate's file.", show_default=False)],
    models: Annotated[list[str] | None, Argument(help="Also verify that it is about these files.")] = None,
    expect: Annotated[str | None, Option(metavar="CLAIM", help="Fail unless it proves this claim.")] = None,
    as_json: o.Json = False,
) -> None:
    """Verify a certificate. Exit 0 if it proves its claim, whatever that is, and 1 if not."""

    def work() -> Report:
        try:
            result = exactvat.check(certificate, *models or (), expect=expect)
        except InvalidCertificateError as error:
            data = {"verdict": "fails", "valid": False, "reason": str(error)}
            return Report(f"INVALID: {printable(error)}", lambda: data, Exit.FAILS)
        keys = "claim", "statement", "digests", "sources_verified"
        return Report(str(result), lambda: {"verdict": "holds", "valid": True} | {k: getattr(result, k) for k in keys})

    run(work, as_json)


@app.command()
def checker(as_json: o.Json = False) -> None:
    """Print checker.py, which verifies certificates with Python alone."""
    from importlib.resources import files

    source = files("exactvat.certificate").joinpath("checker.py").read_text(encoding="utf-8")
    run(lambda: Report(source.removesuffix("\n"), lambda: {"source": source}), as_json)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="exactvat")
    except Exception:
        import traceback

        traceback.print_exc()
        sys.exit(complain("a fault in exactvat; no verdict was reached", Exit.FAULT, "--json" in sys.argv))
