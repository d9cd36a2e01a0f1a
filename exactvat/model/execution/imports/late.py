"""The user's own modules that a constructor or a step imports.

Python runs a module once for the whole process, but a run may be made many times, and by two programs. So each program
has its own copies. An import that changes anything else is accepted only from a constructor that runs once, and so is
one that uses another of the user's modules: what it finds and leaves there would depend on which run came first.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from exactvat.errors import InputError
from exactvat.model.execution.bytecode import FINDING_MODULES, names_in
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
        earlier, place = set(sys.modules), user_line()
        watched = WatchedImport(name, Settings(only_of=earlier))

        def refusal(problem: str) -> InputError:
            remedy = "import it beforehand, as at the top of the file"
            return InputError(f"{place}: importing {name} {problem}, and cannot be repeated with each run; {remedy}")

        try:
            with watched.recording():
                yield watched
            if watched.settings.own:
                changing = refusal("changes something outside itself")
                if constructing is None or self._replaces_a_patch(watched.settings):
                    raise changing
                constructing.enter_context(watched.settings.in_force())
                self._changes.append((watched.settings, changing))
            used = _own_packages_used(watched)
            if constructing is None and used - {name}:
                raise refusal("uses another module of yours")
        except InputError:
            for variable in _places(watched):  # or the next attempt would find it imported already
                variable.assign([MISSING])
            raise
        self._modules |= _places(watched)
        self._files |= watched.files()
        self._remarks |= dict.fromkeys(watched.remarks())
        if constructing is None and watched.guard.own_codes:
            self._remarks[f"taking {name} as imported from the start"] = None
        elif used & {"", *earlier}:
            self._remarks[f"taking no other program as affected by its import of {name}"] = None

    def _replaces_a_patch(self, settings: Settings) -> bool:
        with settings.in_force():
            return not set(find_stubs()) <= set(self._patches.stubs)

    def refuse_changes(self) -> None:
        for _, refusal in self._changes:
            raise refusal


def _own_packages_used(watched: WatchedImport) -> set[str]:
    """The outermost names of the user's modules that its code imports. "" stands for any that it finds by a text."""
    package = watched.name.partition(".")[0]
    used = {name for name in watched.files().values() if name.partition(".")[0] != package}
    for code in watched.guard.own_codes:
        names = names_in(code)
        loaded = names.imports & sys.modules.keys()
        used |= {name for name in loaded if not is_installed(getattr(sys.modules[name], "__dict__", {}))}
        used |= {package} if names.relative_imports else set()
        used |= {""} if FINDING_MODULES.intersection(code.co_names) else set()
    return {name.partition(".")[0] for name in used}


def _places(watched: WatchedImport) -> dict[Variable, object]:
    places: dict[Variable, object] = {}
    for name in (names := watched.files().values()):
        module, (package, _, last) = sys.modules[name], name.rpartition(".")
        places[Variable(sys.modules, name, None)] = module
        if package not in names and getattr(sys.modules.get(package), "__dict__", {}).get(last) is module:
            places[Variable(vars(sys.modules[package]), last, None)] = module
    return places
