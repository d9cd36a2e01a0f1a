"""PRISM and JANI programs, which Storm explores in exact arithmetic and hands over as DRN."""

from __future__ import annotations

import itertools
import re
import tempfile
from pathlib import Path
from typing import Any

from exactvat.errors import InputError, extra, quoted
from exactvat.formats import drn
from exactvat.formats.reading import Reading
from exactvat.formats.storm_floats import discrete_expressions, refuse_rounding
from exactvat.formats.storm_values import PrismText, instantiated, valuations, written
from exactvat.model.document import parse_json
from exactvat.model.phrases import listed
from exactvat.model.transducer import Transducer
from exactvat.model.values import to_constant
from exactvat.progress import report

_AVERAGED = "have different rewards, which Storm would average; use --ignore-rewards"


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
            values, prism = valuations(built), PrismText(stormpy, source, fixed)
            refuse_rounding(discrete_expressions(program, reading.format == "jani"), values)
            transient = [x.name for x in program.global_variables if x.is_transient] if reading.format == "jani" else []
            states = [written(value, transient) for value in values]
            seen = prism.observations(values) if built.is_partially_observable else []
            if rewards and (stuck := [values[state] for state in built.labeling.get_states("deadlock")]):
                if reading.format == "jani":
                    lost = [value for value in stuck if any(str(value.get(name, 0)) != "0" for name in rewards)]
                else:
                    lost = prism.rewarded(stuck, rewards)
                for value in lost:
                    raise InputError(
                        f"state {quoted(written(value, transient), 120)} is a deadlock, whose reward Storm would drop; "
                        "give it a self-loop, or use --ignore-rewards"
                    )
        except (stormpy.exceptions.StormError, RuntimeError) as error:
            raise InputError(f"Storm says: {' '.join(str(error).replace(folder + '/', '').split())[:400]}") from None
        finally:
            stormpy.developer.set_log_level(level)
        text = explicit.read_bytes()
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
    program = instantiated(stormpy, program, fixed)
    options = stormpy.BuilderOptions()
    for wish in ("all_labels", "all_reward_models", "choice_labels", "state_valuations"):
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


def _by_state(message: str, text: bytes, states: list[str]) -> str:
    """A line of the intermediate file means nothing to the user."""
    if not (match := re.match(r"line (\d+)", message)):
        return message
    before = (line for line in reversed(text.split(b"\n")[: int(match[1])]) if line.startswith(b"state "))
    return f"state {quoted(states[int(next(before).split()[1])], 120)}{message[match.end() :]}"
