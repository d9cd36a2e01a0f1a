"""The command line's grammar. It uses argparse, because typer alone takes twice as long to start as numpy."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import Any, NoReturn

import exactvat
from exactvat.errors import InputError, quoted
from exactvat.exact.parametric.solver import DEFAULT_SOLVER_LIMIT
from exactvat.exact.work import DEFAULT_LIMIT, DISTANCE_LIMIT
from exactvat.sources.options import STORM_MEMORY

Group = Callable[[argparse.ArgumentParser], object]


class _Parser(argparse.ArgumentParser):
    def __init__(self, **keywords: Any) -> None:
        super().__init__(allow_abbrev=False, **keywords)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(exactvat.__version__)
        parser.exit()


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected two things with '=' between them, found {quoted(text)}")
    return name.strip(), value.strip()


def _count(text: str) -> int:
    if not text.replace("_", "").isdecimal() or len(text) > 30:
        raise argparse.ArgumentTypeError(f"expected a whole number, found {quoted(text)}")
    return int(text.replace("_", ""))


def _argument(*names: str, **keywords: Any) -> Group:
    return lambda parser: parser.add_argument(*names, **keywords)


def _repeatable(option: str, form: str, help: str) -> dict[str, Any]:
    return {"dest": option, "metavar": form, "type": _assignment, "action": "append", "default": [], "help": help}


def _models(*names: str) -> Group:
    def add(parser: argparse.ArgumentParser) -> None:
        for name in names:
            parser.add_argument("models", metavar=name, action="append", help="a model's file, or gym:ID")
        add = parser.add_argument_group("reading models").add_argument
        add("--format", help="json, pomdp, drn, prism, jani, npz, dot or dot-KIND, if the suffix does not say")
        add("--strict", action="store_true", help="refuse rounded rows instead of repairing them")
        add("--ignore-rewards", action="store_true", help="the agent sees observations alone")
        add("--no-first-observation", action="store_true", help="leave out what is shown before the first action")
        add("--observe", choices=["state", "labels"], help="what the agent sees of a DRN, PRISM or JANI model")
        add("--number-choices", action="store_true", help="name a state's choices by position")
        add("--reward", metavar="NAME", help="keep only this one of several reward models")
        add("--time-limit", action="store_true", help="model a Gymnasium environment's time limit")
        add("--set", **_repeatable("set", "NAME=VALUE", "fix a parameter or constant"))
        add(
            "--storm-memory",
            type=_count,
            metavar="GB",
            default=STORM_MEMORY,
            help=f"for exploring a program ({STORM_MEMORY})",
        )
        add("--solver-limit", type=_count, metavar="N", help=f"z3's work for each question ({DEFAULT_SOLVER_LIMIT:_})")

    return add


def _matching(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("matching names").add_argument
    add("--match", choices=["name", "position"], default="name", help="how actions and observations pair up")
    add("--rename", **_repeatable("rename", "OLD=NEW", "rename an action or observation"))
    add("--shared-actions", action="store_true", help="offer only the actions that both models have")


_output = _argument("-o", "--output", metavar="FILE", help="write the model here")
_certificate = _argument("--certificate", metavar="FILE", help="write the proof here")
_limit = _argument(
    "--limit", type=_count, default=DEFAULT_LIMIT, help=f"work before the verdict is unknown ({DEFAULT_LIMIT:_})"
)

_horizon = _argument(
    "--horizon", type=_count, metavar="T", help="the last step that counts; they count from 0, so this is T + 1 steps"
)
_steps = _argument(
    "--horizon", type=_count, metavar="T", required=True, help="how many steps an agent takes; a reset is one"
)
_at_most = _argument("--at-most", metavar="E", help="give a verdict: exit 0 if it is at most E, and 1 if it is more")
_narrowing = _argument(
    "--limit", type=_count, default=DISTANCE_LIMIT, help=f"work before it settles for an interval ({DISTANCE_LIMIT:_})"
)
_max_states = _argument(
    "--max-states", type=_count, metavar="N", default=100_000, help="the most states to build (100_000)"
)


def _history(purpose: str, required: bool = False) -> Group:
    help = f"{purpose}: steps as ACTION:OUTPUT, or ACTION if the output is not known"
    return _argument("--history", nargs="*", action="extend", metavar="STEP", required=required, help=help)


def _flag(option: str, help: str) -> Group:
    return _argument(option, action="store_true", help=help)


def _number(option: str, help: str) -> Group:
    return _argument(option, type=_count, metavar="N", help=help)


COMMANDS: dict[str, tuple[str, list[Group]]] = {
    "equiv": (
        "prove that no agent can tell two models apart, or give the shortest experiment that does",
        [_models("LEFT", "RIGHT"), _matching, _certificate, _limit],
    ),
    "bisim": (
        "decide whether two models have the same mechanism, once states that act alike are merged",
        [_models("LEFT", "RIGHT"), _matching, _certificate, _limit],
    ),
    "distance": (
        "find the best advantage of any agent in telling two models apart, and the policy that has it",
        [
            _models("LEFT", "RIGHT"),
            _steps,
            _at_most,
            _argument("--confidence", metavar="C", default="19/20", help="for the numbers of episodes (0.95)"),
            _matching,
            _certificate,
            _narrowing,
        ],
    ),
    "safety": (
        "find the greatest probability that any agent meets an output, and carry it to the real world",
        [
            _models("SANDBOX"),
            _argument("--avoid", metavar="OUTPUT", action="append", required=True, help="repeat it for several"),
            _steps,
            _argument("--real", metavar="MODEL", help="bound it here too, through the distance"),
            _flag("--allow-absent", "the real model is meant to lack an output to avoid"),
            _at_most,
            _matching,
            _certificate,
            _narrowing,
        ],
    ),
    "homomorphism": (
        "decide whether maps of states, actions and outputs carry one model into another",
        [
            _models("SOURCE", "TARGET"),
            _argument(
                "--map", metavar="FILE", required=True, help='JSON with any of "states", "actions" and "outputs"'
            ),
            _certificate,
        ],
    ),
    "minimize": (
        "build a smallest model of one kind, or show the sizes of all",
        [
            _models("MODEL"),
            _argument("--to", choices=["quotient", "linear", "epsilon", "nonnegative"]),
            _output,
            _certificate,
            _max_states,
            _limit,
        ],
    ),
    "reversible": (
        "decide whether a model can be run backwards",
        [
            _models("MODEL"),
            _horizon,
            _flag("--one-kernel", "ask for one reverse kernel for all steps"),
            _certificate,
            _limit,
        ],
    ),
    "reverse": (
        "build the model that runs a reversible one backwards",
        [
            _models("MODEL"),
            _horizon,
            _argument("--end", metavar="STATE", help="the state to go back from"),
            _output,
            _limit,
        ],
    ),
    "anticipation": (
        "decide whether outputs ignore later actions",
        [
            _models("MODEL"),
            _flag("--input-moore", "and their own step's action too"),
            _flag("--reversed", "with time reversed"),
            _flag("--lookahead", "read a generalised transducer as one table for each length"),
            _argument(
                "--post-selected",
                nargs="*",
                action="extend",
                metavar="STATE",
                help="given that runs end in these states, or by the final weights",
            ),
            _certificate,
            _limit,
        ],
    ),
    "valid": (
        "decide whether a generalised transducer's values are probabilities",
        [
            _models("MODEL"),
            _argument(
                "--length", type=_count, default=12, metavar="L", help="look for negative words of up to L steps (12)"
            ),
            _output,
            _certificate,
            _limit,
        ],
    ),
    "classify": ("decide which of the paper's classes a model is in", [_models("MODEL"), _certificate, _limit]),
    "beliefs": (
        "build the transducer of an agent's beliefs, or follow them along a history or to a depth",
        [
            _models("MODEL"),
            _history("filter along these"),
            _argument("--depth", type=_count, metavar="N", help="list the beliefs after at most N steps"),
            _argument("--plot", metavar="FILE", help="draw those in the simplex, as .svg or .png"),
            _output,
            _certificate,
            _max_states,
            _limit,
        ],
    ),
    "retrodict": (
        "say where a history came from: the posterior of each earlier state, and the likeliest paths",
        [
            _models("MODEL"),
            _history("what happened", required=True),
            _argument("--end", metavar="STATE", action="append", help="it ended here; repeat it for one of several"),
            _argument("--paths", type=_count, metavar="N", default=3, help="how many paths to give (3)"),
        ],
    ),
    "draw": (
        "draw a model's state diagram",
        [
            _models("MODEL"),
            _argument("-o", "--output", metavar="FILE", required=True, help="a .svg, .png or .dot file"),
            _flag("--blocks", "give bisimilar states one colour"),
            _history("mark these"),
            _argument("--against", metavar="OTHER", help="mark the shortest experiment that tells it from this model"),
            _matching,
        ],
    ),
    "info": ("validate a model, and show its sizes and any repairs", [_models("MODEL")]),
    "convert": (
        "write a model in another format, or as another kind",
        [
            _models("IN"),
            _argument("output", metavar="OUT", help="the .json, .pomdp, .drn or .dot file to write"),
            _argument("--to", choices=["table", "history", "prophet"], help="a model's table, or a table's transducer"),
            _horizon,
            _max_states,
        ],
    ),
    "zoo": (
        "list the classic models, or write one",
        [
            _argument("name", metavar="NAME", nargs="?"),
            _output,
            _argument("--set", **_repeatable("set", "NAME=VALUE", "such as size=8 or slip=p")),
        ],
    ),
    "train": (
        "train a world model on random episodes of MODEL, which may be `puck`",
        [
            _models("MODEL"),
            _argument("-o", "--output", metavar="WEIGHTS", required=True, help="the safetensors file to write"),
            _number("--steps", "of the optimiser (5000)"),
            _number("--seed", "(0)"),
            _number("--latent", "the size of the latent (32)"),
            _number("--width", "of the hidden layers (64)"),
            _number("--window", "steps in a window (16)"),
            _number("--batch", "windows in a batch (256)"),
            _number("--imagination", "train the prior on so many steps from its own output (1)"),
            _flag("--memoryless", "the ablation without recurrence"),
            _argument("--device", help="such as cuda (cpu)"),
        ],
    ),
    "crosscheck": (
        "measure how wrong a trained world model is against MODEL, which may be `puck`",
        [
            _argument("weights", metavar="WEIGHTS", help="a file that `train` wrote"),
            _models("MODEL"),
            _argument("--tolerance", metavar="E", help="exit with 1 if the error is larger"),
            _argument("--measure", choices=["worst", "mean"], help="the error that the tolerance is for (worst)"),
            _number("--depth", "try every history for so many steps (8, or what fits)"),
            _number("--max-histories", "for that (1_000_000)"),
            _number("--search-depth", "search for bad histories up to this step (32)"),
            _number("--planner", "take means under an agent that plans so many steps ahead with the network"),
            _number("--horizon", "steps for the exact advantage (5, or what fits)"),
            _number("--limit", f"work for that ({DISTANCE_LIMIT:_})"),
            _number("--seed", "(0)"),
            _argument("--plot", metavar="FILE", help="draw the linear probe, as .svg or .png"),
            _argument("-o", "--output", metavar="FILE", help="write the extracted transducer here"),
            _argument("--certificate", metavar="FILE", help="write the proof of the exact advantage here"),
        ],
    ),
    "audit": (
        "settle a suite of claims, and write a bundle of certificates and reports that an outsider can verify",
        [
            _argument("suite", metavar="SUITE", help="a TOML file of models and claims"),
            _argument(
                "-o", "--output", metavar="DIR", required=True, help="the bundle's folder; a rerun resumes there"
            ),
            _argument("--jobs", type=_count, metavar="N", default=1, help="run claims in so many processes (1)"),
            _argument("--scheduler", metavar="ADDRESS", help="run claims on this Dask cluster"),
        ],
    ),
    "check": (
        "verify a certificate or an audit's folder: exit 0 if it proves its claim, whatever that is, and 1 if not",
        [
            _argument("proof", metavar="CERTIFICATE"),
            _argument("models", metavar="MODEL", nargs="*", default=[], help="also verify that it is about these"),
            _argument("--expect", metavar="CLAIM", help="fail unless it proves this claim"),
            _argument("--smtlib", metavar="FILE", help="write here the query that a conditional certificate rests on"),
            _argument("--limit", type=_count, metavar="UNITS", help="the checker's most effort (10_000_000_000)"),
        ],
    ),
    "checker": (
        "print checker.py, which verifies certificates with Python alone",
        [_argument("--for", dest="claim", metavar="CLAIM", help="only the rules that this claim needs")],
    ),
}


def parse(words: list[str]) -> argparse.Namespace:
    root = _Parser(
        prog="exactvat",
        description="Decide exactly whether two world models can be told apart.",
        epilog="exit codes: 0 holds or done, 1 fails, 2 bad input, 3 unknown",
    )
    root.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = root.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (summary, groups) in COMMANDS.items():
        parser = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:])
        if words[:1] == [name]:
            for group in groups:
                group(parser)
            parser.add_argument("--json", action="store_true", help="print one JSON object; exact numbers are strings")
            parser.set_defaults(command=name)
            # Only a command's own parser can take options between its file names.
            # The space keeps a step of the action "-" from looking like an option.
            return parser.parse_intermixed_args([f" {word}" if word.startswith("-:") else word for word in words[1:]])
    return root.parse_args(words or ["--help"])
