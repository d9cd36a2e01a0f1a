"""A module of the user's own that a constructor or a step imports belongs to that program alone."""

import importlib
import os
import string
import sys
from pathlib import Path

import pytest

import exactvat as xv
from tests.model.execution.test_libraries import program

FILES = {
    "registry.py": "PLUGINS, RATE = [], 1\nclass Base:\n    def __init_subclass__(cls): PLUGINS.append(cls.__name__)",
    "v1/conf.py": "LIMIT = 1",
    "v2/conf.py": "LIMIT = 2",
    "by_mode.py": "import os\nMODE = os.environ['SHOP_MODE']",
    "shop/__init__.py": "",
    "shop/by_mode.py": "import os\nMODE = os.environ['SHOP_MODE']",
    "whole/__init__.py": "TABLE = {}\nfrom whole import part",
    "whole/part.py": "import logging, whole\nwhole.TABLE['part'] = logging.getLogger(__name__).name",
    "shop/stock.py": "COUNT = 1",
    "slotted.py": "import functools\nclass Box: __slots__ = 'n',\nBOX = Box()\nshow = functools.singledispatch(str)",
    "unused.py": "PLUGINS = []",
}
CHANGES = [
    ("import registry; registry.PLUGINS.append(1)", "registry.PLUGINS", [], [1]),
    ("from registry import PLUGINS; PLUGINS += [1]", "registry.PLUGINS", [], [1]),
    ("from registry import Base\nclass Plugin(Base): pass", "registry.PLUGINS", [], ["Plugin"]),
    ("import registry; registry.RATE = 2", "registry.RATE", 1, 2),
    ("import string; string.digits = '01'", "string.digits", string.digits, "01"),
    ("import os; os.environ['SHOP_MODE'] = 'test'", "os.getenv('SHOP_MODE')", None, "test"),
]
IMPORTS = "import os, registry, shop, string, sys"
COUNTING = "self.n = getattr(self, 'n', 0) + 1"
"""Its states never close, so the program is run again when it is compared."""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name in "registry", "shop", "shop.stock", "slotted", "plugin":
        sys.modules.pop(name, None)


def plugin(text):
    Path("plugin.py").write_text(text)
    importlib.invalidate_caches()


def constant(value):
    return program(look=f"return {value!r}")


@pytest.mark.parametrize("in_a_step", [False, True])
@pytest.mark.parametrize(
    "setting, importing, shown",
    [
        ("sys.path.insert(0, 'v{}')", "import conf", "str(conf.LIMIT)"),
        ("os.environ['SHOP_MODE'] = '{}'", "import by_mode", "by_mode.MODE"),
        ("os.environ['SHOP_MODE'] = '{}'", "from shop import by_mode", "by_mode.MODE"),
    ],
)
def test_each_program_imports_its_own_copy(setting, importing, shown, in_a_step):
    make = setting if in_a_step else f"{setting}; {importing}"
    sys.path_importer_cache.clear()  # it knows relative folders from the other cases
    models = [program(IMPORTS, make.format(n), look=f"{importing}; return {shown}") for n in (1, 2)]
    assert xv.equivalent(models[0], constant("1")) and xv.equivalent(models[1], constant("2"))
    assert not {"conf", "by_mode", "shop.by_mode"} & sys.modules.keys()


@pytest.mark.parametrize("text, shown, before, after", CHANGES)
def test_what_a_constructor_s_import_changes_is_its_own(text, shown, before, after):
    plugin(text)
    changed, plain = (program(IMPORTS, make, COUNTING, f"return {shown}") for make in ("import plugin", "pass"))
    assert xv.equivalent(changed, constant(after), horizon=3) and xv.equivalent(plain, constant(before), horizon=3)
    assert eval(shown, {"os": os, "string": string, "registry": sys.modules["registry"]}) == before


@pytest.mark.parametrize("text, shown, before, after", CHANGES)
@pytest.mark.parametrize("where", [{"change": "import plugin"}, {"make": "import plugin; random.randrange(2)"}])
def test_an_import_that_changes_the_world_is_refused_in_a_run_that_is_repeated(text, shown, before, after, where):
    plugin(text)
    for _ in range(2):
        with pytest.raises(xv.InputError, match=r"importing plugin changes something .* at the top of the file"):
            program(IMPORTS, **where, look=f"return {shown}")
    assert eval(shown, {"os": os, "string": string, "registry": sys.modules["registry"]}) == before


def test_a_constructor_s_changes_keep_their_order_around_its_import():
    plugin("import os, registry; registry.PLUGINS.append(1); os.environ['SHOP_MODE'] = 'early'")
    make = "registry.PLUGINS.append(0); import plugin; registry.PLUGINS.append(2); os.environ['SHOP_MODE'] = 'late'"
    model = program(IMPORTS, make, COUNTING, "return registry.PLUGINS, os.getenv('SHOP_MODE')")
    assert xv.equivalent(model, constant(([0, 1, 2], "late")), horizon=3)
    assert sys.modules["registry"].PLUGINS == [] and "SHOP_MODE" not in os.environ


def test_a_stub_that_a_constructor_imports_is_refused():
    plugin("import random; random.random = lambda: 0.0")
    with pytest.raises(xv.InputError, match="at the top of the file"):
        program(make="import plugin", look="return random.random() < 0.5")


def test_a_step_may_not_import_a_change_of_the_decimal_context():
    plugin("import decimal; decimal.getcontext().prec = 2")
    with pytest.raises(xv.InputError, match="changes the decimal context"):
        program(look="import plugin; return str(decimal.Decimal(1) / 3)")


def test_a_step_may_import_a_package_that_changes_only_itself():
    verdict = xv.equivalent(program(look="import whole; return whole.TABLE"), constant({"part": "whole.part"}))
    assert verdict and "taking whole as imported from the start" in str(verdict).splitlines()[0]


@pytest.mark.parametrize("where", ["change", "make"])
@pytest.mark.parametrize(
    "name, text",
    [
        ("plugin", "import registry; RATE = registry.RATE"),
        ("plugin", "import importlib; RATE = importlib.import_module('registry').RATE"),
        ("plugin", "import sys; RATE = sys.modules['registry'].RATE"),
        ("plugin", "import slotted; slotted.BOX.n = 1"),
        ("plugin", "import slotted; slotted.show.register(int, hex)"),
        ("plugin", "import unused; unused.PLUGINS.append(1)"),
        ("shop.plugin", "from . import stock; COUNT = stock.COUNT"),
        ("shop.plugin", "from .stock import COUNT"),
        ("shop.plugin", "from shop.stock import COUNT"),
    ],
)
def test_an_import_that_uses_another_own_module_is_refused_in_a_run_that_is_repeated(name, text, where):
    Path(f"{name.replace('.', '/')}.py").write_text(text)
    importlib.invalidate_caches()
    for _ in range(2):
        with pytest.raises(xv.InputError, match=f"line .*: importing {name} uses another module of yours"):
            program(f"{IMPORTS}, shop.stock, slotted", **{where: f"random.randrange(2); import {name}"})
    assert not {name, "unused"} & sys.modules.keys()


@pytest.mark.parametrize("text, is_stated", [("import slotted; slotted.BOX.n = 1", True), ("import unused", False)])
def test_a_constructor_s_import_that_may_reach_a_shared_module_is_stated(text, is_stated):
    plugin(text)
    verdict = xv.equivalent(program("import slotted", "import plugin"), constant(0))
    assert verdict and ("taking no other program as affected by its import of plugin" in str(verdict)) == is_stated
