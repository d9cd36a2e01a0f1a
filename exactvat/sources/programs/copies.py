"""Several copies of the user's modules, as in two checkouts. A program that got the other's would be equal to it."""

from __future__ import annotations

import importlib
import itertools
import sys
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from types import CodeType, ModuleType
from typing import Any

from exactvat.errors import InputError
from exactvat.model.execution.bytecode import names_in, with_nested
from exactvat.model.execution.run import is_installed
from exactvat.wording import option_name


def loaded_modules(counts: Callable[[dict[str, Any]], bool]) -> Iterator[tuple[str, Path]]:
    """The name and the file of each that was imported from one."""
    for name, module in list(sys.modules.items()):
        spec = vars(module).get("__spec__") if type(module) is ModuleType else None
        if spec and spec.has_location and spec.name == name and counts(vars(module)):
            yield name, Path(spec.origin)


def within_its_root(name: str, file: Path) -> PurePath:
    """Such as shop/prices.py."""
    return PurePath(*file.parts[-(name.count(".") + 1 + (file.stem == "__init__")) :])


def cached_from_elsewhere(file: Path) -> set[str]:
    """The user's packages that Python has cached, but would not find there now, or that have a copy near `file`."""
    importlib.invalidate_caches()
    roots = [root for folder in file.parents for root in (folder, folder / "src") if root.is_dir()]
    packages = set[str]()
    for name, cached in loaded_modules(lambda names: not is_installed(names)):
        if getattr(sys.modules.get(name.rpartition(".")[0]), "__file__", None):
            continue  # it comes and goes with its package, unless that has no __init__.py
        nearby = (copy for root in roots if (copy := root / within_its_root(name, cached)).exists())
        if not all(
            x == cached or (x and x.resolve() == cached.resolve()) for x in (_found(name), next(nearby, cached))
        ):
            packages.add(name.partition(".")[0])
    return packages


def refuse_a_copy_of_its_package(file: Path, codes: list[CodeType]) -> None:
    """For a file inside a package, whose `codes` have just run."""
    folders = list(itertools.takewhile(lambda folder: (folder / "__init__.py").exists(), file.parents))
    if not folders:
        return
    package = folders[-1]
    if not (found := _found(package.name)) or found.resolve().parent == package.resolve():
        return
    if any(name.partition(".")[0] == package.name for code in with_nested(codes) for name in names_in(code).imports):
        remedy = f"name it as a module, with {option_name('python')} {package.parent}"
        raise InputError(f"it lies in {package}, but imports {package.name} from {found.parent}; {remedy}")


def _found(name: str) -> Path | None:
    """The file that an import would give, if nothing were cached."""
    folders = getattr(sys.modules.get(name.rpartition(".")[0]), "__path__", None)
    spec = next(filter(None, (finder.find_spec(name, folders) for finder in sys.meta_path)), None)
    return Path(spec.origin) if spec and spec.origin else None
