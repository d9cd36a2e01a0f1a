"""A program in another git checkout of the user's project, which must see that one's files and none of this one's."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

from exactvat.errors import InputError
from exactvat.model.execution.run import is_trusted
from exactvat.model.world.code import is_among_libraries
from exactvat.sources.programs.copies import loaded_modules, within_its_root

_USING_A_FILE = {"open": 0, "os.listdir": 0, "os.scandir": 0, "sqlite3.connect": 0, "ctypes.dlopen": 0, "import": 1}
"""Python's audit events, each with the position of the file among its arguments."""


def is_another_checkout(folder: str) -> bool:
    places = Path(folder).resolve(), Path.cwd()
    return bool(folder) and places[0] != places[1] and all((place / ".git").exists() for place in places)


class OtherCheckout:
    """Making one moves the process there for good, so it is for a program's own process."""

    def __init__(self, folder: str) -> None:
        self._left, self._entered = Path.cwd(), Path(folder).resolve()
        self._shared = [Path(x).resolve() for x in (sys.prefix, sys.base_prefix, Path(__file__).parents[2], folder)]
        self._shared = [place for place in self._shared if not self._left.is_relative_to(place)]
        self._sources, self._module_count = set(_sources(self._entered)), 0
        self._problem: tuple[str, str] | None = None
        sys.path[:] = [str(self._entered / inner) if (inner := self._in_the_first(x)) else x for x in sys.path]
        os.chdir(self._entered)
        sys.addaudithook(self._hear)

    def _in_the_first(self, name: str) -> Path | None:
        """Its place within the checkout that was left. Python and the libraries may lie there too, and serve both."""
        path = Path(name).resolve()
        if not path.is_relative_to(self._left) or any(map(path.is_relative_to, self._shared)):
            return None
        return None if is_among_libraries(str(path)) else path.relative_to(self._left)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        """It only takes note, since the program could catch an exception."""
        if event in _USING_A_FILE and isinstance(name := arguments[_USING_A_FILE[event]], str | bytes | Path):
            self.note(os.fsdecode(name))

    def note(self, file: str) -> None:
        if inner := self._in_the_first(file):
            self._problem = f"uses {inner} of this checkout", "let it find its own, by a relative path"

    def _note_copies(self) -> None:
        """Of its modules, if Python has found them in a third place, as after `pip install .`."""
        for name, file in loaded_modules(lambda names: not is_trusted(names)):
            if within_its_root(name, file) in self._sources and not file.resolve().is_relative_to(self._entered):
                self._problem = f"takes {name} from {file}", "install this checkout with `pip install -e`"
                return

    def refusal(self) -> InputError | None:
        if self._problem is None and self._module_count != len(sys.modules):
            self._module_count = len(sys.modules)
            self._note_copies()
        if self._problem is None:
            return None
        use, remedy = self._problem
        return InputError(f"the program of {self._entered} {use}, which would be compared with itself; {remedy}")


def _sources(checkout: Path) -> Iterator[PurePath]:
    """Each file of Python, as seen from each folder above it that is no package and so could be on the path."""
    for folder, subfolders, files in os.walk(checkout):
        subfolders[:] = [x for x in subfolders if not (x.startswith(".") or is_among_libraries(x))]
        above = [x for x in (Path(folder), *Path(folder).parents) if x.is_relative_to(checkout)]
        for root in (x for x in above if not (x / "__init__.py").exists()):
            yield from (Path(folder, file).relative_to(root) for file in files if file.endswith(".py"))
