"""Importing the code that a name gives. Two files keep their own neighbours, even if those have the same names."""

from __future__ import annotations

import decimal
import functools
import importlib
import sys
import traceback
import types
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from exactvat.errors import ExactvatError, InputError
from exactvat.model.execution.bytecode import may_make_sets, names_in
from exactvat.model.execution.memory.states import SET_ORDER
from exactvat.model.execution.run import is_installed
from exactvat.model.execution.strays.guard import Guard
from exactvat.model.names import unknown_name
from exactvat.model.native.files import read_bytes
from exactvat.sources.programs.names import ProgramName
from exactvat.sources.programs.settings import Settings
from exactvat.wording import current_caller

PREFERRED: list[str] = []
"""In a program's own process: the folder that it was asked to take its packages from, which stays first on the path."""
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


class Imports:
    """A folder that comes first on the path, and the modules from it, which are visible only inside `active`."""

    def __init__(self, folder: Path, private: bool) -> None:
        self.folder, self.settings = folder, Settings()
        self.also_private: set[str] = set()
        """Modules from elsewhere."""
        self.files: dict[str, str] = {}
        """The user's own files that importing ran, each with its module."""
        self.remarks: list[str] = []
        self._modules: dict[str, types.ModuleType] = {}
        self._is_active = False
        self._own_names = {path.stem for pattern in ("*.py", "*/") for path in folder.glob(pattern)} if private else ()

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
        """Remove the modules that have the name of one in the folder, apart from installed libraries."""
        names = [name for name in list(sys.modules) if name.partition(".")[0] in self._own_names]
        installed = {name for name in names if "." not in name and is_installed(vars(sys.modules[name]))}
        kept = {*installed, "__main__"}
        names = [name for name in names if name.partition(".")[0] not in kept]
        return {name: sys.modules.pop(name) for name in {*names, *self.also_private} if name in sys.modules}


def imported(name: ProgramName, data: bytes | None) -> tuple[types.ModuleType, Imports]:
    """`data` is the file's text, if that has been read."""
    file = Path(name.file).absolute() if name.file else None
    imports = Imports(file.parent if file else Path.cwd(), private=bool(file))
    settings, package = imports.settings, None if file else name.place.partition(".")[0]

    def watch_libraries(frame: types.FrameType) -> None:
        """Those that the user's own code imports, and those whose code it causes to run."""
        if not is_installed(frame.f_globals):
            modules = {*names_in(frame.f_code).imports, str(frame.f_globals.get("__name__"))}
            settings.libraries.use(modules, frame.f_code.co_names)
        elif guard.own_codes:
            settings.libraries.use([str(frame.f_globals.get("__name__"))], ())

    guard = Guard(
        package=package,
        around_library=settings.not_recording,
        before_new_code=watch_libraries,
        after_import=settings.watch_module,
    )
    console = sys.stdout if current_caller() == "python" else sys.stderr  # a command's own output may be JSON
    importlib.invalidate_caches()
    try:
        with imports.active(), _keeping_decimal_settings(name.place), redirect_stdout(console), guard.watching():
            with settings.recording(lambda: _set_by(guard.own_codes)), _keeping_warnings(name.place, guard):
                if file:
                    module = guard.call(_executed, file, read_bytes(name.place) if data is None else data)
                else:
                    module = guard.call(importlib.import_module, name.place)
            guard.refuse_draws_on_import(name.place)
            if setters := _shared_settings(guard.own_codes):
                imports.remarks.append(f"taking no other program as affected by its {', '.join(setters)} on import")
            if any(may_make_sets(code, names_in(code)) for code in guard.own_codes):
                imports.remarks.append(SET_ORDER)
            if guard.first_clock:
                imports.remarks.append("taking the time that it read when it was imported as fixed")
            modules = [(x, vars(sys.modules[x])) for x in guard.modules if x in sys.modules]
            imports.files = {own["__file__"]: x for x, own in modules if own.get("__file__") and not is_installed(own)}
            if not file and is_installed(vars(module)):
                settings.share()
            elif settings.own:
                # Another program that imports these modules must get their settings too.
                imports.also_private = {x for x in guard.modules if x in sys.modules}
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


def _set_by(codes: list[types.CodeType]) -> set[str]:
    """The attributes that they may set, as by `x.name = y` or `patch("x.name")`."""
    texts = {x.rpartition(".")[2] for code in codes for x in code.co_consts if type(x) is str}
    return texts.union(*(names_in(code).stored_attributes for code in codes))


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
