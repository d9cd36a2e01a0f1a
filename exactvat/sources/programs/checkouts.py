"""A program in another git checkout of the user's project, which must see that one's files and none of this one's."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

from exactvat.errors import InputError
from exactvat.model.execution.run import is_installed


def is_another_checkout(folder: str) -> bool:
    places = Path(folder).resolve(), Path.cwd()
    return bool(folder) and places[0] != places[1] and all((place / ".git").exists() for place in places)


class OtherCheckout:
    """Making one moves the process there for good, so it is for a program's own process."""

    def __init__(self, folder: str) -> None:
        self._left, self._entered = Path.cwd(), Path(folder).resolve()
        self._shared = [Path(x).resolve() for x in (sys.prefix, sys.base_prefix, Path(__file__).parents[2], folder)]
        self._shared = [place for place in self._shared if not self._left.is_relative_to(place)]
        self._strays: list[Path] = []
        sys.path[:] = [str(self._entered / inner) if (inner := self._in_the_first(x)) else x for x in sys.path]
        os.chdir(self._entered)
        sys.addaudithook(self._hear)

    def _in_the_first(self, name: str) -> Path | None:
        """Its place within the checkout that was left. Python and the libraries may lie there too, and serve both."""
        path = Path(name).resolve()
        if not path.is_relative_to(self._left) or any(map(path.is_relative_to, self._shared)):
            return None
        return None if is_installed({"__file__": path}) else path.relative_to(self._left)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        """It only takes note, since the program could catch an exception. `import` names a file if that is compiled."""
        if event in ("open", "import") and isinstance(name := arguments[event == "import"], str | bytes | Path):
            self.note(os.fsdecode(name))

    def note(self, file: str) -> None:
        if inner := self._in_the_first(file):
            self._strays.append(inner)

    def refusal(self) -> InputError | None:
        if not self._strays:
            return None
        problem = f"the program of {self._entered} uses {self._strays[-1]} of this checkout"
        return InputError(f"{problem}, which would be compared with itself; let it find its own, by a relative path")
