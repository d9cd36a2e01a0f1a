"""PRISM and JANI programs, which Storm explores in exact arithmetic and hands over as DRN."""

from __future__ import annotations

import functools
import itertools
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from exactvat.errors import InputError, extra, quoted
from exactvat.formats import drn
from exactvat.formats.reading import Reading
from exactvat.model.document import parse_json
from exactvat.model.phrases import listed
from exactvat.model.transducer import Transducer
from exactvat.model.values import to_constant
from exactvat.progress import report

_AVERAGED = "have different rewards, which Storm would average; use --ignore-rewards"
_OBSERVABLE = re.compile(r'\bobservable\s*"([^"]*)"\s*=([^;]*);')


def read(data: bytes, reading: Reading) -> Transducer:
    stormpy = extra("stormpy", "storm")
    report("Storm is building the model")
    level = stormpy.developer.get_log_level()
    stormpy.developer.set_log_level(stormpy.developer.LogLevel.OFF)  # it would print to standard output
    with tempfile.TemporaryDirectory() as folder:
        source, explicit = Path(folder) / "the file", Path(folder) / "model.drn"
        source.write_text(data.decode("utf-8-sig", errors="replace"), encoding="utf-8", newline="")
        try:
            program, built, fixed = _build(stormpy, source, reading)
            # Storm gives a step the mean of the rewards that it may have, which an agent could tell from the real ones.
            rewards = [x for x in built.reward_models if reading.reward in (None, x) and not reading.ignore_rewards]
            if reading.format == "jani":
                _refuse_rewards_by_destination(source, rewards)
            paid = [x for x in rewards if built.reward_models[x].has_state_action_rewards]
            if paid and program.model_type.name == "DTMC":
                _refuse_rewards_by_command(stormpy, source, reading, paid)
            stormpy.io.export_to_drn(built, str(explicit))
            # Storm numbers states and observations as it meets them, so only valuations compare across files.
            transient = [x.name for x in program.global_variables if x.is_transient] if reading.format == "jani" else []
            values = _valuations(built, transient)
            seen = _observations(stormpy, source, fixed, values) if built.is_partially_observable else []
        except (stormpy.exceptions.StormError, RuntimeError) as error:
            raise InputError(f"Storm says: {' '.join(str(error).replace(folder + '/', '').split())[:400]}") from None
        finally:
            stormpy.developer.set_log_level(level)
        text = explicit.read_bytes()
    states = list(map(_written, values))
    try:
        model = drn.read(text, reading, states, seen)
    except InputError as error:
        raise InputError(_by_state(str(error), text, states)) from None
    return model.with_provenance(fixed=tuple(sorted([*model.provenance.fixed, *fixed.items()])))


def _build(stormpy: Any, source: Path, reading: Reading) -> tuple[Any, Any, dict[str, str]]:
    if reading.format == "jani":
        program = stormpy.parse_jani_model(str(source))[0]
    else:
        program = stormpy.parse_prism_program(str(source), prism_compatibility=True, simplify=False)
    if (kind := program.model_type.name) not in ("DTMC", "MDP", "POMDP"):
        why = "runs in continuous time" if kind in ("CTMC", "MA", "PTA") else "is not a DTMC, MDP or POMDP"
        raise InputError(f"a {kind} {why}")
    undefined = [constant for constant in program.constants if not constant.defined]
    fixed = {c.name: _value(c, reading.set[c.name]) for c in undefined if c.name in reading.set}
    if missing := [c.name for c in undefined if c.name not in fixed and not c.type.is_rational]:
        raise InputError(f"missing constant: give {listed(missing)} a value with --set NAME=VALUE")
    program = _instantiated(stormpy, program, fixed)
    options = stormpy.BuilderOptions()
    for wish in ("all_labels", "all_reward_models", "choice_labels", "state_valuations", "observation_valuations"):
        getattr(options, f"set_build_{wish}")(True)
    options.set_exploration_checks(len(fixed) == len(undefined))
    value_type = stormpy.Rational if len(fixed) == len(undefined) else stormpy.RationalFunction
    return program, stormpy.build_model[value_type](program, options=options), fixed


def _refuse_rewards_by_command(stormpy: Any, source: Path, reading: Reading, rewards: list[str]) -> None:
    """A DTMC picks among its enabled commands at random. Built as an MDP, it shows them one by one."""
    text, other = source.read_text(encoding="utf-8"), source.with_name("as an MDP")
    other.write_text(re.sub(r"\b(dtmc|probabilistic)\b", "mdp", text), encoding="utf-8")
    built = _build(stormpy, other, reading)[1]
    for name in rewards:
        paid = list(map(str, built.reward_models[name].state_action_rewards))
        if any(len(set(paid[a:b])) > 1 for a, b in itertools.pairwise(built.nondeterministic_choice_indices)):
            raise InputError(f"commands that are enabled together {_AVERAGED}")


def _refuse_rewards_by_destination(source: Path, rewards: list[str]) -> None:
    for automaton in parse_json(source.read_bytes())["automata"]:
        for number, edge in enumerate(automaton["edges"], 1):
            paid = [
                {x["ref"]: x["value"] for x in to.get("assignments", []) if x["ref"] in rewards}
                for to in edge["destinations"]
            ]
            if any(payment != paid[0] for payment in paid):
                raise InputError(f"automaton {quoted(automaton['name'])}, edge {number}: its destinations {_AVERAGED}")


def _value(constant: Any, given: object) -> str:
    if constant.type.is_boolean:
        if (text := str(given).lower()) not in ("true", "false"):
            raise InputError(f"--set: {constant.name} is true or false, not {quoted(given)}")
        return text
    if (value := to_constant(given)).q != 1 and not constant.type.is_rational:
        raise InputError(f"--set: {constant.name} is a whole number, not {quoted(given)}")
    return str(value)


def _instantiated(stormpy: Any, program: Any, fixed: dict[str, str]) -> Any:
    definitions = ",".join(f"{name}={x}" for name, x in fixed.items())
    return stormpy.instantiate_constants(program, definitions)[0] if fixed else program


def _valuations(built: Any, transient: list[str]) -> list[dict[str, Any]]:
    """JANI's transient variables are labels and rewards, and an automaton's only location says nothing."""
    valuations, columns = built.state_valuations, {}
    for variable in valuations.get_all_variables():
        if variable.name not in transient:
            column = valuations.get_values_states(variable)
            if not variable.name.startswith("_loc_") or len(set(column)) > 1:
                columns[variable.name] = column
    return [{name: column[state] for name, column in columns.items()} for state in range(built.nr_states)]


def _written(valuation: dict[str, Any]) -> str:
    return " ".join(f"{name}={str(x).lower()}" for name, x in sorted(valuation.items()))


def _observations(stormpy: Any, source: Path, fixed: dict[str, str], values: list[dict[str, Any]]) -> list[str]:
    """What each state shows. Storm reports wrong values for all but one `observable` line, so we evaluate them."""
    text = re.sub("//.*", "", source.read_text(encoding="utf-8"))
    defined = dict(_OBSERVABLE.findall(text))
    variables = re.findall(r"\w+", " ".join(re.findall(r"\bobservables\b(.*?)\bendobservables\b", text, re.DOTALL)))
    if clashes := [name for name in variables if defined.get(name, name).strip() != name]:
        raise InputError(f"two observables have the name {quoted(clashes[0])}")
    shown = [{name: value[name] for name in variables} for value in values]
    if defined:
        # stormpy hands out a label's expression, but not an observable's.
        labels = (f'\nlabel "observable__{i}" = ({x}) = ({x});' for i, x in enumerate(defined.values()))
        source.write_text(text + "".join(labels), encoding="utf-8")
        program = stormpy.parse_prism_program(str(source), prism_compatibility=True, simplify=False)
        program = _instantiated(stormpy, program.substitute_formulas(), fixed).substitute_constants()
        for i, name in enumerate(defined):
            expression = program.get_label_expression(f"observable__{i}").get_operand(0)
            for observation, x in zip(shown, _evaluated(name, expression, values), strict=True):
                observation[name] = x
    return list(map(_written, shown))


def _evaluated(name: str, expression: Any, values: list[dict[str, Any]]) -> Iterator[bool | str]:
    variables, manager = list(expression.get_variables()), expression.manager
    names = [variable.name for variable in variables]
    if unknown := set(names) - values[0].keys():
        raise InputError(f"the observable {quoted(name)} has a parameter; give {listed(sorted(unknown))} with --set")

    @functools.cache
    def at(*point: Any) -> Any:
        constants = (manager.boolean(x) if isinstance(x, bool) else manager.integer(x) for x in point)
        closed = expression.substitute(dict(zip(variables, constants, strict=True)))
        return closed.evaluate_as_bool() if expression.has_boolean_type() else str(closed.evaluate_as_rational())

    return (at(*map(value.get, names)) for value in values)


def _by_state(message: str, text: bytes, states: list[str]) -> str:
    """A line of the intermediate file means nothing to the user."""
    if not (match := re.match(r"line (\d+)", message)):
        return message
    before = (line for line in reversed(text.split(b"\n")[: int(match[1])]) if line.startswith(b"state "))
    return f"state {quoted(states[int(next(before).split()[1])], 120)}{message[match.end() :]}"
