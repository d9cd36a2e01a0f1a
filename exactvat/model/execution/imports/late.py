"""The user's own modules that a constructor or a step imports.

Python runs a module once for the whole process, but a run may be made many times, and by two programs. So each program
has its own copies. An import that changes anything else is accepted only from a constructor that runs once.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import ModuleType

from exactvat.errors import InputError
from exactvat.model.execution.bytecode import names_in
from exactvat.model.execution.draws.patches import Patches, find_stubs
from exactvat.model.execution.imports.settings import Settings
from exactvat.model.execution.imports.watching import WatchedImport
from exactvat.model.execution.memory.heap import Variable
from exactvat.model.execution.memory.kinds import MISSING
from exactvat.model.execution.run import is_installed, user_line


class LateImports:
    def __init__(self, patches: Patches, remarks: dict[str, None], files: dict[str, str | None]) -> None:
        self._patches, self._remarks, self._files = patches, remarks, files
        self._modules: dict[Variable, object] = {}
        """Where Python finds each: in `sys.modules`, and in its package."""
        self._changes: list[tuple[Settings, InputError]] = []
        """Each with its refusal, should the constructor have to run again."""

    @contextmanager
    def in_force(self) -> Iterator[None]:
        outside = {place: place.namespace.get(place.name, MISSING) for place in self._modules}
        try:
            for place, module in self._modules.items():
                place.assign([module])
            with ExitStack() as stack:
                for settings, _ in self._changes:
                    stack.enter_context(settings.in_force())
                yield
        finally:
            for place in self._modules:
                place.assign([outside.get(place, MISSING)])

    @contextmanager
    def importing(self, name: str, constructing: ExitStack | None) -> Iterator[WatchedImport]:
        """A constructor's import has its changes undone when the stack `constructing` is closed."""
        earlier, place = dict(sys.modules), user_line()
        watched = WatchedImport(name, Settings(only_of=earlier))
        try:
            with watched.recording():
                yield watched
            if watched.settings.own:
                problem = f"importing {name} changes something outside itself, and cannot be repeated with each run"
                refusal = InputError(f"{place}: {problem}; import it at the top of the file")
                if constructing is None or self._replaces_a_patch(watched.settings):
                    raise refusal
                constructing.enter_context(watched.settings.in_force())
                self._changes.append((watched.settings, refusal))
        except InputError:
            for variable in _places(watched):  # or the next attempt would find it imported already
                variable.assign([MISSING])
            raise
        self._modules |= _places(watched)
        self._files |= watched.files()
        self._remarks |= dict.fromkeys(watched.remarks())
        if constructing is None and _uses_own_modules(watched, earlier):
            self._remarks[f"taking {name} as the same whenever it is first imported"] = None

    def _replaces_a_patch(self, settings: Settings) -> bool:
        with settings.in_force():
            return not set(find_stubs()) <= set(self._patches.stubs)

    def refuse_changes(self) -> None:
        for _, refusal in self._changes:
            raise refusal


def _uses_own_modules(watched: WatchedImport, earlier: dict[str, ModuleType]) -> bool:
    """Steps may change what it reads there. A relative import gives only the end of a module's name."""
    used = {name for code in watched.guard.own_codes for name in names_in(code).imports}
    named = (module for name, module in earlier.items() if name in used or name.rpartition(".")[2] in used)
    return not all(is_installed(getattr(module, "__dict__", {})) for module in named)


def _places(watched: WatchedImport) -> dict[Variable, object]:
    places: dict[Variable, object] = {}
    for name in (names := watched.files().values()):
        module, (package, _, last) = sys.modules[name], name.rpartition(".")
        places[Variable(sys.modules, name, None)] = module
        if package not in names and getattr(sys.modules.get(package), "__dict__", {}).get(last) is module:
            places[Variable(vars(sys.modules[package]), last, None)] = module
    return places
