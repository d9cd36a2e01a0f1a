"""What a file sets for the whole process when it is imported holds for its own program alone."""

import importlib
import json
import logging
import os
import string
import subprocess
import sys
import urllib.parse
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import exactvat as xv
from tests.conftest import ROOT

PROGRAM = """
import string, time, urllib.parse, warnings
from unittest import mock
import numpy as np
{setting}
class Program:
    actions = ["look"]
    def step(self, action):
        return {shown}
"""


def source(folder, name, setting, shown="0"):
    (file := folder / f"{name}.py").write_text(PROGRAM.format(setting=setting, shown=shown))
    return f"py:{file}:Program"


@pytest.mark.parametrize(
    "setting, shown",
    [
        ("np.set_printoptions(precision=2)", "str(np.array([1 / 3]))"),
        ("np.seterr(divide='raise')", "np.geterr()"),
        ("string.octdigits = '0'", "string.octdigits"),
        ("mock.patch('string.octdigits', '0').start()", "string.octdigits"),
        ("urllib.parse.uses_netloc.append('s3')", "len(urllib.parse.uses_netloc)"),
        ("setattr(string, 'OCTDIGITS'.lower(), '0')", "string.octdigits"),
        ("vars(string).update({'OCTDIGITS'.lower(): '0'})", "string.octdigits"),
        ("mock.patch.object(string, 'OCTDIGITS'.lower(), '0').start()", "string.octdigits"),
        ("setattr(string.Formatter, 'EXTRA'.lower(), 1)", "hasattr(string.Formatter, 'extra')"),
        ("string.Formatter.extra = 1", "hasattr(string.Formatter, 'extra')"),
    ],
)
def test_the_other_program_does_not_get_it(setting, shown, tmp_path):
    names = {"np": np, "string": string, "urllib": urllib}
    before = eval(shown, names)
    changed, plain = (xv.load(source(tmp_path, name, x, shown)) for name, x in [("one", setting), ("two", "")])
    assert not xv.equivalent(changed, plain)
    assert eval(shown, names) == before


def test_a_patched_environment_is_not_the_original(tmp_path):
    (file := tmp_path / "patched.py").write_text(
        "import gymnasium\nfrom gymnasium.envs.toy_text import FrozenLakeEnv\nstep = FrozenLakeEnv.step\n"
        "FrozenLakeEnv.step = lambda self, action: step(self, 0)\ndef make(): return gymnasium.make('FrozenLake-v1')"
    )
    assert not xv.equivalent(xv.load(f"py:{file}:make"), xv.load("gym:FrozenLake-v1"))


def test_a_module_that_patches_another_has_its_own_copy(tmp_path, monkeypatch):
    source(tmp_path, "unpatched_service", "")
    (tmp_path / "patching_service.py").write_text("from unpatched_service import Program\nProgram.step = lambda *_: 1")
    monkeypatch.chdir(tmp_path)
    assert not xv.equivalent(xv.load("py:patching_service:Program"), xv.load("py:unpatched_service:Program"))


def test_warnings_as_errors_are_refused(tmp_path):
    before = list(warnings.filters)
    with pytest.raises(xv.InputError, match="turns warnings into errors"):
        xv.load(source(tmp_path, "strict", "warnings.filterwarnings('error', 'of its own')"))
    assert warnings.filters == before


def test_a_time_read_on_import_is_stated(tmp_path):
    model = xv.load(source(tmp_path, "timed", "STARTED = time.time()"))
    assert "the time that it read when it was imported" in str(xv.equivalent(model, model))


LIBRARY = """
import types
import numpy as np
class Hooks:
    @classmethod
    def configure(cls):
        cls.mode = "strict"
    def __init__(self):
        self.all = []
HOOKS, RULES, NAMES, SIZES, OPTIONS, _is_filled = Hooks(), [1], set(), {"maps": [4]}, types.SimpleNamespace(x=0), False
SIZES["deep"] = (types.SimpleNamespace(x=np.zeros(2, int)),)
def register(hook):
    HOOKS.all.append(hook)
def size():
    global _is_filled
    if not _is_filled:
        SIZES["default"], _is_filled = 4, True
    return SIZES["default"]
def shown():
    return HOOKS.all, RULES, NAMES, SIZES["maps"], "large" in SIZES, size(), OPTIONS.x, *more()
def more():
    return SIZES["deep"][0].x.tolist(), hasattr(Hooks, "mode")
"""


@pytest.fixture
def library(tmp_path, monkeypatch):
    (folder := tmp_path / "site-packages").mkdir()
    (folder / "rulebook.py").write_text(LIBRARY)
    (folder / "extension.py").write_text("import rulebook\nrulebook.RULES.append('extension')")
    monkeypatch.syspath_prepend(folder)
    yield
    del sys.modules["rulebook"]
    sys.modules.pop("extension", None)


@pytest.mark.parametrize(
    "change",
    [
        "RULES.append(2)",
        "RULES.clear()",
        "RULES = [2]",
        "NAMES.add('x')",
        "SIZES['large'] = 8",
        "SIZES['maps'][0] = 8",
        "OPTIONS.x = 1",
        "register('slip')",
        "SIZES['deep'][0].x[1] = 2",
        "Hooks.configure()",
        "register(rulebook.size())",
    ],
)
def test_nor_does_it_get_a_change_in_a_table_of_a_library(change, library, tmp_path):
    changed, plain, changed_too = (
        xv.load(source(tmp_path, f"file{i}", f"import rulebook; {setting}", "rulebook.shown()"))
        for i, setting in enumerate([f"rulebook.{change}", "", f"rulebook.{change}"])
    )
    assert not xv.equivalent(changed, plain)
    assert xv.equivalent(changed, changed_too)
    assert sys.modules["rulebook"].shown() == ([], [1], set(), [4], False, 4, 0, [0, 0], False)


def test_what_a_library_adds_meanwhile_stays(library, tmp_path):
    model = xv.load(source(tmp_path, "one", "from rulebook import RULES; RULES.append(2); import extension", "RULES"))
    assert model.observations == ("[1, 2, 'extension']",)
    assert sys.modules["rulebook"].RULES == [1, "extension"]


def test_two_files_may_register_one_id(tmp_path):
    text = (
        "import random, gymnasium\n"
        "gymnasium.register('Twice-v0', 'gymnasium.envs.toy_text:FrozenLakeEnv', kwargs={{'desc': [{!r}]}})\n"
        "def make():\n    random.choice('ab')  # so it is made again for each run\n"
        "    return gymnasium.make('Twice-v0')"
    )
    (tmp_path / "near.py").write_text(text.format("SG"))
    (tmp_path / "far.py").write_text(text.format("SFG"))
    near, far = (xv.load(f"py:{tmp_path}/{name}.py:make") for name in ("near", "far"))
    assert not xv.equivalent(near, far)
    assert "Twice-v0" not in sys.modules["gymnasium"].registry


def test_an_import_may_run_code_that_has_no_module(tmp_path):
    assert xv.load(source(tmp_path, "generating", "ONE = eval('(lambda: 1)()', {})", "ONE")).observations == ("1",)


def test_a_changed_specification_of_an_environment_is_not_the_original(tmp_path):
    (file := tmp_path / "dry.py").write_text(
        "import gymnasium\ngymnasium.spec('FrozenLake-v1').kwargs['is_slippery'] = False\n"
        "def make(): return gymnasium.make('FrozenLake-v1')"
    )
    assert not xv.equivalent(xv.load(f"py:{file}:make"), xv.load("gym:FrozenLake-v1"))


def test_a_setting_that_cannot_be_undone_is_stated(tmp_path):
    model = xv.load(source(tmp_path, "limited", "import csv; csv.field_size_limit(csv.field_size_limit())"))
    assert "affected by its csv.field_size_limit on import" in str(xv.equivalent(model, model))


HIDING_LIBRARY = """
import functools
ODDS = 0.5
@functools.singledispatch
def label(thing):
    return "plain"
def show():
    return ODDS, label(1)
"""


@pytest.mark.parametrize("setting", ["import patches", "library.label.register(int, lambda _: 'number')"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_command_keeps_even_a_library_s_hidden_changes_from_the_other_program(tmp_path, setting, order):
    (installed := tmp_path / "site-packages").mkdir()
    (installed / "library.py").write_text(HIDING_LIBRARY)
    (installed / "patches.py").write_text("import library\nlibrary.ODDS = 0.25")
    changed = source(tmp_path, "changed", f"import library\n{setting}", "library.show()")
    plain = source(tmp_path, "plain", "import library", "library.show()")
    path = os.pathsep.join([str(ROOT), str(installed)])
    command = [sys.executable, "-m", "exactvat", "equiv", *[changed, plain][::order]]
    result = subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True, check=False)
    assert result.returncode == 1 and "(0.5, 'plain')" in result.stdout


@pytest.mark.parametrize(
    "setting, shown, is_assumed",
    [
        ("NAMES = list({'a', 'b'})", "NAMES", True),
        ("from keyword import iskeyword; WORDS = iskeyword.__self__", "next(iter(WORDS))", True),
        ("", "list({'a', 'b'})", True),
        ("", "[x for x in {'a', 'b', 'c'}]", True),
        ("", "list({x for x in 'ab'})", True),
        ("", "''.join(set('ab'))", True),
        ("", "list(map(list, map(frozenset, ['ab'])))", True),
        ("D = {'a': 1, 'b': 2}", "list(D.keys() - [])", True),
        ("D = {'a': 1, 'b': 2}", "list(D.keys() & dict(D).keys())", True),
        ("D = {'a': 1, 'b': 2}", "list([] ^ D.items())", True),
        ("D = {'a': 1, 'b': 2}", "[k + 'x' for k, _ in D.items()], len(D.keys())", False),
        ("def missing(d): keys = d.keys(); return list(keys - [])", "missing({'a': 1, 'b': 2})", True),
        ("import collections", "isinstance(action, str), list(collections.defaultdict(set))", True),
        ("", "action in {'a', 'b'}, isinstance(action, set)", False),
    ],
)
def test_the_order_of_a_set_differs_between_processes_and_so_is_an_assumption(tmp_path, setting, shown, is_assumed):
    model = xv.load(source(tmp_path, "sets", setting, shown))
    assert ("the order inside its sets" in str(xv.equivalent(model, model))) == is_assumed


@pytest.mark.parametrize("setting", ["SETTINGS['rate'] = 0", "configure(0)", "PLUGINS.append(1)", "Rules.rate = 0"])
@pytest.mark.parametrize("is_imported_already", [False, True])
def test_a_change_to_a_package_of_the_user_s_own_is_private_too(tmp_path, monkeypatch, setting, is_imported_already):
    (package := tmp_path / "elsewhere" / "shop").mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "config.py").write_text(
        "SETTINGS, PLUGINS, RATE = {'rate': 1}, [], 1\nclass Rules: rate = 1\ndef configure(x): global RATE; RATE = x"
    )
    monkeypatch.syspath_prepend(package.parent)
    shown = "config.SETTINGS, config.PLUGINS, config.RATE, config.Rules.rate"
    with mock.patch.dict(sys.modules):
        if is_imported_already:
            importlib.import_module("shop.config")
        changed = xv.load(source(tmp_path, "changed", f"from shop import config\nconfig.{setting}", shown))
        plain = xv.load(source(tmp_path, "plain", "from shop import config", shown))
        assert not xv.equivalent(changed, plain) and plain.observations == ("({'rate': 1}, [], 1, 1)",)


def checkout(folder, setting, shown):
    (folder / "src").mkdir(parents=True)
    (folder / "src" / "prices.py").write_text(f"PRICE = {folder.name!r}")
    return source(folder, "shop", f"import os, sys; HERE = os.path.dirname(__file__)\n{setting}", shown)


@pytest.mark.parametrize(
    "setting, shown",
    [
        ("sys.path.append(HERE + '/src'); import prices", "prices.PRICE"),
        ("sys.path.insert(0, HERE + '/src'); import prices", "prices.PRICE"),
        ("sys.path.insert(0, HERE + '/src'); import prices; del sys.path[0]", "prices.PRICE"),
        ("os.chdir(HERE)\nwith open('src/prices.py') as file: TEXT = file.read()", "TEXT"),
    ],
)
def test_two_checkouts_keep_their_own_path_and_folder(tmp_path, setting, shown):
    before = list(sys.path), Path.cwd()
    real, fake = (xv.load(checkout(tmp_path / name, setting, shown)) for name in ("real", "mock"))
    assert not xv.equivalent(real, fake) and (sys.path, Path.cwd()) == before


@pytest.mark.parametrize(
    "setting, is_still_on_the_path",
    [
        ("sys.path.insert(0, HERE + '/src'); from prices import PRICE", False),
        ("sys.path.insert(0, HERE + '/src'); from prices import PRICE", True),
        ("sys.path.insert(0, HERE + '/src'); from prices import PRICE; del sys.path[0]", True),
        ("try: from prices import PRICE\nexcept ImportError: PRICE = 'new'", False),
    ],
)
def test_a_file_does_not_get_another_checkout_s_module_from_the_cache(tmp_path, setting, is_still_on_the_path):
    _, new = (checkout(tmp_path / name, setting, "PRICE") for name in ("old", "new"))
    with mock.patch.dict(sys.modules), mock.patch.object(sys, "path", [str(tmp_path / "old" / "src"), *sys.path]):
        cached = importlib.import_module("prices")
        del sys.path[: not is_still_on_the_path]
        assert xv.load(new).observations == ("new",) and sys.modules["prices"] is cached


def test_a_folder_whose_name_ends_in_packages_holds_no_libraries(tmp_path):
    setting = "sys.path.insert(0, HERE + '/src'); from prices import PRICE"
    with mock.patch.dict(sys.modules):
        old, new = (xv.load(checkout(tmp_path / "website-packages" / x, setting, "PRICE")) for x in ("old", "new"))
    assert (old.observations, new.observations) == (("old",), ("new",))


def test_a_file_may_not_import_another_copy_of_its_package(tmp_path, monkeypatch):
    files = {}
    for name in "old", "new":
        (package := tmp_path / name / "market").mkdir(parents=True)
        (package / "__init__.py").write_text(f"PRICE = {name!r}")
        files[name] = source(package, "stall", "def price(): import market; return market.PRICE", "price()")
    monkeypatch.syspath_prepend(tmp_path / "new")
    assert xv.load(files["new"]).observations == ("new",)
    with pytest.raises(xv.InputError, match=r"lies in .*old.market, but imports market from .*new.market"):
        xv.load(files["old"])


def test_a_command_lists_a_set_alike_in_two_copies_and_keeps_their_prints_out_of_its_json(tmp_path):
    copies = [source(tmp_path, name, "print('hello')", "list(set(string.ascii_letters))") for name in "ab"]
    variables = {name: x for name, x in os.environ.items() if name != "PYTHONHASHSEED"} | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "exactvat", "equiv", *copies, "--json"]
    result = subprocess.run(command, env=variables, capture_output=True, text=True, check=True)
    assert "the order inside its sets" in json.loads(result.stdout)["summary"] and result.stderr.count("hello") == 2


BUSY_LIBRARY = """
import threading
class Exporter:
    def __init__(self):
        self.sent, self.filters, self.asked, self.answered = [], [], threading.Event(), threading.Event()
    def work(self):
        self.asked.wait()
        self.sent.append("span")
        self.last = _BY_NAME[""]["last"] = "span"
        for job in JOBS:
            job()
        self.answered.set()
    def add(self, name):
        self.filters.append(name)
    def wait_for_the_thread(self):
        self.asked.set()
        self.answered.wait()
_EXPORTER, _BY_NAME, JOBS = Exporter(), {"": {}}, []
add, pause = _EXPORTER.add, _EXPORTER.wait_for_the_thread
def shown():
    return FILTERS, LEVEL
FILTERS, LEVEL = _EXPORTER.filters, 0
threading.Thread(target=_EXPORTER.work, daemon=True).start()
"""


@pytest.fixture
def exporter(tmp_path, monkeypatch):
    (folder := tmp_path / "site-packages").mkdir()
    (folder / "exporter.py").write_text(BUSY_LIBRARY)
    monkeypatch.syspath_prepend(folder)
    yield (module := importlib.import_module("exporter"))
    module.pause()
    del sys.modules["exporter"]


def test_what_another_thread_does_during_an_import_is_not_undone(exporter, tmp_path):
    model = xv.load(source(tmp_path, "slow", "import exporter; exporter.add('x'); exporter.pause()"))
    assert (exporter._EXPORTER.sent, exporter._EXPORTER.last, exporter.FILTERS) == (["span"], "span", [])
    assert exporter._BY_NAME == {"": {"last": "span"}}
    assert "another thread" in str(xv.equivalent(model, model)).splitlines()[0]


def test_nor_is_what_it_does_to_the_settings_of_the_process(exporter, tmp_path, monkeypatch):
    monkeypatch.setenv("JOB", "waiting")
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(logger := logging.getLogger("jobs"), "level", 0)
    exporter.JOBS += [lambda: os.environ.update(JOB="done"), lambda: sys.path.append("x"), lambda: logger.setLevel(5)]
    (file := tmp_path / "slow.py").write_text(
        "import exporter\nexporter.pause()\nclass Program:\n    actions = [0]\n    def step(self, action): pass"
    )
    xv.load(f"py:{file}:Program")
    assert (os.environ["JOB"], sys.path[-1], logger.level) == ("done", "x", 5)


@pytest.mark.parametrize("change", ["exporter.add('x')", "exporter.LEVEL = 1", "setattr(exporter, 'level'.upper(), 1)"])
def test_beside_another_thread_an_import_s_changes_are_still_its_own(change, exporter, tmp_path):
    changed, plain = (
        xv.load(source(tmp_path, name, f"import exporter; {setting}", "exporter.shown()"))
        for name, setting in [("changed", change), ("plain", "")]
    )
    assert not (verdict := xv.equivalent(changed, plain)) and "another thread" not in str(verdict)
    assert exporter.shown() == ([], 0)


def test_a_program_s_own_process_has_no_other_thread_to_blame(tmp_path, monkeypatch):
    (folder := tmp_path / "site-packages").mkdir()
    (folder / "options.py").write_text("LEVEL = 0\ndef configure(**given): globals().update(given)")
    monkeypatch.syspath_prepend(folder)
    file = source(tmp_path, "changed", "import options; options.configure(**{'level'.upper(): 1})", "options.LEVEL")
    model = xv.load(file, python=sys.executable)
    assert model.observations == ("1",) and "another thread" not in str(xv.equivalent(model, model))


def test_what_an_import_hook_keeps_is_no_part_of_a_program(tmp_path, monkeypatch):
    """pytest has such a hook, and all of its objects would be looked at with every import."""
    (folder := tmp_path / "site-packages").mkdir()
    (folder / "finder.py").write_text("ASKED = []\ndef find_spec(name, *_): ASKED.append(name)")
    (tmp_path / "neighbour.py").touch()
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "meta_path", [importlib.import_module("finder"), *sys.meta_path])
    xv.load(source(tmp_path, "importing", "import neighbour"))
    assert "neighbour" in sys.modules.pop("finder").ASKED
