"""Importing the code that a name gives. Two files keep their own neighbours, even if those have the same names."""

from __future__ import annotations

import decimal
import functools
import gc
import importlib
import random
import re
import sys
import threading
import traceback
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import numpy.random

from exactvat.errors import ExactvatError, InputError
from exactvat.model.execution.run import is_installed
from exactvat.model.names import unknown_name
from exactvat.model.native.files import read_bytes
from exactvat.model.world.functions import have_moved, shared_generators
from exactvat.sources.programs.names import ProgramName

_SEEDS_ON_IMPORT = re.compile(rb"^[\w.]*seed\(\s*(?!None)[^\s)]", re.MULTILINE)
"""An unindented call that gives a seed, such as `random.seed(0)`."""


class Imports:
    """A folder that comes first on the path, and the modules from it, which are visible only inside `active`."""

    def __init__(self, folder: Path, private: bool) -> None:
        self.folder, self._private = folder, private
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
        sys.path.insert(0, str(self.folder))
        self._is_active = True
        try:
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
        return {name: sys.modules.pop(name) for name in names if name.partition(".")[0] not in kept}


def imported(name: ProgramName, data: bytes | None) -> tuple[types.ModuleType, Imports]:
    """`data` is the file's text, if that has been read."""
    file = Path(name.file).absolute() if name.file else None
    imports, before = Imports(file.parent if file else Path.cwd(), private=bool(file)), shared_generators()
    try:
        with imports.active(), _keeping_decimal_settings(name.place), _own_generators(file) as drew:
            importlib.invalidate_caches()
            if file:
                module = _executed(file, data := read_bytes(name.place) if data is None else data)
            else:
                module = importlib.import_module(name.place)
    except ExactvatError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        frames[:] = [frame for frame in frames if "importlib" not in frame.filename and frame.filename != __file__]
        place = f"{frames[-1].filename}, line {frames[-1].lineno}: " if frames else ""
        raise InputError(f"{place}importing {name.place} raised {type(error).__name__}: {error}") from None
    if data is not None and (drew() or _drew_unseeded(data, before)):
        raise InputError(f"{name.place} draws random numbers when it is imported; draw them in the constructor")
    return module, imports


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


@contextmanager
def _own_generators(file: Path | None) -> Iterator[Callable[[], bool]]:
    """It gives a test of whether the file has drawn from a generator that it made without a seed."""
    entropies, generators = list[int](), list[tuple[Any, Any]]()
    real_bits, real_seed = vars(np.random.bit_generator)["randbits"], random.Random.seed

    def bits(count: int) -> Any:
        entropy = real_bits(count)
        entropies.extend([entropy] * (sys._getframe(1).f_code.co_filename == str(file)))
        return entropy

    def seed(generator: Any, a: Any = None, version: int = 2) -> None:
        real_seed(generator, a, version)
        if a is None and type(generator) is random.Random and sys._getframe(2).f_code.co_filename == str(file):
            generators.append((generator, generator.getstate()))

    def drew() -> bool:
        live = [x for x in gc.get_objects() if issubclass(type(x), np.random.BitGenerator)] if entropies else []
        unused = (any(repr(x.state) == repr(type(x)(entropy).state) for x in live) for entropy in entropies)
        return not all(unused) or any(generator.getstate() != state for generator, state in generators)

    patched: Any = np.random.bit_generator, random.Random
    patched[0].randbits, patched[1].seed = bits, seed
    try:
        yield drew
    finally:
        patched[0].randbits, patched[1].seed = real_bits, real_seed


def _drew_unseeded(text: bytes, before: list[Any]) -> bool:
    """Beside other threads, a change in the shared generators is put down to the file only if it names them."""
    is_to_blame = threading.active_count() == 1 or b"random" in text
    return is_to_blame and not _SEEDS_ON_IMPORT.search(text) and have_moved(before)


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
