"""One import: its draws are refused, its settings recorded, and what cannot be undone is stated."""

from __future__ import annotations

import decimal
import sys
import types
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

from exactvat.errors import InputError
from exactvat.model.execution.bytecode import may_make_sets, names_in
from exactvat.model.execution.imports.authorship import Authorship
from exactvat.model.execution.imports.settings import Settings
from exactvat.model.execution.memory.states import SET_ORDER
from exactvat.model.execution.run import is_installed
from exactvat.model.execution.strays.guard import Guard

_SETTERS = {
    "calendar": "setfirstweekday",
    "codecs": "register register_error",
    "collections": "register",
    "copyreg": "pickle",
    "csv": "field_size_limit register_dialect unregister_dialect",
    "locale": "setlocale",
    "logging": "addLevelName setLoggerClass setLogRecordFactory",
    "mimetypes": "add_type",
    "numbers": "register",
    "sys": "set_int_max_str_digits setrecursionlimit",
    "time": "tzset",
    "torch": "set_default_dtype set_default_device set_grad_enabled",
    "xml": "register_namespace",
}


class WatchedImport:
    def __init__(self, name: str, settings: Settings, package: str | None = None) -> None:
        """`package` may not draw, even if it is an installed library."""
        self.name, self.settings = name, settings
        self.guard = Guard(
            package=package,
            around_library=self._around_library,
            before_new_code=self._before_new_code,
            after_import=settings.watch_module,
        )
        self._records, self._authorship = ExitStack(), Authorship(self.guard)

    @contextmanager
    def recording(self) -> Iterator[None]:
        with self.guard.watching(), self._records:
            yield
        self.guard.refuse_draws_on_import(self.name)

    def _before_new_code(self, frame: types.FrameType) -> None:
        """Watch the libraries that the user's own code imports, and those whose code it causes to run."""
        codes, module = self.guard.own_codes, str(frame.f_globals.get("__name__"))
        if is_installed(frame.f_globals):
            self.settings.libraries.use([module] if codes else [], ())
            return
        if len(codes) == 1:  # recording is slow to begin, and most imports in a run are of libraries alone
            self._records.enter_context(_keeping_decimal_settings(self.name))
            self._records.enter_context(self.settings.recording(self._authorship))
            self._records.enter_context(_keeping_warnings(self.name, self.guard))
        self.settings.libraries.use({*names_in(frame.f_code).imports, module}, frame.f_code.co_names)

    def _around_library(self, module: dict[str, Any]) -> AbstractContextManager[object]:
        return self.settings.not_recording(module, self._authorship) if self.guard.own_codes else nullcontext()

    def remarks(self) -> list[str]:
        codes, remarks = self.guard.own_codes, []
        if setters := _shared_settings(codes):
            remarks.append(f"taking no other program as affected by its {', '.join(setters)} on import")
        if any(may_make_sets(code, names_in(code)) for code in codes):
            remarks.append(SET_ORDER)
        if self._authorship.has_left_changes:
            remarks.append("taking a change during its import as the work of another thread")
        if self.guard.first_clock:
            remarks.append("taking the time that it read when it was imported as fixed")
        return remarks

    def files(self) -> dict[str, str]:
        """The user's own files that it ran, each with its module."""
        modules = [(name, vars(sys.modules[name])) for name in self.guard.modules if name in sys.modules]
        return {own["__file__"]: name for name, own in modules if own.get("__file__") and not is_installed(own)}


def _shared_settings(codes: list[types.CodeType]) -> list[str]:
    """The functions that they name whose effect on the whole process is out of our reach."""
    modules = sorted({name.partition(".")[0] for code in codes for name in names_in(code).imports})
    named = {name for code in codes for name in code.co_names}
    return [f"{module}.{name}" for module in modules for name in _SETTERS.get(module, "").split() if name in named]


@contextmanager
def _keeping_warnings(place: str, guard: Guard) -> Iterator[None]:
    """A run drops its warnings, so it would not raise them."""
    before = list(warnings.filters)
    yield
    errors = [x for x in warnings.filters if x[0] == "error" and x not in before]
    if errors and any({"simplefilter", "filterwarnings"} & set(code.co_names) for code in guard.own_codes):
        warnings.filters = [x for x in warnings.filters if x not in errors]
        remedy = "do that inside `with warnings.catch_warnings():`"
        raise InputError(f"{place} turns warnings into errors for the whole process when it is imported; {remedy}")


@contextmanager
def _keeping_decimal_settings(place: str) -> Iterator[None]:
    """They would also change how the other program calculates."""

    def settings() -> tuple[Any, ...]:
        return (context := decimal.getcontext()).prec, context.rounding, dict(context.traps)

    with decimal.localcontext():
        before = settings()
        yield
        if settings() != before:
            remedy = "work inside `with decimal.localcontext() as context:`"
            raise InputError(f"{place} changes the decimal context of the whole process when it is imported; {remedy}")
