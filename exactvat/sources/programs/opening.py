"""From a name, a factory or an environment to its model."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any, cast

from exactvat.errors import InputError, extra, located, quoted
from exactvat.exact.numbers.weights import to_fraction
from exactvat.model.building.python_numbers import to_constant
from exactvat.model.execution.run import is_installed
from exactvat.model.names import unknown_name
from exactvat.model.transducer import Transducer
from exactvat.sources.options import Reading
from exactvat.sources.programs.importing import attribute, imported
from exactvat.sources.programs.interfaces import is_environment
from exactvat.sources.programs.names import GYM, PY, ProgramName
from exactvat.sources.programs.program import Program, Recipe
from exactvat.sources.programs.sharing import needs_own_process
from exactvat.sources.programs.views import Origin, ProgramWorld, View
from exactvat.wording import option_name

SAME_INTERPRETER = "-"
OPTIONS = ("tick", "time_limit", "ignore_time_limit", "ignore_info", "ignore_rewards", "no_first_observation")


def from_program(
    factory: Callable[[], Any],
    *,
    actions: Any = None,
    state: Callable[[Any], Any] | None = None,
    observe: Callable[[Any], Any] | None = None,
    loop_state: Callable[[Any], Any] | None = None,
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
        loop_state: As `state`, but for the midst of a step, each time that a loop which draws comes round.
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
    _check_arguments(factory, (), {})
    return _from_factory(factory, _importable_name(factory), "", actions, state, observe, loop_state, name, **options)


def _from_factory(
    factory: Callable[[], Any],
    source: str | None,
    arguments: str,
    /,
    actions: Any = None,
    state: Callable[[Any], Any] | None = None,
    observe: Callable[[Any], Any] | None = None,
    loop_state: Callable[[Any], Any] | None = None,
    name: str | None = None,
    **options: Any,
) -> Transducer:
    """`source` is a name by which `load` finds the factory alone."""
    for key in options:
        if key not in OPTIONS:
            raise unknown_name("option", key, OPTIONS)
    for key, function in ("state", state), ("observe", observe), ("loop_state", loop_state):
        if function is not None and not callable(function):
            raise InputError(f"{key} is a function, not {quoted(function)}")
    reading = Reading(**options)
    recipe = Recipe(factory, actions, state, observe, loop_state, _tick(reading))
    source = source if actions is None and observe is None else None  # a summary changes no run
    return _model(Origin(functools.partial(Program, recipe), source, arguments, name, recipe), reading)


def _importable_name(factory: Callable[[], Any]) -> str | None:
    """A script or a test is named by its file, since another process could not import it."""
    module = sys.modules.get(getattr(factory, "__module__", ""))
    if module is None or getattr(module, name := getattr(factory, "__name__", ""), None) is not factory:
        return None
    if module.__name__ != "__main__" and (module.__package__ or is_installed(vars(module))):
        return f"{PY}{module.__name__}:{name}"
    file = getattr(module, "__file__", None) or ""
    return f"{PY}{Path(file).absolute()}:{name}" if file.endswith(".py") else None


def _check_arguments(factory: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
    try:
        signature = inspect.signature(factory)
    except ValueError:  # compiled code may have none
        return
    try:
        signature.bind(*arguments, **keywords)
    except TypeError as error:
        call = f"{getattr(factory, '__name__', 'the factory')}({', '.join(signature.parameters)})"
        raise InputError(f"cannot call {call}: {error}") from None


def from_gymnasium(environment: Any, **keywords: Any) -> Transducer:
    """The exact model of a Gymnasium environment with its wrappers, from its own code.

    Args:
        environment: An id, or an environment. That is left as it was, but do not use it while a question runs.
        keywords: Those of `from_program`. With an id, any others are for `gymnasium.make`.

    Cost: that of `from_program`.

    >>> from_gymnasium("FrozenLake-v1").probability([("0", "0"), ("2", "1")])
    Fraction(1, 3)
    """
    names = "actions", "state", "observe", "loop_state", "name", *OPTIONS
    own = {key: keywords.pop(key) for key in names if key in keywords}
    if isinstance(environment, str):
        arguments = ",".join(f"{key}={value!r}" for key, value in keywords.items())
        source = f"{GYM}{environment},{arguments}".removesuffix(",")
        written = (source, arguments) if _gives_back(source, keywords) else (None, "")
        return _from_factory(_maker(environment, keywords), *written, **own)
    if keywords:
        raise InputError("arguments go with an environment's id, not with an environment that is made already")
    if not is_environment(environment):
        raise InputError(f"from_gymnasium takes an id or an environment, not {quoted(environment)}")
    return _from_factory(lambda: environment, None, "", **own)


def _gives_back(source: str, keywords: dict[str, Any]) -> bool:
    """Whether these arguments are literals, so that a name can hold them."""
    try:
        return all(type(x) is type(keywords[key]) for key, x in ProgramName.of(source).keywords.items())
    except InputError:
        return False


def _maker(identifier: str, keywords: dict[str, Any]) -> Callable[[], Any]:
    gymnasium = extra("gymnasium", "gym")

    def make() -> Any:
        try:
            return gymnasium.make(identifier, **{"disable_env_checker": True} | keywords)
        except gymnasium.error.NameNotFound as error:
            remedy = "An environment of another package is named gym:MODULE:ID."
            raise InputError(f"Gymnasium says: {error} {remedy}") from None
        except KeyError as error:
            raise InputError(f"making the environment raised {error!r}") from None
        except (gymnasium.error.Error, ImportError, TypeError, ValueError) as error:
            raise InputError(f"Gymnasium says: {error}") from None

    return make


def made_environment(identifier: str) -> Any:
    """The real environment that `ID` or `ID,argument=value` names. No module may be named."""
    if (name := ProgramName.of(GYM + identifier)).runs_named_code:
        raise InputError(f"expected ID or ID,argument=value, found {quoted(identifier)}")
    return _maker(name.name, name.keywords)()


def read(source: str, data: bytes | None, reading: Reading, is_part: bool) -> Transducer:
    """`data` is the text of the file that `source` names, if it names one. The parts of a system share a process."""
    name, python = ProgramName.of(source), _located(reading.python)
    if python is None and not is_part and needs_own_process(name):
        python = SAME_INTERPRETER
    source = source.replace(name.place, str(Path(name.place).absolute()), 1) if name.file else source
    opener = functools.partial(_open, source, data, _tick(reading), python, Path.cwd())
    origin = Origin(opener, source, name.written_arguments)
    return _model(origin, replace(reading, **origin.facts.options | dict(reading.stated(*OPTIONS))))


def _open(source: str, data: bytes | None, tick: Fraction | None, python: str | None, folder: Path) -> Program:
    """A worker opens it again, and must find its modules and files from the same working folder."""
    with contextlib.chdir(folder) if folder != Path.cwd() and folder.is_dir() else contextlib.nullcontext():
        if python is None:
            return open_program(source, data, tick)
        from exactvat.sources.programs.remote import RemoteProgram

        return cast(
            Program, RemoteProgram(source, data, tick, sys.executable if python == SAME_INTERPRETER else python)
        )


def open_program(source: str, data: bytes | None, tick: Fraction | None) -> Program:
    name = ProgramName.of(source)
    module, imports = imported(name, data) if name.runs_named_code else (None, None)
    if module is None or name.scheme == GYM:
        return Program(Recipe(_maker(name.name, name.keywords), tick=tick), imports)
    factory = attribute(module, name.name)
    world = factory._program if isinstance(factory, Transducer) else None
    if isinstance(world, ProgramWorld) and (recipe := world.origin.recipe):
        if name.written_arguments:
            raise InputError(f"{name.name} is a result of from_program, which takes no arguments")
        options = dict(world.reading.stated(*OPTIONS))
        return Program(replace(recipe, tick=recipe.tick if tick is None else tick, options=options), imports)
    if not callable(factory):
        raise InputError(f"{name.name} is no class or function that makes the program, and no result of from_program")
    _check_arguments(factory, name.arguments, name.keywords)
    return Program(Recipe(functools.partial(factory, *name.arguments, **name.keywords), tick=tick), imports)


def _located(python: str | None) -> str | None:
    """A name such as python3.12 is left for the system to find."""
    if python is None or python == SAME_INTERPRETER:
        return None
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
