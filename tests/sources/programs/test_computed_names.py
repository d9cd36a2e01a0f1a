"""State in a module of the user's own is seen even if no bytecode names the module or its variable."""

import sys

import pytest

import exactvat as xv
from tests.model.execution.test_libraries import program

HELPERS = """
import importlib, pkgutil, pydoc
from importlib import import_module as load
NAME, FIELD = 'hidden_store', 'BOX'
def get(thing, name): return getattr(thing, name)
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "hidden_store.py").write_text("BOX = [0]")
    (tmp_path / "unreadable.py").write_text("BOX = [0]\nRUNNING = (n for n in range(9))\nnext(RUNNING)")
    (tmp_path / "between.py").write_text("import hidden_store")
    monkeypatch.syspath_prepend(tmp_path)
    for name in [name for name in sys.modules if name.startswith(("program_", "test", "benchmarks", "trials"))]:
        monkeypatch.delitem(sys.modules, name)  # each could be the module that is meant, and would be read whole
    yield
    for name in "hidden_store", "between", "unreadable":
        sys.modules.pop(name, None)


def counting(box, module, make="pass"):
    return program(module, make, f"box = {box}; box[0] = (box[0] + 1) % 3", f"return {box}[0]")


@pytest.mark.parametrize(
    "imports, box",
    [
        ("import hidden_store", "get(hidden_store, FIELD)"),
        ("import hidden_store", "operator.attrgetter(FIELD)(hidden_store)"),
        ("import between", "getattr(between.hidden_store, FIELD)"),
        ("import between", "get(importlib.import_module(NAME), FIELD)"),
        ("import between", "load(NAME).BOX"),
        ("import between", "__import__('hidden_store').BOX"),
        ("import between", "getattr(__import__('hidden_store'), FIELD)"),
        ("import between", "__import__('hidden' + NAME[6:]).BOX"),
        ("import between", "importlib.__import__(NAME).BOX"),
        ("import between\ndef table(): return sys.modules", "table()[NAME].BOX"),
        ("BOX = [0]", "get(sys.modules[__name__], FIELD)"),
        ("import between", "sys.modules[NAME].BOX"),
        ("import between", "vars(sys.modules[NAME])[FIELD]"),
        ("import between", "pkgutil.resolve_name('hidden_store:BOX')"),
        ("import between", "pydoc.locate('hidden_store.BOX')"),
        ("", "importlib.import_module(NAME).BOX"),
        ("", "__import__(NAME).BOX"),
    ],
)
def test_a_variable_that_is_found_by_a_computed_name_is_state(imports, box):
    assert xv.equivalent(counting(box, HELPERS + imports), counting("self.box", "", "self.box = [0]"))


@pytest.mark.parametrize(
    "module, running",
    [
        ("import unreadable", "unreadable.RUNNING"),
        ("import unreadable", "get(unreadable, FIELD) and unreadable.RUNNING"),
        ("NAME = 'unreadable'", "load(NAME).RUNNING"),
        ("class Holder: RUNNING = (n for n in range(9)); next(RUNNING)", "Holder.RUNNING"),
    ],
)
def test_what_cannot_be_read_is_refused_at_every_attempt(module, running):
    """A program whose first listing is refused is tried again, one step at a time."""
    with pytest.raises(xv.InputError, match="RUNNING holds a generator"):
        xv.equivalent(program(HELPERS + module, look=f"return next({running}) % 2"), program())


def test_what_cannot_be_read_and_is_never_named_is_stated():
    model = counting("get(unreadable, FIELD)", HELPERS + "import unreadable")
    verdict = xv.equivalent(model, counting("self.box", "", "self.box = [0]"))
    assert verdict and "cannot be saved as unused" in str(verdict).splitlines()[0]
