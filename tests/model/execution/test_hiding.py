"""Wherever a program hides its state or its randomness, it is read right or refused with a place."""

import os
import re
import sys
from fractions import Fraction
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactvat as xv
from exactvat.model.execution.memory import heap
from exactvat.sources.programs import program, views
from tests.model.execution.support import indented, module_of

# What the module has, what the constructor does, and a function that counts 1, 2, 0, 1, ...
READ = {
    "closure": (
        "def counter():\n    n = 0\n    def up():\n        nonlocal n\n        n = (n + 1) % 3\n        return n\n"
        "    return up\nup = counter()",
        "",
        "return up()",
    ),
    "cycle": ("", "self.i = itertools.cycle([1, 2, 0])", "return next(self.i)"),
    "cycle that has begun": ("up = itertools.cycle('012').__next__; up()", "", "return up()"),
    "map": ("", "self.i = map(int, '120' * 9)", "return next(self.i)"),
    "iterator that ends": (
        "",
        "self.i = iter([1, 2])",
        "n = next(self.i, 0); self.i = self.i if n else iter((1, 2)); return n",
    ),
    "side effect": ("from unittest import mock", "self.m = mock.Mock(side_effect=[1, 2, 0] * 3)", "return self.m()"),
    "class": ("class C: n = 0", "", "C.n = (C.n + 1) % 3; return C.n"),
    "metaclass": ("class M(type): n = 0\nclass C(metaclass=M): pass", "", "type(C).n = (C.n + 1) % 3; return C.n"),
    "new class attribute": ("class C: pass", "", "C.n = (getattr(C, 'n', 0) + 1) % 3; return C.n"),
    "global": ("n = 0", "", "global n; n = (n + 1) % 3; return n"),
    "globals()": ("", "", "g = globals(); g['k' + 'k'] = (g.get('kk', 0) + 1) % 3; return g['kk']"),
    "exec": ("n = 0", "", "exec('n = (n + 1) % 3', globals()); return eval('n')"),
    "other module": ("", "", "other.n = (other.n + 1) % 3; return other.n"),
    "other module's function": ("", "", "return other.up()"),
    "other module by name": ("", "", "return sys.modules[other.__name__].up()"),
    "library module": ("", "", "math.hidden = (getattr(math, 'hidden', 0) + 1) % 3; return math.hidden"),
    "function attribute": ("def f(): pass\nf.n = 0", "", "f.n = (f.n + 1) % 3; return f.n"),
    "default": ("def f(l=[0]):\n    l[0] = (l[0] + 1) % 3\n    return l[0]", "", "return f()"),
    "defaults": ("def f(n=0): return n", "", "f.__defaults__ = ((f() + 1) % 3,); return f()"),
    "keyword default": ("def f(*, n=0): return n", "", "f.__kwdefaults__['n'] = (f() + 1) % 3; return f()"),
    "partial": (
        "",
        "self.f = functools.partial(dict, n=0)",
        "self.f.keywords['n'] = n = (self.f()['n'] + 1) % 3; return n",
    ),
    "bound method": ("", "l = [1, 2, 0]; self.a, self.b = l.pop, l.append", "self.b(n := self.a(0)); return n"),
    "count": ("", "self.c = itertools.count(1)", "return next(self.c) % 3"),
    "count's method": ("up = itertools.count(1).__next__", "", "return up() % 3"),
    "generator": (
        "def ids(n):\n    while True:\n        n += 1\n        yield n",
        "self.g = ids(0)",
        "return next(self.g) % 3",
    ),
    "list iterator": ("", "self.i = iter([1, 2, 0] * 9)", "return next(self.i)"),
    "cache": (
        "calls = []\n@functools.lru_cache(maxsize=1)\ndef f(x): calls.append(x)",
        "",
        "f(len(calls)); f(len(calls) - 1); return len(calls) % 3",
    ),
    "cached static method": (
        "class C:\n    @staticmethod\n    @functools.cache\n    def f(): return [0]",
        "",
        "C.f()[0] = (C.f()[0] + 1) % 3; return C.f()[0]",
    ),
    "cached property": (
        "class C:\n    @functools.cached_property\n    def l(self): return [0]",
        "self.c = C()",
        "self.c.l[0] = (self.c.l[0] + 1) % 3; return self.c.l[0]",
    ),
    "ordered dict": (
        "",
        "self.d = collections.OrderedDict.fromkeys([1, 2, 0])",
        "self.d.move_to_end(n := next(iter(self.d))); return n",
    ),
    "order of keys": (
        "",
        "self.d = dict.fromkeys('120')",
        "self.d[n] = self.d.pop(n := next(iter(self.d))); return int(n)",
    ),
    "deque": ("", "self.d = collections.deque([0, 1, 2])", "self.d.rotate(-1); return self.d[0]"),
    "queue": (
        "import queue",
        "self.q = queue.Queue(); self.q.put(1)",
        "self.q.put(((n := self.q.get()) + 1) % 3); return n",
    ),
    "event": (
        "",
        "self.e, self.n = threading.Event(), 0",
        "self.n += self.e.is_set(); self.e.set(); return (self.n + 1) % 3",
    ),
    "mock": ("from unittest import mock", "self.m = mock.Mock()", "self.m.f(); return self.m.f.call_count % 3"),
    "StringIO": ("", "self.f = io.StringIO()", "self.f.write('x'); return self.f.tell() % 3"),
    "array": ("", "self.a = array.array('i', [0])", "self.a[0] = (self.a[0] + 1) % 3; return self.a[0]"),
    "array's shape": (
        "",
        "self.a = np.zeros(1)",
        "self.a = self.a.reshape([1] * (self.a.ndim % 3 + 1)); return self.a.ndim - 1",
    ),
    "enum member": ("E = enum.Enum('E', 'a')\nE.a.n = 0", "", "E.a.n = (E.a.n + 1) % 3; return E.a.n"),
    "exception": ("", "self.e = KeyError(0)", "self.e.args = ((self.e.args[0] + 1) % 3,); return self.e.args[0]"),
    "exception's field": (
        "",
        "self.e = StopIteration(0)",
        "self.e = StopIteration((self.e.value + 1) % 3); return self.e.value",
    ),
    "getattr": ("", "self.n = 0", "self.n = n = (getattr(self, 'N'.lower()) + 1) % 3; return n"),
    "vars": ("", "self.n = 0", "self.n = n = (vars(self)['n'] + 1) % 3; return n"),
    "copy": ("", "self.n = 0", "self.n = n = (operator.attrgetter('n')(copy.copy(self)) + 1) % 3; return n"),
    "pickle": ("", "self.n = 0", "self.n = n = (pickle.dumps(self).split(b'K')[-1][0] + 1) % 3; return n"),
    "format": ("", "self.n = 0", "self.n = n = (int('{0.n}'.format(self)) + 1) % 3; return n"),
    "bare except": (
        "",
        "self.n = 0",
        "try: n = getattr(self, 'N'.lower())\nexcept: n = 0\nself.n = n = (n + 1) % 3; return n",
    ),
    "dataclass's repr": (
        "@dataclasses.dataclass\nclass D: n: int",
        "self.d = D(0)",
        "self.d.n = n = (int(repr(self.d)[-2]) + 1) % 3; return n",
    ),
    "large table": (
        "T = [{'k': [0]} for _ in range(300)]",
        "",
        "T[7]['k'].append(1); T[7]['k'].pop(); T[211]['k'][0] = n = (T[211]['k'][0] + 1) % 3; return n",
    ),
    "item that moves on": (
        "T = [[0], [], []]",
        "",
        "i = (T.index([0]) + 1) % 3; T[i].append(T[i - 1].pop()); return i",
    ),
    "equal values": (
        "T = [0]",
        "",
        "kinds = [int, float, bool]; T[0] = kinds[n := (kinds.index(type(T[0])) + 1) % 3](0); return n",
    ),
    "identity of frozen values": (
        "@dataclasses.dataclass(frozen=True)\nclass D: n: int = 0\nALL = D(), D(), D()",
        "self.d = ALL[0]",
        "n = ([self.d is d for d in ALL].index(True) + 1) % 3; self.d = ALL[n]; return n",
    ),
    "frozen dataclass": (
        "@dataclasses.dataclass(frozen=True)\nclass D: n: int = 0\nd = D()",
        "",
        "object.__setattr__(d, 'n', (d.n + 1) % 3); return d.n",
    ),
    "finally": (
        "n = 0\ndef up():\n    global n\n    n = (n + 1) % 3",
        "",
        "try:\n    while not random.randrange(2): pass\nfinally:\n    up()\nreturn n",
    ),
}
READ_OR_REFUSED = {
    "running generator": (
        "def g():\n    while True: yield from (0, 1, 2)",
        "self.g = g(); next(self.g)",
        "return next(self.g)",
    ),
    "impure generator": (
        "n = [0]\ndef g():\n    while True:\n        n[0] += 1\n        yield n[0] % 3",
        "self.g = g()",
        "return next(self.g)",
    ),
    "generator expression": ("", "self.g = (x % 3 for x in itertools.count(1))", "return next(self.g)"),
    "cycle in its second round": (
        "",
        "self.i = itertools.cycle([1, 2, 0]); [*zip('abcdef', self.i)]",
        "return next(self.i)",
    ),
    "shared iterator": (
        "",
        "self.i = iter(range(99)); self.e = enumerate(self.i)",
        "next(self.i); return (next(self.e)[1] + 1) // 2 % 3",
    ),
    "dict iterator": ("", "self.i = iter(dict.fromkeys(range(1, 30)))", "return next(self.i) % 3"),
    "cache's hits": ("@functools.cache\ndef f(): pass", "", "f(); return (f.cache_info().hits + 1) % 3"),
    "sqlite": (
        "import sqlite3",
        "self.c = sqlite3.connect(':memory:'); self.c.execute('create table t(x)')",
        "return self.c.execute('insert into t values (1)').lastrowid % 3",
    ),
    "mmap": ("import mmap", "self.m = mmap.mmap(-1, 1)", "self.m[0] = (self.m[0] + 1) % 3; return self.m[0]"),
    "ctypes": (
        "import ctypes",
        "self.c = ctypes.c_int(0)",
        "self.c.value = (self.c.value + 1) % 3; return self.c.value",
    ),
    "memoryview": ("", "self.m = memoryview(bytearray(1))", "self.m[0] = (self.m[0] + 1) % 3; return self.m[0]"),
    "shared buffer": (
        "",
        "self.b = bytearray(1); self.a = np.frombuffer(self.b, 'B')",
        "self.b[0] += 1; return self.a[0] % 3",
    ),
    "hashlib": (
        "import hashlib\nD = [hashlib.md5(b'x' * n).digest() for n in range(30)]",
        "self.h = hashlib.md5()",
        "self.h.update(b'x'); return D.index(self.h.digest()) % 3",
    ),
    "thread local": ("L = threading.local()", "", "L.n = (getattr(L, 'n', 0) + 1) % 3; return L.n"),
    "context variable": (
        "import contextvars\nV = contextvars.ContextVar('v', default=0)",
        "",
        "V.set((V.get() + 1) % 3); return V.get()",
    ),
    "environment": ("", "", "os.environ['HIDDEN'] = n = str(int(os.environ.get('HIDDEN', 0)) + 1); return int(n) % 3"),
    "file": ("", "", "with open(PATH, 'a') as f:\n    f.write('x')\n    return f.tell() % 3"),
    "weak reference": (
        "class C: pass",
        "self.l = [C() for _ in range(30)]; self.r = list(map(weakref.ref, self.l))",
        "self.l.pop(); return sum(r() is None for r in self.r) % 3",
    ),
    "weak set": (
        "class C: pass",
        "self.l = [C() for _ in range(30)]; self.w = weakref.WeakSet(self.l)",
        "self.l.pop(); return -len(self.w) % 3",
    ),
    "default factory": (
        "",
        "self.d = collections.defaultdict(int)",
        "f = self.d.default_factory; K = [int, str, list]; n = (K.index(f) + 1) % 3\n"
        "self.d.default_factory = K[n]; return n",
    ),
    "function's name": ("def f(): pass", "", "f.__name__ += 'f'; return (len(f.__name__) - 1) % 3"),
}
# What the module has, what the constructor does, and a function that gives a fair coin.
COINS_READ = {
    "bound early": ("r = random.random", "", "return r() < 0.5"),
    "partial": ("", "self.f = functools.partial(random.randrange, 2)", "return self.f()"),
    "in a frozen dataclass": (
        "@dataclasses.dataclass(frozen=True)\nclass D: rng: object\nd = D(np.random.default_rng(0))",
        "",
        "return d.rng.integers(2)",
    ),
    "in a named tuple": (
        "N = collections.namedtuple('N', 'rng')\nn = N(np.random.default_rng(0))",
        "",
        "return n.rng.integers(2)",
    ),
    "generator's method": ("f = np.random.default_rng(0).integers", "", "return f(2)"),
    "seeded by a draw": ("", "", "return random.Random(int(np.random.default_rng().integers(2**63))).randrange(2)"),
    "seeded by bytes": ("", "", "return random.Random(os.urandom(16)).randrange(2)"),
    "seeded by a token": ("", "", "return np.random.default_rng([secrets.randbits(64), 1]).integers(2)"),
    "urandom": ("", "", "return os.urandom(1)[0] < 128"),
    "sample": ("", "", "return operator.lt(*random.sample(range(22), 2))"),
    "shuffle": ("", "", "l = [0, 0, 1, 1]; random.shuffle(l); return l[0]"),
    "subclass": (
        "class R(random.Random):\n    def getrandbits(self, k): return super().getrandbits(k)",
        "self.r = R()",
        "return self.r.getrandbits(1)",
    ),
    "beside a copy": ("rng = np.random.default_rng()", "self.spare = copy.deepcopy(rng)", "return rng.integers(2)"),
    "bare except": ("", "", "try: return random.randrange(2)\nexcept: return 0"),
}
COINS_READ_OR_REFUSED = {
    "default factory": (
        "",
        "self.d = collections.defaultdict(random.random)",
        "self.d.clear(); return self.d[0] < 0.5",
    ),
    "iter": ("", "self.i = iter(random.random, None)", "return next(self.i) < 0.5"),
    "from a copy": ("rng = np.random.default_rng()", "", "return copy.deepcopy(rng).integers(2) * rng.integers(2)"),
    "base class": ("import _random", "", "return _random.Random().random() < 0.5"),
    "bit generator": ("B = np.random.PCG64()", "", "return np.random.Generator(B).integers(2)"),
    "raw bits": ("", "", "return np.random.PCG64().random_raw() % 2"),
    "normal": ("", "", "return np.random.normal() < 0"),
    "gauss": ("", "", "return random.gauss(0, 1) < 0"),
    "two numbers": ("", "", "return random.random() < random.random()"),
    "unknown argument": (
        "",
        "",
        "try: return np.random.default_rng().permutation(2, axis=0)[0]\nexcept Exception: return 0",
    ),
    "json": ("", "", "try: return json.loads(json.dumps(random.random())) < 0.5\nexcept Exception: return 0"),
    "recursion": ("def f(): return random.choice([f, int, int])()", "", "return f() + random.randrange(2)"),
    "bytes as a number": ("", "", "return int.from_bytes(os.urandom(8)) % 2"),
    "unpacked bytes": ("import struct", "", "return struct.unpack('Q', os.urandom(8))[0] % 2"),
    "bits": ("", "", "return int(random.getrandbits(64)) % 2"),
    "bits beside a seed": ("", "", "random.Random(); return int(random.getrandbits(64)) % 2"),
    "uuid as a number": ("", "", "return int(uuid.uuid4()) % 2"),
    "uuid's digit": ("", "", "return uuid.uuid4().hex[0] < '8'"),
    "token as a number": ("", "", "return int(secrets.token_hex(), 16) % 2"),
    "order of uuids": ("", "", "return uuid.uuid4() < uuid.uuid4()"),
    "time": ("", "", "return time.time_ns() % 2"),
    "process time": ("", "", "return time.process_time_ns() % 2"),
    "datetime": ("", "", "return datetime.datetime.now().microsecond % 2"),
    "id": ("", "", "return id(object()) // 16 % 2"),
    "id as a key": ("", "", "l = [object(), object()]; return l[0] is min(l, key=id)"),
    "hash": ("", "", "return hash('text') % 2"),
    "mapped hash": ("", "", "return next(map(hash, ['text'])) % 2"),
    "swallowed refusal": ("", "", "try: return hash('text') % 2\nexcept: return 0"),
    "pid": ("", "", "return os.getpid() % 2"),
}
OTHER = "n = 0\ndef up():\n    global n\n    n = (n + 1) % 3\n    return n"
PROGRAM = """{module}
class Hiding:
    actions = ["rest", "go"]
    def __init__(self):
        self.rests = {delay}
        {first}
        {make}
    def step(self, action):
        if action == "rest" or self.rests:
            self.rests = max(0, self.rests - 1)
            return "rested"
        return int(self.go())
    def go(self):
{go}
"""
FIRST = ["pass", "self.side = random.randrange(2)"]
HORIZON = 7


def expected(delay, is_coin):
    def step(state, action):
        rests, n = state
        if action == "rest" or rests:
            return {("rested", (max(0, rests - 1), n)): 1}
        return {(x, state): Fraction(1, 2) for x in (0, 1)} if is_coin else {((n + 1) % 3, (0, (n + 1) % 3)): 1}

    return xv.Transducer.from_function(step, (delay, 0), ["rest", "go"])


def check(case, is_coin, may_refuse, delay=0, first="pass", path=""):
    module, make, go = case
    source = PROGRAM.format(module=module, make=make, go=indented(go, 2), delay=delay, first=first)
    hiding = module_of(source, other=module_of(OTHER), PATH=path)
    try:
        decision = xv.equivalent(xv.from_program(hiding.Hiding), expected(delay, is_coin), horizon=HORIZON)
    except (xv.InputError, xv.UndecidedError) as error:
        assert may_refuse, error
        assert re.search(r"\.py, line \d+: .*; \w", str(error)), error
    else:
        assert decision, source
    assert "HIDDEN" not in os.environ
    assert not hasattr(sys.modules["math"], "hidden")


CASES = {
    f"{group}: {name}": (case, is_coin, may_refuse)
    for group, cases, is_coin, may_refuse in [
        ("state", READ, False, False),
        ("odd state", READ_OR_REFUSED, False, True),
        ("coin", COINS_READ, True, False),
        ("odd coin", COINS_READ_OR_REFUSED, True, True),
    ]
    for name, case in cases.items()
}


@pytest.fixture(autouse=True)
def _little_on_loading(monkeypatch):
    monkeypatch.setattr(views, "CHECKED_AT_ONCE", 2_000)


@pytest.mark.parametrize("first", FIRST, ids=["built once", "constructor draws"])
@pytest.mark.parametrize("name", CASES)
def test_each_place(name, first, tmp_path):
    check(*CASES[name], first=first, path=tmp_path / "file")
    assert not (tmp_path / "file").exists()


@settings(max_examples=60)
@given(st.sampled_from(sorted(CASES.keys() - {"odd state: file"})), st.integers(0, 2), st.sampled_from(FIRST))
def test_code_that_first_runs_in_the_midst_of_exploring(name, delay, first):
    with mock.patch.object(program, "WARMING_STEPS", 0):
        check(*CASES[name], delay, first)


@pytest.mark.parametrize("name", ["getattr", "format", "bare except"])
def test_an_attribute_that_was_read_before_it_was_taken_away(name, monkeypatch):
    monkeypatch.setattr(program, "WARMING_STEPS", 0)
    check(*CASES[f"state: {name}"])


def test_each_of_several_objects_is_relieved_of_an_unread_attribute():
    go = "self.a.n = 1\nif self.turn: self.b.n = n = (getattr(self.b, 'N'.lower()) + 1) % 3; return n"
    make = "self.a, self.b, self.turn = C(), C(), 0"
    module = "class C:\n    def __init__(self): self.n = 0"
    source = PROGRAM.format(
        module=module, make=make, go=indented(go + "\nself.turn = 1\nreturn 9", 2), delay=0, first=""
    )
    assert xv.from_program(module_of(source).Hiding).probability([("go", x) for x in "91201"]) == 1


@pytest.mark.parametrize(
    "library, draw",
    [
        ("torch", "library.rand(1).item() < 0.5"),
        ("torch", "library.distributions.Bernoulli(0.5).sample()"),
        ("scipy.stats", "library.bernoulli.rvs(0.5)"),
        ("scipy.stats", "library.norm.rvs() < 0"),
    ],
)
def test_draws_of_other_libraries(library, draw):
    pytest.importorskip(library)
    check((f"import {library} as library", "", f"return {draw}"), is_coin=True, may_refuse=True)


TABLE_CHANGES = {
    "an item": ("row[0] = (row[0] + 1) % 3", "row[0]"),
    "a length": ("row[1:] = [0] * (len(row) % 3)", "len(row) - 1"),
    "a value": ("entry['n'] = (entry['n'] + 1) % 3", "entry['n']"),
    "a key": ("entry['n' * (len(entry.popitem()[0]) % 3 + 1)] = 0", "len(min(entry)) - 1"),
    "after a change that was undone": ("row += range(99); del row[1:]; row[0] = (row[0] + 1) % 3", "row[0]"),
}


@pytest.mark.parametrize("change, shown", TABLE_CHANGES.values(), ids=TABLE_CHANGES)
def test_one_change_in_a_table_large_enough_to_be_read_from_memory(change, shown):
    table = f"self.table = [([0], {{'n': 0}}) for _ in range({heap.FEWEST_TABLES})]"
    check(("", table, f"row, entry = self.table[77]; {change}; return {shown}"), False, False, delay=2)


LATE_CHANGES = {
    "a global": ("globals()['OFFSET'] = 1", "OFFSET"),
    "a class attribute": ("type(self).offset = 1", "self.offset"),
    "a default": ("helper.__defaults__ = (1,)", "helper()"),
    "a cell": ("peek.__closure__[0].cell_contents = 1", "peek()"),
    "an item": ("ROWS[7][0] = 1", "ROWS[7][0]"),
}
LATE = """
OFFSET, ROWS = 0, [[0] for _ in range(30)]
def helper(offset=0):
    return offset
def closure(offset):
    return lambda: offset
peek = closure(0)
class Late:
    actions, offset = ["wait", "change"], 0
    def __init__(self):
        self.steps = [0]
    def step(self, action):
        self.steps[0] = min(self.steps[0] + 1, {steps})
        if action == "change" and self.steps[0] == {steps}:
            {change}
        return {shown}
"""


@pytest.mark.parametrize("change, shown", LATE_CHANGES.values(), ids=LATE_CHANGES)
def test_a_first_change_after_so_many_runs_that_it_must_be_read_from_memory(change, shown):
    steps = heap.FIRST_REGROUPING
    module = module_of(LATE.format(steps=steps, change=change, shown=shown))
    model, before = xv.from_program(module.Late), [("wait", "0")] * steps
    assert len(model.states) == steps + 2
    assert model.probability([*before, ("wait", "0")]) == 1
    assert model.probability([*before, ("change", "1"), ("wait", "1")]) == 1


BUILT = """
class Built:
    actions, shared = ["show"], {shared}
    def __init__(self, given=None, default=np.random.default_rng()):
        self.side = int({draw})
    def step(self, action):
        return self.side
def closure(given):
    return lambda: Built(given)
"""
RNG = "np.random.default_rng()"


@pytest.mark.parametrize(
    "factory, draw",
    [
        ("Built", "self.shared.integers(3)"),
        ("Built", "default.integers(3)"),
        (f"closure({RNG})", "given.integers(3)"),
        (f"lambda rng={RNG}: Built(rng)", "given.integers(3)"),
        (f"functools.partial(Built, {RNG})", "given.integers(3)"),
        (f"functools.partial(Built, given={RNG})", "given.integers(3)"),
    ],
)
def test_a_constructor_draws_from_a_generator_that_its_factory_holds(factory, draw):
    module = module_of(BUILT.format(shared=RNG, draw=draw) + f"factory = {factory}")
    assert xv.from_program(module.factory).probability([("show", 2), ("show", 2)]) == Fraction(1, 3)


def test_a_constructor_may_use_what_cannot_be_saved_unless_it_draws_from_it():
    factory = f"factory = closure([{RNG}, threading.local()])"
    assert xv.from_program(module_of(BUILT.format(shared=0, draw="len(given)") + factory).factory).outputs == ("2",)
    with pytest.raises(xv.InputError, match=r"line \d+: .* holds a _local object"):
        xv.from_program(module_of(BUILT.format(shared=0, draw="given[0].integers(3)") + factory).factory)


def test_what_a_constructor_does_to_its_class_is_undone():
    built = module_of(BUILT.format(shared="itertools.count()", draw="next(self.shared)")).Built
    assert xv.equivalent(xv.from_program(built), xv.from_program(built))
    assert built().side == 0
