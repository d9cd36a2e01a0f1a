"""Whether a change that is found after an import is that import's doing. Only the names in its code can tell."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Container
from types import ModuleType
from typing import TypeVar

from exactvat.model.execution.bytecode import ANY_ATTRIBUTE, SETTING_ANY, names_in
from exactvat.model.execution.strays.guard import Guard
from exactvat.progress import OWN_THREAD

Place = TypeVar("Place")
_PATCHED_PACKAGES = {"numpy", *sys.stdlib_module_names} - {"sys"}
"""Any other library is watched whole. `sys` belongs to the process."""


class Authorship:
    def __init__(self, guard: Guard) -> None:
        self._guard, self._has_met_threads = guard, _has_other_threads()
        self.has_left_changes = False
        """Whether some were taken for another thread's."""

    def own(self, changed: list[Place], reached_by: Callable[[set[str]], Container[Place]]) -> list[Place]:
        """To undo what another thread did would lose its work. Beside one, only what the names reach counts."""
        self._has_met_threads |= _has_other_threads()
        if not (changed and self._has_met_threads) or self._uses(ANY_ATTRIBUTE):
            return changed
        reached = reached_by(self._guard.names_heard())
        self.has_left_changes |= not all(place in reached for place in changed)
        return [place for place in changed if place in reached]

    def patched_names(self) -> set[str]:
        """The attributes that its own code may set, as by `x.name = y` or `patch("x.name")`."""
        codes = self._guard.own_codes
        texts = {x.rpartition(".")[2] for code in codes for x in code.co_consts if type(x) is str}
        return texts.union(*(names_in(code).stored_attributes for code in codes))

    def patched_packages(self) -> set[str]:
        """Those in which it may set any attribute, since it works names out."""
        codes = self._guard.own_codes if self._uses({"patch", *SETTING_ANY}) else []
        return {name.partition(".")[0] for code in codes for name in names_in(code).imports} & _PATCHED_PACKAGES

    def _uses(self, names: set[str]) -> bool:
        return any(names.intersection(code.co_names) for code in self._guard.own_codes)


def package_of(holder: type | ModuleType) -> str:
    return str(vars(holder).get("__module__" if isinstance(holder, type) else "__name__")).partition(".")[0]


def _has_other_threads() -> bool:
    ours = {threading.get_ident(), *(x.ident for x in threading.enumerate() if x.name == OWN_THREAD)}
    return not ours.issuperset(sys._current_frames())  # `threading` knows only those that it started
