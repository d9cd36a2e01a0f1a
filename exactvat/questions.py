"""The one table of questions. A row gives the question its command, its claim in a suite and its assertions.

To add one, write its module, its row here and its rule in the checker, with a row in the checker's `suites.py` if it
is to be audited. Functions are named and not imported, so that a command loads only its own.

The shell and suites take from a `Result` whichever of these it has: its `verdict`, `notes` and `subject`; the `model`,
`certificate` and `replay` to write; and for JSON, the row's `keys` and what its method `_facts` returns.
"""

from __future__ import annotations

import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from exactvat.exact.parametric.solver import DEFAULT_SOLVER_LIMIT
from exactvat.exact.work import DEFAULT_LIMIT, DISTANCE_LIMIT
from exactvat.options import Kind, Option


@dataclass(frozen=True)
class Assertion:
    """A function of `exactvat.testing`."""

    name: str
    arguments: Sequence[str]
    expected: bool = True
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The function's names for those arguments that it calls otherwise."""
    function: str | None = None
    """If it is not the question's."""


@dataclass(frozen=True)
class Question:
    name: str
    """Of the command, and of a suite's `check`."""
    summary: str
    function: str
    """As "module:name". It takes the models and then the options, and returns a `Result`."""
    models: Sequence[str]
    options: Sequence[Option] = ()
    _: KW_ONLY
    adapter: str | None = None
    """What the shell and suites call in place of `function`, if there is a file to read or a function to choose.

    It is told of the files to write too, so that it can refuse one that it will have nothing for.
    """
    pictures: str | None = None
    """From a result and a format to captions and pictures: all for an audit's report, and the first for `--plot`."""
    named_models: Mapping[str, str] = field(default_factory=dict)
    """Words that the shell takes in place of a model's file, each with the function that makes it from `--set`."""
    keys: Sequence[str] = ("witness",)
    """The attributes of the result that its JSON has, besides those that all verdicts share."""
    keys_if_it_holds: Sequence[str] = ()
    assertions: Sequence[Assertion] = ()
    certified: bool = True
    """False for a test by sampling, whose verdict has no certificate."""

    @property
    def suite_keys(self) -> list[Option]:
        return [option for option in self.options if option.only != "shell" and option.kind is not Kind.MODEL]

    @property
    def model_counts(self) -> range:
        """How many models it may be asked about. An option of the kind `MODEL` allows one more."""
        return range(len(self.models), len(self.models) + len(self._further_models()) + 1)

    def _further_models(self) -> list[str]:
        return [option.name for option in self.options if option.kind is Kind.MODEL]

    def ask(self, *models: Any, **options: Any) -> Any:
        """As the shell and suites do."""
        options |= dict(zip(self._further_models(), models[len(self.models) :], strict=False))
        return pkgutil.resolve_name(self.adapter or self.function)(*models[: len(self.models)], **options)

    def drawn(self, result: Any, format: str) -> list[tuple[str, bytes]]:
        return list(pkgutil.resolve_name(self.pictures)(result, format)) if self.pictures else []


def written(name: str, help: str, **more: Any) -> Option:
    return Option(name, Kind.WRITTEN, help, "FILE", only="shell", **more)


LIMIT = Option("limit", Kind.COUNT, "work before the verdict is unknown", default=DEFAULT_LIMIT)
SOLVER_LIMIT = Option("solver_limit", Kind.COUNT, "z3's work for each question", default=DEFAULT_SOLVER_LIMIT)
MAX_STATES = Option("max_states", Kind.COUNT, "the most states to build", default=100_000)
LAST_STEP = Option("horizon", Kind.COUNT, "the last step; they count from 0, so this covers T + 1 steps", "T")
OUTPUT = written("output", "write the model here", flags=("-o", "--output"))
CERTIFICATE = written("certificate", "write the proof here")
HISTORY = Option(
    "history", Kind.STEPS, "steps, as ACTION:OUTPUT, or ACTION if no output is known", "STEP", only="shell"
)
AGENT = Option("agent", Kind.AGENT, "ask about this agent alone: a model, or a function as py:FILE.py:NAME", "AGENT")
MATCHING = [
    replace(option, group="matching names")
    for option in (
        Option(
            "match", Kind.TEXT, "how actions and observations pair up", default="name", choices=("name", "position")
        ),
        Option("rename", Kind.PAIRS, "rename an action or observation", "OLD=NEW"),
        Option("shared_actions", Kind.FLAG, "offer only the actions that both models have"),
    )
]
_STEPS = Option("horizon", Kind.COUNT, "how many steps an agent takes; a reset is one", "T", required=True)
_NARROWING = replace(LIMIT, help="work before it settles for an interval", default=DISTANCE_LIMIT)
_BOUNDING = [
    _STEPS,
    Option("at_most", Kind.NUMBER, "give a verdict: exit 0 if it is at most E, and 1 if not", "E", required="suite"),
    AGENT,
    _NARROWING,
    *MATCHING,
]
_BOUNDS = "lower", "upper", "exact", "horizon", "policy", "by_horizon"
_STATES = Option("states", Kind.COUNT_OR_INFINITE, required=True, only="suite")
_WEIGHTS = Option("weights", Kind.FILE, "a file that `train` wrote", "WEIGHTS", required=True, flags=("weights",))
_SMALLEST = "quotient", "linear", "epsilon", "nonnegative"
_MEASURES = "entropy_rate", "statistical_complexity", "excess_entropy"
PUCK = {"puck": "exactvat.neural:Puck._from_settings"}

_ROWS = [
    Question(
        "equiv",
        "prove that no agent can tell two models apart, or give the shortest experiment that does",
        "exactvat:equivalent",
        ["LEFT", "RIGHT"],
        [
            Option("horizon", Kind.COUNT, "ask only about so many steps; a reset is one", "T"),
            written("replay", "write a pytest file that replays a witness on two programs"),
            AGENT,
            *MATCHING,
            LIMIT,
        ],
        keys=["witness", "bisimilar", "checked_length", "agreeing_histories", "parting", "safe_steps"],
        pictures="exactvat.pictures.results:witness",
        assertions=[
            Assertion("assert_equivalent", ["left", "right"]),
            Assertion("assert_not_equivalent", ["left", "right"], expected=False),
        ],
    ),
    Question(
        "bisim",
        "decide whether two models have the same mechanism, once states that act alike are merged",
        "exactvat:bisimilar",
        ["LEFT", "RIGHT"],
        [*MATCHING, LIMIT],
        keys_if_it_holds=["blocks", "isomorphism"],
        assertions=[Assertion("assert_bisimilar", ["left", "right"])],
    ),
    Question(
        "distance",
        "find the best advantage of any agent in telling two models apart, and the policy that has it",
        "exactvat:distance",
        ["LEFT", "RIGHT"],
        [
            replace(
                _BOUNDING[0],
                help="how many steps an agent takes; without it, find for how many --at-most holds",
                required="suite",
            ),
            *_BOUNDING[1:],
            Option("confidence", Kind.NUMBER, "for the numbers of episodes", "C", default="19/20"),
        ],
        keys=[*_BOUNDS, "episodes", "return_gap"],
        pictures="exactvat.pictures.results:bounds",
        assertions=[
            Assertion("assert_distance_at_most", ["left", "right", "horizon", "bound"], renamed={"bound": "at_most"})
        ],
    ),
    Question(
        "safety",
        "find the greatest probability that any agent meets an output, and carry it to the real world",
        "exactvat:safety",
        ["SANDBOX"],
        [
            Option("avoid", Kind.NAMES, "repeat it for several", "OUTPUT"),
            Option("monitor", Kind.FILE, "avoid the sequences that this monitor calls bad", "FILE"),
            Option("real", Kind.MODEL, "bound it here too, through the distance", "MODEL"),
            Option("allow_absent", Kind.FLAG, "the real model is meant to lack an output to avoid"),
            *_BOUNDING,
        ],
        adapter="exactvat.sources.agents:safety_asked",
        keys=[*_BOUNDS, "avoid", "absent", "carried", "witness"],
        pictures="exactvat.pictures.results:bounds",
        assertions=[
            Assertion("assert_risk_at_most", ["sandbox", "avoid", "horizon", "bound"], renamed={"bound": "at_most"})
        ],
    ),
    Question(
        "value",
        "find the best expected total reward of any agent and the policy that has it, or that of one agent",
        "exactvat:value",
        ["MODEL"],
        [
            _STEPS,
            Option("at_most", Kind.NUMBER, "give a verdict: exit 0 if it is at most R, and 1 if not", "R"),
            Option("at_least", Kind.NUMBER, "or if it is at least R", "R"),
            AGENT,
            _NARROWING,
        ],
        keys=["lower", "upper", "exact", "horizon", "policy", "at_least"],
        assertions=[Assertion("assert_value_at_least", ["model", "horizon", "bound"], renamed={"bound": "at_least"})],
    ),
    Question(
        "homomorphism",
        "decide whether maps of states, actions and outputs carry one model into another",
        "exactvat:homomorphism",
        ["SOURCE", "TARGET"],
        [
            Option("map", Kind.FILE, 'JSON with "states", "actions" or "outputs"', "FILE", required=True, only="shell"),
            *(Option(name, Kind.PAIRS, only="suite") for name in ("states", "actions", "outputs")),
        ],
        adapter="exactvat.sources.maps:asked",
    ),
    Question(
        "reversible",
        "decide whether a model can be run backwards",
        "exactvat:reversible",
        ["MODEL"],
        [LAST_STEP, Option("one_kernel", Kind.FLAG, "ask for one reverse kernel for all steps"), LIMIT],
        keys=["witness", "first_failure"],
        assertions=[Assertion("assert_reversible", ["model"])],
    ),
    Question(
        "anticipation",
        "decide whether outputs ignore later actions",
        "exactvat:anticipation_free",
        ["MODEL"],
        [
            Option("input_moore", Kind.FLAG, "and their own step's action too"),
            Option("reversed", Kind.FLAG, "with time reversed"),
            Option("lookahead", Kind.FLAG, "read a generalised transducer as one table for each length"),
            Option("post_selected", Kind.FLAG_OR_NAMES, "given that runs end there, or by the final weights", "STATE"),
            LIMIT,
        ],
        assertions=[Assertion("assert_anticipation_free", ["model"])],
    ),
    Question(
        "valid",
        "decide whether a generalised transducer's values are probabilities",
        "exactvat:valid",
        ["MODEL"],
        [Option("length", Kind.COUNT, "look for negative words of up to L steps", "L", default=12), OUTPUT, LIMIT],
        keys=["witness", "checked_length"],
    ),
    Question(
        "classify",
        "decide which of the paper's classes a model is in",
        "exactvat:classify",
        ["MODEL"],
        [Option("class", Kind.TEXT, required=True, only="suite"), LIMIT],
        adapter="exactvat.theory.classes.classification:asked",
        keys=[],
    ),
    Question(
        "minimize",
        "build a smallest model of one kind, or show the sizes of all",
        "exactvat.theory.minimal.smallest:smallest",
        ["MODEL"],
        [Option("to", Kind.TEXT, choices=_SMALLEST, required="suite"), _STATES, OUTPUT, MAX_STATES, LIMIT],
        adapter="exactvat.theory.minimal.smallest:smallest",
        keys=[],
    ),
    Question(
        "beliefs",
        "build the transducer of an agent's beliefs, or follow them along a history or to a depth",
        "exactvat:belief_transducer",
        ["MODEL"],
        [
            HISTORY,
            Option("depth", Kind.COUNT, "list the beliefs after at most N steps", only="shell"),
            written("plot", "draw those in the simplex, as .svg or .png"),
            *(_STATES, OUTPUT, MAX_STATES, LIMIT),
        ],
        adapter="exactvat.theory.inference.beliefs:asked",
        pictures="exactvat.pictures.results:beliefs",
        keys=[],
    ),
    Question(
        "measures",
        "find a process's entropy rate, statistical complexity and excess entropy, exactly or within bounds",
        "exactvat:measures",
        ["MODEL"],
        [
            replace(AGENT, help="a model that chooses the actions"),
            Option("length", Kind.COUNT, "also give the entropies of up to L outputs", "L", default=0),
            Option("within", Kind.NUMBER, "how narrow an interval should be", "E", default="1e-6"),
            Option("measure", Kind.TEXT, "the one that a verdict is about", default=_MEASURES[0], choices=_MEASURES),
            Option("at_least", Kind.NUMBER, "give a verdict: exit 0 if it is at least E bits", "E"),
            Option("at_most", Kind.NUMBER, "give a verdict: exit 0 if it is at most E bits", "E"),
            replace(OUTPUT, help="write the recurrent ε-transducer here"),
            replace(LIMIT, help="work before it settles for wider intervals", default=DISTANCE_LIMIT),
        ],
        adapter="exactvat.theory.measures.measures:asked",
        keys=[*_MEASURES, "causal_states", "stationary", "block_entropies", "conditional_entropies"],
        certified=False,
    ),
    Question(
        "crosscheck",
        "measure how wrong a trained world model is against MODEL, which may be `puck`",
        "exactvat.neural:crosscheck",
        ["MODEL"],
        [
            _WEIGHTS,
            Option("tolerance", Kind.NUMBER, "exit with 1 if the error is larger", "E", required="suite"),
            Option("measure", Kind.TEXT, "the error that the tolerance is for (worst)", choices=("worst", "mean")),
            Option("depth", Kind.COUNT, "try every history for so many steps (8, or what fits)"),
            Option("max_histories", Kind.COUNT, "the most histories to try in that way (1_000_000)"),
            Option("search_depth", Kind.COUNT, "search for bad histories up to this step (32)"),
            Option("planner", Kind.COUNT, "take means under an agent that plans so many steps ahead", only="shell"),
            Option("horizon", Kind.COUNT, "steps for the exact advantage (5, or what fits)"),
            Option("limit", Kind.COUNT, f"work for that advantage ({DISTANCE_LIMIT:_})"),
            Option("seed", Kind.COUNT, "(0)"),
            written("plot", "draw the linear probe, as .svg or .png"),
            replace(OUTPUT, help="write the extracted transducer here"),
            replace(CERTIFICATE, help="write the proof of the exact advantage here"),
        ],
        adapter="exactvat.neural.crosschecking.question:asked",
        pictures="exactvat.pictures.results:probe",
        named_models=PUCK,
        keys=[],
        assertions=[Assertion("assert_crosscheck", ["network", "reference", "tolerance"])],
        certified=False,
    ),
    Question(
        "certify",
        "prove that a network is near MODEL on every possible history, or give one where it is not",
        "exactvat.neural:certify",
        ["MODEL"],
        [
            _WEIGHTS,
            Option("tolerance", Kind.NUMBER, "the total variation that is allowed", "E", required=True),
            Option("max_boxes", Kind.COUNT, "boxes of latents before the verdict is unknown", default=8192),
            Option("search_depth", Kind.COUNT, "look for wrong predictions up to this step", default=2000),
            Option("seed", Kind.COUNT, "for that search", default=0),
            replace(LIMIT, help="the checker's effort before the verdict is unknown", default=10**10),
        ],
        adapter="exactvat.neural.certifying.question:asked",
        keys=["bound", "witness", "tolerance", "boxes", "weights_sha256"],
        assertions=[Assertion("assert_certified", ["network", "reference", "tolerance"])],
    ),
    Question(
        "conforms",
        "check a log against a model: impossible episodes, a test for wrong odds, and what it never tried",
        "exactvat:conforms",
        ["MODEL"],
        [
            Option("log", Kind.FILE, "JSON Lines or CSV", "LOG", required="shell", flags=("log",), after_models=True),
            Option("false_alarm", Kind.NUMBER, "how likely a faithful log may be to fail (0.001)", "P"),
            *MATCHING[:2],
            replace(LIMIT, help="work for exploring a world that is not listed"),
            Option("environment", Kind.ENVIRONMENT, only="suite"),
            *(Option(name, Kind.COUNT, only="suite") for name in ("steps", "episode_length", "seed")),
        ],
        adapter="exactvat.sources.logs.conforming:asked",
        keys=["impossible", "impossible_episodes", "worst", "coverage", "is_test", "p_value", "steps", "episodes"],
        assertions=[
            Assertion("assert_log_conforms", ["model", "log"]),
            Assertion(
                "assert_conforms",
                ["simulator", "model"],
                function="exactvat.sources.logs.conforming:simulator_conforms",
            ),
        ],
        certified=False,
    ),
]
QUESTIONS = {question.name: question for question in _ROWS}
