"""The stochastic transducer."""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, cast

from exactvat.errors import InputError, located, quoted
from exactvat.model.base import Model, checked_model
from exactvat.model.building import from_python
from exactvat.model.building.from_python import Names, Step, Transition
from exactvat.model.building.validation import check_distributions
from exactvat.model.names import Output, Word, numbered, to_output
from exactvat.model.parameters.assumptions import conditions_of
from exactvat.model.sampling import Sampler
from exactvat.model.world.simulators import Chance, law_of_call
from exactvat.wording import row_place


class Transducer(Model):
    """A world model. In each step the agent picks an action, and the world draws an output and its next state.

    A transition is `(state, action, output, next state, probability)`, and `initial` is a state or a distribution.
    Names may be any hashable values and are kept as their `str`. A probability is an integer, `Fraction`, float, text
    or sympy expression. Every state's probabilities under every action must sum to 1.

    >>> coin = Transducer([("s", "flip", "heads", "s", "p"), ("s", "flip", "tails", "s", "1 - p")], "s")
    >>> coin.probability([("flip", "heads"), ("flip", "tails")])
    -p**2 + p
    >>> coin.substitute({"p": "1/3"}).probability([("flip", "tails")])
    Fraction(2, 3)
    """

    kind = "transducer"

    def __init__(
        self,
        transitions: Iterable[Transition],
        initial: object,
        *,
        states: Names = None,
        actions: Names = None,
        outputs: Names = None,
        name: str | None = None,
        assume: Iterable[object] = (),
    ) -> None:
        parts = from_python.collect(transitions, initial, states, actions, outputs)
        self._assemble(replace(parts, name=name, assume=conditions_of(assume)))

    @classmethod
    def from_function(
        cls,
        step: Step,
        initial: object,
        actions: Iterable[Any],
        *,
        name: str | None = None,
        assume: Iterable[object] = (),
        max_states: int = 1_000_000,
    ) -> Transducer:
        """Explore `step(state, action) -> {(output, next state): probability}` from `initial`.

        >>> def step(lit, action):
        ...     return {(lit, not lit): 0.9, (lit, lit): 0.1} if action == "press" else {(lit, lit): 1}
        >>> Transducer.from_function(step, False, ["press", "wait"], name="lamp")
        <Transducer 'lamp': 2 states, 2 actions, 2 outputs, 6 transitions>
        """
        if isinstance(actions, str):
            raise InputError(f"actions is a list of actions, not the text {quoted(actions)}")
        actions = list(actions)
        numbered([str(action) for action in actions], "action")
        transitions = from_python.explore(step, initial, actions, max_states)
        return cls(transitions, initial, actions=actions, name=name, assume=assume)

    @classmethod
    def from_simulator(
        cls,
        step: Callable[[Any, Any, Chance], tuple[Any, Any]],
        initial: object,
        actions: Iterable[Any],
        **options: Any,
    ) -> Transducer:
        """Enumerate `step(state, action, chance) -> (output, next state)`, which draws only from `chance`.

        `initial` may also be a function of `chance`. The options are those of `from_function`.

        >>> def step(heads, action, chance):
        ...     return heads, heads if chance.bernoulli(0.9) else chance.choice([True, False])
        >>> Transducer.from_simulator(step, True, ["look"]).probability([("look", True), ("look", False)])
        Fraction(1, 20)
        """

        def named(result: Any) -> Any:
            """Python holds 1 and True equal, but as outputs they differ."""
            return (to_output(result[0]), result[1]) if type(result) is tuple and len(result) == 2 else result

        def law(state: Any, action: Any) -> dict[Any, Any]:
            with located(row_place(str(state), str(action))):
                return law_of_call(lambda chance: named(step(state, action, chance)))

        return cls.from_function(law, law_of_call(initial) if callable(initial) else initial, actions, **options)

    @classmethod
    def from_array(
        cls,
        array: Any,
        initial: Iterable[Any],
        *,
        states: Names = None,
        actions: Names = None,
        outputs: Names = None,
        name: str | None = None,
    ) -> Transducer:
        """From `T[action, output, state, next state]` and a start vector. Names default to "0", "1", ..."""
        return cls._from_parts(replace(from_python.from_array(array, initial, states, actions, outputs), name=name))

    def _check(self) -> None:
        check_distributions(self._parts(), self._graph, self._letter_action, self)

    def sample(
        self,
        policy: Iterable[object] | Callable[[Word], object] | None = None,
        steps: int | None = None,
        *,
        seed: int,
    ) -> Word:
        """Run one episode. `policy` lists the actions or maps the history to one; by default they are uniform.

        >>> from exactvat import zoo
        >>> zoo.delay().sample("101", seed=0)
        (('1', '0'), ('0', '1'), ('1', '0'))
        """
        return self.run(policy, steps, seed=seed)[1]

    def run(
        self, policy: Iterable[object] | Callable[[Word], object] | None = None, steps: int | None = None, *, seed: int
    ) -> tuple[tuple[str, ...], Word]:
        """As `sample`, with the hidden states first: one for each step, and the last."""
        if steps is None and not isinstance(policy, Iterable):
            raise InputError("sampling needs a list of actions or a number of steps")
        rng, sampler = random.Random(seed), Sampler(self)
        history: list[tuple[str, Output]] = []

        def choices() -> Iterator[object]:
            if isinstance(policy, Iterable):
                yield from policy
                return
            while True:
                yield policy(tuple(history)) if policy else rng.choice(self.actions)

        states = [sampler.start(rng)]
        for action in map(str, itertools.islice(choices(), steps)):
            output, state = sampler.step(states[-1], action, rng)
            states.append(state)
            history.append((action, output))
        return tuple(self.states[state] for state in states), tuple(history)


def ordinary(model: object, purpose: str) -> Transducer:
    """`model`, if it is a `Transducer`."""
    if not isinstance(checked_model(model), Transducer):
        raise InputError(f"{purpose} needs an ordinary transducer, not this {checked_model(model).kind}")
    return cast(Transducer, model)
