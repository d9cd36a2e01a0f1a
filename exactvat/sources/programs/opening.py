"""From a name, a factory or an environment to its model."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from exactvat.errors import InputError, extra, located, quoted
from exactvat.exact.numbers.weights import to_fraction
from exactvat.model.building.python_numbers import to_constant
from exactvat.model.transducer import Transducer
from exactvat.sources.options import Reading
from exactvat.sources.programs.importing import attribute, imported
from exactvat.sources.programs.names import GYM, PY, ProgramName
from exactvat.sources.programs.program import Program, Recipe
from exactvat.sources.programs.views import Origin, ProgramWorld, View
from exactvat.wording import option_name


def from_program(
    factory: Callable[[], Any],
    *,
    actions: Any = None,
    state: Callable[[Any], Any] | None = None,
    observe: Callable[[Any], Any] | None = None,
    name: str | None = None,
    **options: Any,
) -> Transducer:
    """The exact model of unmodified Python code, found by running it once for each way in which its draws can fall.

    It is listed only as far as each question needs, so it may have any number of states.

    Args:
        factory: It makes a Gymnasium environment, or an object with `actions`, `step(action)` and perhaps `reset()`.
        actions: A list in place of the object's own; or a mapping from names to calls, whose exceptions are outputs.
        state: From the object to a summary that decides its future. That is assumed, and refuted where it can be.
        observe: From an output to what the agent sees of it.
        name: What reports call the model.
        options: `tick`, `time_limit`, `ignore_time_limit`, `ignore_info`, `ignore_rewards` and `no_first_observation`.

    Cost: one run for each state, action and outcome of the draws. A loop that draws until it succeeds is summed.

    >>> import random
    >>> class Link:
    ...     def send(self):
    ...         if random.random() < 0.01:
    ...             raise TimeoutError
    ...         return "sent"
    >>> from_program(Link, actions={"send": Link.send}).probability([("send", "raises TimeoutError()")])
    Fraction(1, 100)
    """
    if not callable(factory):
        raise InputError(f"from_program takes a class or a function that makes the program, not {quoted(factory)}")
    reading = Reading(**options)
    recipe = Recipe(factory, actions, state, observe, _tick(reading))
    is_plain = actions is state is observe is None and "<" not in getattr(factory, "__qualname__", "<")
    source = f"{PY}{factory.__module__}:{factory.__qualname__}" if is_plain else None
    return _model(Origin(functools.partial(Program, recipe), source, name=name), reading)


def from_gymnasium(environment: Any, **keywords: Any) -> Transducer:
    """The exact model of a Gymnasium environment with its wrappers, from its own code.

    Args:
        environment: An id, or an environment. That is left as it was, but do not use it while a question runs.
        keywords: Those of `from_program`. With an id, any others are for `gymnasium.make`.

    Cost: that of `from_program`.

    >>> from_gymnasium("FrozenLake-v1").probability([("0", "0"), ("2", "1")])
    Fraction(1, 3)
    """
    own = "actions state observe name tick time_limit ignore_time_limit ignore_info ignore_rewards no_first_observation"
    options = {key: keywords.pop(key) for key in own.split() if key in keywords}
    if isinstance(environment, str):
        return from_program(_maker(environment, keywords), **options)
    if keywords:
        raise InputError("arguments go with an environment's id, not with an environment that is made already")
    return from_program(lambda: environment, **options)


def _maker(identifier: str, keywords: dict[str, Any]) -> Callable[[], Any]:
    gymnasium = extra("gymnasium", "gym")

    def make() -> Any:
        try:
            return gymnasium.make(identifier, **{"disable_env_checker": True} | keywords)
        except (gymnasium.error.Error, ImportError, TypeError, KeyError, ValueError) as error:
            raise InputError(f"Gymnasium says: {error}") from None

    return make


def made_environment(identifier: str) -> Any:
    """The real environment that `ID` or `ID,argument=value` names. No module may be named."""
    if (name := ProgramName.of(GYM + identifier)).runs_named_code:
        raise InputError(f"expected ID or ID,argument=value, found {quoted(identifier)}")
    return _maker(name.name, name.keywords)()


def read(source: str, data: bytes | None, reading: Reading) -> Transducer:
    """`data` is the text of the file that `source` names, if it names one."""
    name = ProgramName.of(source)
    source = source.replace(name.place, str(Path(name.place).absolute()), 1) if name.file else source
    opener: Any = functools.partial(open_program, source, data, _tick(reading))
    if reading.python is not None:
        from exactvat.sources.programs.remote import RemoteProgram

        opener = functools.partial(RemoteProgram, source, data, _tick(reading), _located(reading.python))
    return _model(Origin(opener, source, name.written_arguments), reading)


def open_program(source: str, data: bytes | None, tick: Fraction | None) -> Program:
    name = ProgramName.of(source)
    module, imports = imported(name, data) if name.runs_named_code else (None, None)
    if module is None or name.scheme == GYM:
        return Program(Recipe(_maker(name.name, name.keywords), tick=tick), imports)
    factory = attribute(module, name.name)
    if isinstance(factory, Transducer) and isinstance(factory._program, ProgramWorld) and not name.written_arguments:
        recipe = factory._program.origin.opener.args[0]  # type: ignore[attr-defined]
        return Program(replace(recipe, tick=tick or recipe.tick), imports)
    if not callable(factory):
        raise InputError(f"{name.name} is no class or function that makes the program, and no result of from_program")
    return Program(Recipe(functools.partial(factory, *name.arguments, **name.keywords), tick=tick), imports)


def _located(python: str) -> str:
    """A name such as python3.12 is left for the system to find."""
    return str(Path(python).absolute()) if Path(python).exists() else python


def _tick(reading: Reading) -> Fraction | None:
    with located(option_name("tick")):
        if reading.tick is not None and to_constant(reading.tick) < 0:
            raise InputError(f"{quoted(reading.tick)} is negative")
        return None if reading.tick is None else to_fraction(to_constant(reading.tick))


def _model(origin: Origin, reading: Reading) -> Transducer:
    if reading.time_limit and reading.ignore_time_limit:
        raise InputError(f"give {option_name('time_limit')} or {option_name('ignore_time_limit')}, not both")
    return ProgramWorld(origin, reading, View(time_limit=reading.time_limit)).model(checked=True)
