"""Settings of the whole process that an import changes: those of loggers and numpy, environment variables, the path,
the working folder, patches and entries in the tables of libraries.

They are in force only while the program that made them runs, or the other program would have them too.
"""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from exactvat.model.execution.imports.authorship import Authorship, package_of
from exactvat.model.execution.imports.tables import Libraries, Table
from exactvat.model.execution.memory.heap import Variable
from exactvat.model.execution.memory.kinds import MISSING
from exactvat.model.execution.run import is_installed

Setting: TypeAlias = tuple[Any, Any]
"""A logger or a class, say, and an attribute; a `Table` and a key; or None and the name of an environment variable."""

_OF_A_NEW_LOGGER: dict[str, Any] = {"level": 0, "disabled": False, "propagate": True, "handlers": [], "filters": []}


def _set_path(_: object, path: list[str]) -> None:
    sys.path[:] = path


class _Process:
    path = property(lambda _: sys.path, _set_path)
    folder = property(lambda _: Path.cwd(), lambda _, folder: os.chdir(folder))
    errors = property(lambda _: np.geterr(), lambda _, settings: np.seterr(**settings))  # type: ignore[arg-type]
    printing = property(lambda _: np.get_printoptions(), lambda _, settings: np.set_printoptions(**settings))


_PROCESS = _Process()


class Settings:
    def __init__(self, only_of: Container[str] | None = None) -> None:
        """Of the user's own modules, changes count only in those named by `only_of`, if that is given."""
        self._only_of = only_of
        self.own: dict[Setting, Any] = {}
        self._shared: dict[Setting, Any] = {}
        self._latest: dict[Setting, Any] = {}
        self._unpatched: dict[int, tuple[Any, dict[str, Any]]] = {}
        """Each module and each of its classes, with what that had when it was first seen."""
        self._just_imported: dict[str, Any] | None = None
        self.libraries = Libraries(self._is_watched)

    @contextmanager
    def recording(self, authorship: Authorship) -> Iterator[None]:
        """What the import changes inside this becomes its own, and is undone."""
        self._look()
        try:
            yield
        finally:
            self._take_changes(authorship)
            self._take_patches(authorship.patched_names(), authorship.patched_packages())
            for (table, key), before in self.libraries.entries.items():
                self.own[table, key], self._shared[table, key] = table.read(key), before
            self.libraries = Libraries(self._is_watched)
            _write(self._shared)

    @contextmanager
    def not_recording(self, library: dict[str, Any], authorship: Authorship) -> Iterator[None]:
        """For the import of the module with these globals, which happens once for all programs."""
        self._take_changes(authorship)
        yield
        self._just_imported = library
        self.libraries.accept_changes()
        self._look()

    def watch_module(self, module: dict[str, Any]) -> None:
        """One of the user's own that has just been imported. Another program may import it too."""
        self._just_imported = module
        self.libraries.look_at_modules()

    def _is_watched(self, module: ModuleType) -> bool:
        """Not while it is being imported. A file that is run by its path has no spec to tell that by."""
        if self._only_of is not None and module.__name__ not in self._only_of and not is_installed(vars(module)):
            return False
        spec = vars(module).get("__spec__")
        return vars(module) is self._just_imported or not (spec is None or getattr(spec, "_initializing", False))

    def _look(self) -> None:
        self._latest = _read(_all())
        for module in list(sys.modules.values()):
            if type(module) is ModuleType and id(module) not in self._unpatched and self._is_watched(module):
                for holder in (module, *(x for x in vars(module).values() if issubclass(type(x), type))):
                    if id(holder) not in self._unpatched:
                        self._unpatched[id(holder)] = holder, vars(holder).copy()

    def _take_patches(self, named: set[str], packages: set[str]) -> None:
        for holder, before in self._unpatched.values():
            names = named
            if packages and package_of(holder) in packages:
                names = named | {name for name in {*vars(holder), *before} if name[:2] != "__"}
            for name in vars(holder).keys() & names | before.keys() & names:
                value = vars(holder).get(name, MISSING)
                is_submodule = name not in before and type(value) is ModuleType
                is_the_guards = holder is np.random and name == "seed"
                if value is not before.get(name, MISSING) and not is_submodule and not is_the_guards:
                    self.own[holder, name], self._shared[holder, name] = value, before.get(name, MISSING)
        self._unpatched = {}

    def _take_changes(self, authorship: Authorship) -> None:
        now = _read({*_all(), *self._latest})
        before = {(x, name): self._latest.get((x, name), x and _OF_A_NEW_LOGGER.get(name)) for x, name in now}
        changed = [setting for setting in now if now[setting] != before[setting]]
        for setting in authorship.own(changed, lambda names: {x for x in changed if _may_be_set_by(names, *x)}):
            self.own[setting] = now[setting]
            self._shared.setdefault(setting, before[setting])
        self.libraries.take_changes(authorship)

    def share(self) -> None:
        """If it turns out that they are a library's."""
        _write(self.own)
        self.own = {}

    @contextmanager
    def in_force(self) -> Iterator[None]:
        shared = _read(self.own)
        try:
            _write(self.own)
            yield
        finally:
            self.own |= _read(shared)  # a constructor may have changed them again
            _write(shared)


def _may_be_set_by(names: set[str], holder: object, name: str) -> bool:
    if holder is None:
        return bool(names & {"putenv", "unsetenv"})
    is_of_this_thread = name in ("errors", "printing")  # numpy keeps them for each thread
    return is_of_this_thread or bool(names & ({"chdir", "fchdir"} if name == "folder" else {name}))


def _all() -> list[Setting]:
    manager = logging.root.manager
    loggers = [logging.root, *(x for x in list(manager.loggerDict.values()) if isinstance(x, logging.Logger))]
    of_loggers = [(logger, name) for logger in loggers for name in _OF_A_NEW_LOGGER]
    return [
        (manager, "disable"),
        *((_PROCESS, name) for name in ("path", "folder", "errors", "printing")),
        *of_loggers,
        *((None, name) for name in os.environ),
    ]


def _read(settings: Iterable[Setting]) -> dict[Setting, Any]:
    def read(holder: Any, name: str) -> Any:
        if isinstance(holder, type | ModuleType):
            return vars(holder).get(name, MISSING)
        if type(holder) is Table:
            return holder.read(name)
        return os.getenv(name) if holder is None else _copy(getattr(holder, name))

    return {setting: read(*setting) for setting in settings}


def _write(values: dict[Setting, Any]) -> None:
    for (holder, name), value in values.items():
        if isinstance(holder, type | ModuleType):
            Variable(vars(holder), name, holder if isinstance(holder, type) else None).assign([value])
        elif type(holder) is Table:
            holder.write(name, value)
        elif holder is not None:
            setattr(holder, name, _copy(value))
        elif value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    if values:
        logging.root.setLevel(logging.root.level)  # which makes all loggers forget their answers


def _copy(value: Any) -> Any:
    return value.copy() if type(value) is list else value
