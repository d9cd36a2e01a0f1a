"""Gymnasium: an environment as a black box to test, and a model as an environment."""

from __future__ import annotations

import random
from typing import Any

from exactvat.errors import InputError, extra, quoted
from exactvat.model.names import RESET, Output, Rewarded, parts_of, to_output
from exactvat.model.sampling import Sampler
from exactvat.model.transducer import Transducer, ordinary
from exactvat.model.values import name_of

TERMINATED, TRUNCATED = " (terminated)", " (truncated)"


def _output(observation: object, reward: object, terminated: bool, truncated: bool) -> Output:
    return to_output(
        Rewarded(f"{name_of(observation)}{TERMINATED * bool(terminated)}{TRUNCATED * bool(truncated)}", reward)
    )


def _ends(output: Output) -> tuple[bool, bool]:
    observation = parts_of(output)[0]
    return observation.removesuffix(TRUNCATED).endswith(TERMINATED), observation.endswith(TRUNCATED)


def observations_of_model(environment: Any) -> list[str] | None:
    """If `to_gymnasium` made it: what each of its numbers stands for, apart from the ending that it reports itself."""
    if type(environment).__module__ != __name__:
        return None
    return [name.removesuffix(TRUNCATED).removesuffix(TERMINATED) for name in environment.observation_names]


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
