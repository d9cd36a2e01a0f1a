"""Gymnasium: environments with a transition table as models, and models as environments."""

from __future__ import annotations

import json
import random
from dataclasses import replace
from typing import Any

from exactvat.errors import InputError, extra, quoted
from exactvat.model.names import NOTHING, RESET, Output, Rewarded, parts_of, to_output
from exactvat.model.sampling import Sampler
from exactvat.model.transducer import Transducer, ordinary
from exactvat.sources.options import Reading
from exactvat.theory.comparison.conformance import conformance

TERMINATED, TRUNCATED = " (terminated)", " (truncated)"
REPLAY_STEPS = 40_000
_HARMLESS_WRAPPERS = ("OrderEnforcing", "PassiveEnvChecker")


def _output(observation: object, reward: object, terminated: bool, truncated: bool) -> Output:
    return to_output(Rewarded(f"{observation}{TERMINATED * bool(terminated)}{TRUNCATED * bool(truncated)}", reward))


def _ends(output: Output) -> tuple[bool, bool]:
    observation = parts_of(output)[0]
    return observation.removesuffix(TRUNCATED).endswith(TERMINATED), observation.endswith(TRUNCATED)


class GymSimulator:
    """An environment in the form that `conformance` drives. It shows truncation only to a model that has it."""

    def __init__(self, environment: Any, model: Transducer) -> None:
        self.environment, self.done = environment, False
        self.truncates, self.shows_first = any(_ends(y)[1] for y in model.outputs), model.reset is not None
        self.names = getattr(environment.unwrapped, "observation_names", None)
        own = getattr(environment.unwrapped, "action_names", None)
        for name in model.actions:
            if own and name not in own:
                raise InputError(f"the environment has no action {quoted(name)}")
        # A reward arrives as a float, which stands for the model's reward if that is the only one to round to it.
        self.by_float: dict[tuple[str, float], list[Output]] = {}
        for output in model.outputs:
            self.by_float.setdefault((parts_of(output)[0], float(parts_of(output)[1])), []).append(output)
        self.actions = {
            name: own.index(name) if own else int(name) if name.isdecimal() else i
            for i, name in enumerate(model.actions)
        }

    def reset(self, seed: int) -> None:
        first, self.done = self.environment.reset(seed=seed)[0], False
        self.pending = [_output(self.names[first] if self.names else first, 0, False, False)] * self.shows_first

    def step(self, action: str) -> Output:
        if self.pending:
            return self.pending.pop()
        observation, reward, terminated, truncated, _ = self.environment.step(self.actions[action])
        self.done = terminated or truncated
        if self.names:
            observation, terminated, truncated = self.names[observation], False, False
        output = _output(observation, reward, terminated, truncated and self.truncates)
        meant = self.by_float.get((parts_of(output)[0], float(reward)), [])
        return meant[0] if len(meant) == 1 else output


def _made(name: str, arguments: dict[str, Any]) -> Any:
    gymnasium = extra("gymnasium", "gym")
    try:
        return gymnasium.make(name, **arguments)
    except (gymnasium.error.Error, ImportError, TypeError, KeyError, ValueError) as error:
        raise InputError(f"Gymnasium says: {error}") from None


def from_gymnasium(environment: Any, *, time_limit: bool = False, **arguments: Any) -> Transducer:
    """The model of an environment, or of its id and arguments, from `P` and `initial_state_distrib`.

    The table is not always the environment, so seeded episodes are replayed against it, and a contradiction is an
    `InputError`. Wrappers are listed in `provenance.remarks`. With `time_limit`, a clock models `TimeLimit`.
    """
    gymnasium = extra("gymnasium", "gym")
    if isinstance(environment, str):
        environment = _made(environment, arguments)
    elif arguments:
        raise InputError("arguments go with an environment's id, not with an environment that is made already")
    core, wrappers, limits, layer = environment.unwrapped, [], [], environment
    if not hasattr(core, "P") or not hasattr(core, "initial_state_distrib"):
        raise InputError(f"{type(core).__name__} has no transition table (P and initial_state_distrib)")
    while layer is not core:
        if isinstance(layer, gymnasium.wrappers.TimeLimit):
            limits.append(int(layer._max_episode_steps))
        elif type(layer).__name__ not in _HARMLESS_WRAPPERS:
            wrappers.append(type(layer).__name__)
        layer = layer.env
    if time_limit and not limits:
        raise InputError("the environment has no time limit to model")
    model = _from_table(core, min(limits) if time_limit else None)
    replay = conformance(GymSimulator(environment, model), model, steps=REPLAY_STEPS, false_alarm=1e-9)
    if replay.failure:
        raise InputError(f"the environment contradicts its table: {replay.failure}")
    remarks = [f"without its time limit of {min(limits)} steps" for _ in limits[: not time_limit]]
    remarks += [f"without the wrapper {name}, which changed nothing in {REPLAY_STEPS:,} steps" for name in wrappers]
    name = environment.spec.id if environment.spec else type(core).__name__
    provenance = replace(model.provenance, remarks=tuple(remarks), choices=(("time_limit", True),) * time_limit)
    return Transducer._from_parts(replace(model._parts(), name=name, provenance=provenance))


def _from_table(core: Any, limit: int | None) -> Transducer:
    """The state after an ending is absorbing, and goes on showing that ending with no reward."""
    actions = sorted({action for choices in core.P.values() for action in choices})
    rows: list[Any] = []
    queue: list[tuple[Any, int]] = []
    names: dict[tuple[Any, int], str] = {}

    def arrival(state: Any, time: int, output: Output) -> str:
        if any(_ends(output)):
            ending = parts_of(output)[0]
            rows.extend((ending, a, ending, ending, 1) for a in actions if (ending, -1) not in names)
            return names.setdefault((ending, -1), ending)
        if (state, time) not in names:
            names[state, time] = f"{state}@{time}" if limit else str(state)
            queue.append((state, time))
        return names[state, time]

    starts = [(state, p) for state, p in enumerate(core.initial_state_distrib) if p]
    rows += [(RESET, a, str(state), arrival(state, 0, str(state)), p) for a in actions for state, p in starts]
    for state, time in queue:
        for action in actions:
            for p, target, reward, terminated in core.P[state].get(action) or [(1, state, 0, None)]:
                if p:
                    output = NOTHING if terminated is None else _output(target, reward, terminated, time + 1 == limit)
                    rows.append(
                        (names[state, time], action, output, arrival(int(target), time + 1 if limit else 0, output), p)
                    )
    model = Transducer(rows, RESET, actions=actions)
    return Transducer._from_parts(replace(model._parts(), reset=RESET))


def read(identifier: str, reading: Reading) -> Transducer:
    return from_gymnasium(identified(identifier), time_limit=reading.time_limit)


def identified(identifier: str) -> Any:
    """The environment `ID` or `ID,argument=value,...`, with values as in JSON or as bare text.

    Gymnasium would import a module that is named before a colon, so none is allowed.
    """

    def value(text: str) -> Any:
        try:
            return json.loads(text.lower() if text in ("True", "False") else text)
        except ValueError:
            return text

    name, *pairs = identifier.split(",")
    if ":" in name or not all("=" in pair for pair in pairs):
        raise InputError(f"expected gym:ID or gym:ID,argument=value, found {quoted(identifier)}")
    arguments = {key.strip(): value(text.strip()) for key, _, text in (pair.partition("=") for pair in pairs)}
    return _made(name, arguments)


def to_gymnasium(model: Transducer) -> Any:
    """The model as an environment with discrete spaces, whose numbers index `action_names` and `observation_names`.

    An observation that ends in " (terminated)" or " (truncated)" ends the episode so. If the model shows nothing before
    the first action, `reset` gives an observation of its own.
    """
    gymnasium, sampler = extra("gymnasium", "gym"), Sampler(ordinary(model, "an environment"))
    names = [*model.observations, *([] if model.reset else [RESET])]
    number = {name: i for i, name in reversed(list(enumerate(names)))}

    class ModelEnvironment(gymnasium.Env):  # type: ignore[misc, name-defined]
        action_names, observation_names = list(model.actions), names

        def __init__(self) -> None:
            self.action_space = gymnasium.spaces.Discrete(len(model.actions))
            self.observation_space = gymnasium.spaces.Discrete(len(names))

        def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
            super().reset(seed=seed)
            self._rng = random.Random(int(self.np_random.integers(2**63)))
            self._state = sampler.start(self._rng)
            return self.step(0)[0] if model.reset else len(names) - 1, {}

        def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
            if not self.action_space.contains(action):
                raise InputError(f"an action is a number below {len(model.actions)}, not {quoted(action)}")
            output, self._state = sampler.step(self._state, model.actions[action], self._rng)
            return number[parts_of(output)[0]], float(parts_of(output)[1]), *_ends(output), {}

    return ModelEnvironment()
