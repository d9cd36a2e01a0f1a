"""Importing the code that a name gives. Two files keep their own neighbours, even if those have the same names."""

from __future__ import annotations

import functools
import importlib
import sys
import traceback
import types
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from exactvat.errors import ExactvatError, InputError
from exactvat.model.execution.imports.settings import Settings
from exactvat.model.execution.imports.watching import WatchedImport
from exactvat.model.execution.run import is_installed
from exactvat.model.execution.strays.guard import Guard
from exactvat.model.names import unknown_name
from exactvat.model.native.files import read_bytes
from exactvat.sources.programs.copies import cached_from_elsewhere, refuse_a_copy_of_its_package
from exactvat.sources.programs.names import ProgramName
from exactvat.wording import current_caller

PREFERRED: list[str] = []
"""In a program's own process: the folder that it was asked to take its packages from, which stays first on the path."""


class Imports:
    """A folder that comes first on the path, and the modules from it, which are visible only inside `active`."""

    def __init__(self, folder: Path, own_names: set[str]) -> None:
        """Modules and packages with `own_names` are never shared with the rest of the process."""
        self.folder, self.own_names, self.settings = folder, own_names, Settings()
        self.also_private: set[str] = set()
        """Modules from elsewhere."""
        self.files: dict[str, str] = {}
        """The user's own files that importing ran, each with its module."""
        self.remarks: list[str] = []
        self._modules: dict[str, types.ModuleType] = {}
        self._is_active = False

    @contextmanager
    def active(self) -> Iterator[None]:
        if self._is_active:
            yield
            return
        hidden = self._take_out()
        sys.modules.update(self._modules)
        sys.path.insert(len(PREFERRED), str(self.folder))
        self._is_active = True
        try:
            with self.settings.in_force():
                yield
        finally:
            self._is_active = False
            sys.path.remove(str(self.folder))
            self._modules = self._take_out()
            sys.modules.update(hidden)

    def _take_out(self) -> dict[str, types.ModuleType]:
        """Remove the modules that have one of its own names, apart from installed libraries."""
        names = [name for name in list(sys.modules) if name.partition(".")[0] in self.own_names]
        installed = {name for name in names if "." not in name and is_installed(vars(sys.modules[name]))}
        kept = {*installed, "__main__"}
        names = [name for name in names if name.partition(".")[0] not in kept]
        return {name: sys.modules.pop(name) for name in {*names, *self.also_private} if name in sys.modules}


def imported(name: ProgramName, data: bytes | None) -> tuple[types.ModuleType, Imports]:
    """`data` is the file's text, if that has been read."""
    if not name.file:
        return _imported(name, None, data, Imports(Path.cwd(), set()))
    file = Path(name.file).absolute()
    own_names = {path.stem for pattern in ("*.py", "*/") for path in file.parent.glob(pattern)}
    own_names |= cached_from_elsewhere(file)
    while True:
        earlier = set(sys.modules)
        module, imports = _imported(name, file, data, Imports(file.parent, set(own_names)))
        with imports.active():
            misplaced = cached_from_elsewhere(file) - own_names
            imports.own_names |= misplaced - earlier
        if misplaced.isdisjoint(earlier):
            return module, imports
        own_names |= misplaced  # the file has changed the path, and was given modules from the old one


def _imported(
    name: ProgramName, file: Path | None, data: bytes | None, imports: Imports
) -> tuple[types.ModuleType, Imports]:
    watched = WatchedImport(name.place, imports.settings, package=None if file else name.place.partition(".")[0])
    console = sys.stdout if current_caller() == "python" else sys.stderr  # a command's own output may be JSON
    importlib.invalidate_caches()
    try:
        with imports.active(), redirect_stdout(console):
            with watched.recording():
                if file:
                    module = watched.guard.call(_executed, file, read_bytes(name.place) if data is None else data)
                else:
                    module = watched.guard.call(importlib.import_module, name.place)
            if file:
                with imports.settings.in_force():
                    refuse_a_copy_of_its_package(file, watched.guard.own_codes)
            imports.remarks, imports.files = watched.remarks(), watched.files()
            if not file and is_installed(vars(module)):
                imports.settings.share()
            elif imports.settings.own:
                # Another program that imports these modules must get their settings too.
                imports.also_private = {x for x in watched.guard.modules if x in sys.modules}
    except ExactvatError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = __file__, Guard.call.__code__.co_filename
        frames[:] = [frame for frame in frames if "importlib" not in frame.filename and frame.filename not in ours]
        place = f"{frames[-1].filename}, line {frames[-1].lineno}: " if frames else ""
        remedy = "; name a file of a package as py:PACKAGE.MODULE:NAME" * ("attempted relative import" in str(error))
        raise InputError(f"{place}importing {name.place} raised {type(error).__name__}: {error}{remedy}") from None
    return module, imports


def _executed(file: Path, data: bytes) -> types.ModuleType:
    """From the very bytes that were hashed, and under its own name unless a library has that."""
    name = file.stem if file.stem not in sys.modules and file.stem not in sys.stdlib_module_names else f"{file.stem}_"
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = str(file)
    exec(compile(data, str(file), "exec", dont_inherit=True), vars(module))
    return module


def attribute(module: types.ModuleType, name: str) -> Any:
    try:
        return functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        raise unknown_name("name", name, (x for x, value in vars(module).items() if callable(value))) from None
