"""What a program leaves with the standard library: prints, logs, warnings and settings."""

import decimal
import logging
import sys

import pytest

import exactvat as xv
from tests.model.execution.support import indented, module_of

PROGRAM = """
import decimal, locale, logging.handlers, mimetypes, warnings
{module}
class Program:
    actions = "change", "look"
    def __init__(self):
        {make}
    def step(self, action):
        if action == "change":
{change}
            return None
{look}
"""


def program(module="", make="pass", change="pass", look="return 0"):
    source = PROGRAM.format(module=module, make=make, change=indented(change, 3), look=indented(look, 2))
    return xv.from_program(module_of(source).Program)


def showing(before, after):
    return program("seen = False", change="global seen; seen = True", look=f"return {after!r} if seen else {before!r}")


IS_VERBOSE = "return logging.getLogger('service.part').isEnabledFor(logging.INFO)"
CATCHING = "with warnings.catch_warnings(record=True) as seen:\n    warnings.simplefilter({!r})\n"
READ = {
    "captured print": (
        {"look": "with contextlib.redirect_stdout(io.StringIO()) as f: print('a')\nreturn f.getvalue()"},
        ("a\n", "a\n"),
    ),
    "a test for hashing": ({"look": "try: hash([])\nexcept TypeError: return 'no'"}, ("no", "no")),
    "recorded warning": ({"look": CATCHING.format("always") + "    warnings.warn('a')\nreturn len(seen)"}, (1, 1)),
    "raised warning": (
        {"look": CATCHING.format("error") + "    try: warnings.warn('a')\n    except UserWarning: return 1"},
        (1, 1),
    ),
    "a logger's level": ({"change": "logging.getLogger('service').setLevel(10)", "look": IS_VERBOSE}, (False, True)),
    "the root's level": ({"change": "logging.root.setLevel(10)", "look": IS_VERBOSE}, (False, True)),
    "a stored level": (
        {"module": "log = logging.getLogger('service')", "change": "log.level = 10", "look": IS_VERBOSE},
        (False, True),
    ),
    "logging switched off": (
        {"make": "logging.getLogger('service').setLevel(10)", "change": "logging.disable()", "look": IS_VERBOSE},
        (True, False),
    ),
    "a local decimal context": (
        {"look": "with decimal.localcontext() as c:\n    c.prec = 2\n    return str(decimal.Decimal(1) / 3)"},
        ("0.33", "0.33"),
    ),
    "single dispatch": (
        {
            "module": "def counting(seen):\n    def of_int(x): seen[0] = max(seen[0], x); return seen[0]\n"
            "    return of_int\nf = functools.singledispatch(str); f.register(int, counting([0]))",
            "change": "f(1)",
            "look": "return f(0)",
        },
        (0, 1),
    ),
}
TO_HANDLER = "self.log = logging.Logger('audit'); self.log.addHandler({})"
REFUSED = {
    "a log in a buffer": {"make": TO_HANDLER.format("logging.StreamHandler(io.StringIO())")},
    "a log in a list": {"make": TO_HANDLER.format("logging.handlers.BufferingHandler(9)")},
    "a handler of its own": {"module": "class Own(logging.Handler): pass", "make": TO_HANDLER.format("Own()")},
    "the console replaced": {"change": "sys.stdout = io.StringIO()"},
    "warnings as errors": {"change": "warnings.simplefilter('error')"},
    "the decimal context": {"change": "decimal.getcontext().prec = 3"},
    "the locale": {"change": "locale.setlocale(locale.LC_ALL, 'C')"},
    "numpy's printing": {"change": "np.set_printoptions(precision=2)"},
    "a registry": {"change": "mimetypes.add_type('a/b', '.b')"},
    "a new overload": {"module": "f = functools.singledispatch(str)", "change": "f.register(int, repr)"},
    "a finaliser": {"module": "class Lease:\n    def __del__(self): pass", "change": "self.unread = Lease()"},
    "subclasses": {"module": "class Plugin: pass", "change": "Plugin.__subclasses__()"},
}


@pytest.mark.parametrize("parts, outputs", READ.values(), ids=READ)
def test_what_is_read_right(parts, outputs):
    assert xv.equivalent(program(**parts), showing(*outputs))
    assert (logging.getLogger("service").level, logging.root.level, logging.root.manager.disable) == (0, 30, 0)
    assert not logging.getLogger("service.part").isEnabledFor(logging.INFO)


@pytest.mark.parametrize("parts", REFUSED.values(), ids=REFUSED)
def test_what_is_refused_with_its_line(parts):
    console = sys.stdout
    with pytest.raises(xv.InputError, match=r"program_\d+\.py, line \d+: "):
        program(**{"change": "self.log.error('a')"} | parts)
    assert sys.stdout is console


def test_two_programs_keep_their_own_level_of_one_logger():
    verbose, quiet = (program(make=f"logging.getLogger('service').setLevel({x})", look=IS_VERBOSE) for x in (10, 40))
    assert not xv.equivalent(verbose, quiet)


def test_each_of_two_programs_can_configure_logging(monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    make = "logging.basicConfig(level='INFO'); logging.basicConfig(level='ERROR')"
    for _ in range(2):
        assert xv.equivalent(program(make=make, look=IS_VERBOSE), showing(True, True))
    assert (logging.root.level, logging.root.handlers) == (30, [])


def test_what_goes_to_the_console_is_dropped(capsys):
    noisy = "print('a'); print('b', file=sys.stderr); self.log.error('c'); warnings.warn('d')"
    assert xv.equivalent(program(make=TO_HANDLER.format("logging.StreamHandler()"), change=noisy), showing(0, 0))
    assert capsys.readouterr() == ("", "")


def test_a_file_may_not_change_the_decimal_context_of_the_other(tmp_path):
    (tmp_path / "money.py").write_text("import decimal\ndecimal.getcontext().prec = 3\n")
    with pytest.raises(xv.InputError, match="changes the decimal context"):
        xv.load(f"py:{tmp_path}/money.py:Bank")
    assert decimal.getcontext().prec == 28


def test_a_finaliser_in_code_that_never_runs_is_no_obstacle():
    module = "class Lease:\n    def __del__(self): pass\ndef unused(): return Lease()"
    assert xv.equivalent(program(module, change="self.unread, self.spare = 1, unused"), showing(0, 0))


REGISTRY = """
class Registry:
    def __init__(self): self.known = {}
    def add(self, thing): self.known[id(thing)] = thing
    def has(self, thing): return id(thing) in self.known
    def key(self, thing): return hash(thing)
"""


def with_a_registry(**parts):
    library = module_of(REGISTRY)
    library.__file__ = "site-packages/registry.py"
    make = "self.registry, self.item = Registry(), []"
    return program(f"from {library.__name__} import Registry", make, **parts)


def test_a_library_may_know_shared_objects_by_their_ids():
    model = with_a_registry(change="self.registry.add(self.item)", look="return self.registry.has(self.item)")
    decision = xv.equivalent(model, showing(False, True))
    assert decision and "as only telling objects apart" in str(decision)


def test_but_not_objects_that_a_step_made():
    with pytest.raises(xv.InputError, match=r"line \d+: the id\(\) of an object that a run made may be kept"):
        with_a_registry(
            change="self.item = []; self.registry.add(self.item)", look="return self.registry.has(self.item)"
        )


def test_a_refusal_inside_a_library_names_the_line_that_led_there():
    with pytest.raises(xv.InputError, match=r"hash\(\) differs .* without this library at program_\d+.py, line 12"):
        with_a_registry(look="return self.registry.key('a')")
