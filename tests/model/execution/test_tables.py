"""A random table, written as a program in any style, comes back exactly."""

import contextlib
import itertools
from fractions import Fraction
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

import exactvat as xv
from exactvat.sources.programs import views
from tests.model.execution.support import indented, module_of

# Each gives an index of the whole numbers `w`, in proportion to them.
# `p` has their shares, and `bag` has each index that often.
DRAWING = [
    "u, c = random.random(), 0\nfor i, x in enumerate(p):\n    c += x\n    if u < c: return i\nreturn i",
    "u = random.random()\nfor i, x in enumerate(p):\n    u -= x\n    if u <= 0: return i\nreturn i",
    "u = random.uniform(0, sum(w))\nreturn sum(u >= c for c in itertools.accumulate(w))",
    "return random.choices(range(len(w)), w)[0]",
    "return random.choices(range(len(w)), p)[0]",
    "return random.choices(range(len(w)), cum_weights=list(itertools.accumulate(w)))[0]",
    "return random.choices(bag)[0]",
    "return random.choice(bag)",
    "return random.choice(np.array(bag))",
    "return random.sample(range(len(w)), 1, counts=w)[0]",
    "return bag[random.randrange(len(bag))]",
    "return bag[random.randint(1, len(bag)) - 1]",
    "return bag[int(random.random() * len(bag))]",
    "return bag[math.floor(len(bag) * OWN.random())]",
    "return bisect.bisect(list(itertools.accumulate(p))[:-1], random.random())",
    "return bag[secrets.randbelow(len(bag))]",
    "return secrets.choice(bag)",
    "return random.SystemRandom().choice(bag)",
    "return choice(bag)",
    "return bag[by_default(len(bag))]",
    "return np.random.choice(len(w), p=p)",
    "return bag[np.random.randint(len(bag))]",
    "return bag[int(rand() * len(bag))]",
    "return np.random.multinomial(1, p).argmax()",
    "return NUMPY.choice(len(w), p=np.array(w) / sum(w))",
    "return NUMPY.choice(bag)",
    "return bag[np.random.default_rng().integers(0, len(bag))]",
    "return np.argmax(np.cumsum(p) > NUMPY.random())",
    "return np.searchsorted(np.cumsum(p), np.random.random())",
    "return (np.random.rand() >= np.cumsum(p)).sum()",
    "for i in range(len(w)):\n    if NUMPY.binomial(1, w[i] / sum(w[i:])): return i",
    "while True:\n    if (k := random.getrandbits(4)) < len(bag): return bag[k]",
    "k = 99\nwhile k >= len(bag):\n    k = random.randrange(len(bag) + 1)\nreturn bag[k]",
    "while True:\n    i = random.randrange(len(w))\n    if random.random() * 3 < w[i]: return i",
    "for _ in range(50):\n    x = random.choice([None, *bag])\n    if x is not None: return x\nreturn choice(bag)",
    "n = 0\nwhile n < 50:\n    n += 1\n    if (x := choice([-1, *bag])) >= 0: return x\nreturn choice(bag)",
    "while True:\n    for _ in range(2):\n        if (x := choice([-1, *bag])) >= 0: return x",
    "u, self.early = self.early, random.random()\nreturn bag[int(u * len(bag))]",
]
# What the module has, what makes the state, how it is read, and how it is set to `s`.
KEEPING = [
    ("", "self.s = 0", "self.s", "self.s = s"),
    ("", "", "getattr(self, 's' + '1'[:len(TABLE)], 0)", "setattr(self, 's' + '1'[:len(TABLE)], s)"),
    ("class B:\n    __slots__ = ('s',)", "self.b = B()", "self.b.s", "self.b.s = s"),
    ("", "self.d = {}", "self.d['s']", "self.d['s'] = s"),
    ("", "self.d = {}", "next(iter(self.d))", "self.d.clear(); self.d[s] = None"),
    ("", "self.l = []", "len(self.l)", "self.l[:] = [None] * s"),
    ("", "self.l = set()", "max(self.l)", "self.l.clear(); self.l.add(s)"),
    ("", "self.q = collections.deque(maxlen=2)", "self.q[-1]", "self.q.append(s)"),
    ("", "self.c = collections.Counter()", "self.c['s']", "self.c.clear(); self.c.update(['s'] * s)"),
    ("", "self.c = collections.defaultdict(list)", "len(self.c[0])", "self.c[0][:] = range(s)"),
    ("", "self.h = []", "self.h[0][0]", "self.h.clear(); heapq.heappush(self.h, (s, ['job']))"),
    ("", "self.a = np.zeros(2, int)", "self.a[1]", "self.a[1] = s"),
    ("", "self.a = np.zeros((2, 2), int); self.v = self.a[:, 1]", "self.a[1, 1]", "self.v[1] = s"),
    ("", "", "self.v[0]", "self.a = np.zeros(2, int); self.v = self.a[1:]; self.a[1] = s"),
    ("", "self.b = bytearray(1)", "self.b[0]", "self.b[0] = s"),
    ("@dataclasses.dataclass\nclass D:\n    s: int", "", "self.d.s", "self.d = D(s)"),
    ("@dataclasses.dataclass(frozen=True)\nclass D:\n    s: int", "self.d = D(0)", "self.d.s", "self.d = D(s)"),
    ("N = collections.namedtuple('N', 's l')", "", "self.n.l[0]", "self.n = N(0, [s])"),
    ("E = enum.Enum('E', 'a b c')", "", "self.e.value - 1", "self.e = E(s + 1)"),
    ("", "", "self.n.inner.s", "self.n = types.SimpleNamespace(inner=types.SimpleNamespace(s=s))"),
    ("", "self.a = self.b = [0]", "self.a[0]", "self.b[0] = s"),
    ("", "", "self.a[0][0]", "self.b = [0]; self.a = (self.b,); self.b[0] = s"),
    ("", "", "self.get()", "self.get = lambda: s"),
    ("", "", "json.loads(self.text)['s']", "self.text = json.dumps({'s': s})"),
    ("", "self.d = {'l': [0]}", "self.d['l'][0]", "self.d = copy.deepcopy(self.d); self.d['l'][0] = s"),
    ("", "self.lock = threading.Lock()", "self.s", "with self.lock: self.s = s"),
    ("S = 0", "", "S", "global S; S = s"),
    ("", "", "S", "global S; S = s"),
    ("G = {}", "", "G[0]", "G[0] = s"),
    ("", "", "Table.s", "type(self).s = s"),
    (
        "KINDS = [type('K', (), {'s': s}) for s in range(3)]",
        "self.k = KINDS[0]()",
        "self.k.s",
        "self.k.__class__ = KINDS[s]",
    ),
    (
        "def cell():\n    n = 0\n    def put(s):\n        nonlocal n\n        n = s\n    return lambda: n, put",
        "self.get, self.put = cell()",
        "self.get()",
        "self.put(s)",
    ),
]
BEGINNINGS = ["self.keep(0)", "self.keep(self.draw(START))"]
PROGRAM = """
from random import choice
from numpy.random import rand
OWN, NUMPY = random.Random(), np.random.default_rng()
def by_default(n, draw=random.randrange):
    return draw(n)
{module}
class Table:
    actions = ["a", "b"]
    def __init__(self, table):
        self.table = table
        {make}
        {constructor}
    def reset(self):
        {reset}
    def draw(self, w):
        p, bag = [x / sum(w) for x in w], [i for i, x in enumerate(w) for _ in range(x)]
{draw}
    def keep(self, s):
        {write}
    def step(self, action):
        row = self.table[int({read}), action]
        output, s, _ = row[self.draw([w for _, _, w in row])]
        self.keep(s)
        self.last = output
        logging.getLogger("table").warning("%s", output)
        return output
"""
START = [1, 2]
branches = st.tuples(st.sampled_from("xyz"), st.integers(0, 2), st.integers(1, 3))
tables = st.fixed_dictionaries(
    {key: st.lists(branches, min_size=1, max_size=3) for key in itertools.product(range(3), "ab")}
)


def written(drawing, keeping, beginning, in_reset):
    module, make, read, write = keeping
    early = "self.early = random.random(); " * ("early" in drawing)
    begin = early + beginning.replace("self.draw(START)", "int(self.draw(START))")
    constructor, reset = ("pass", begin) if in_reset else (begin, "pass")
    parts = {"module": module, "make": make, "read": read, "write": write, "constructor": constructor, "reset": reset}
    return PROGRAM.format(draw=indented(drawing, 2), **parts)


def as_model(table, beginning):
    law = {}
    for (state, action), row in table.items():
        for output, target, w in row:
            key = state, action, output, target
            law[key] = law.get(key, 0) + Fraction(w, sum(x for _, _, x in row))
    start = {s: Fraction(w, sum(START)) for s, w in enumerate(START)} if "START" in beginning else {0: 1}
    return xv.Transducer([(*key, p) for key, p in law.items()], start)


def check(pair, drawing, keeping, beginning, in_reset, limit):
    source = written(drawing, keeping, beginning, in_reset)
    module = module_of(source, START=START, TABLE=pair)
    programs = [xv.from_program(lambda table=table: module.Table(table)) for table in pair]
    models = [as_model(table, beginning) for table in pair]
    for units in range(limit, 4 * limit, limit) if limit else ():
        for program, model in zip(programs, models, strict=True):
            with contextlib.suppress(xv.UndecidedError):
                assert xv.equivalent(program, model, limit=units), source
    for program, model in zip(programs, models, strict=True):
        assert xv.equivalent(program, model), source


@settings(max_examples=60)
@given(
    st.lists(tables, min_size=1, max_size=2),
    *map(st.sampled_from, (DRAWING, KEEPING, BEGINNINGS, [False, True], [0, 500, 3000])),
)
def test_a_table_comes_back(pair, drawing, keeping, beginning, in_reset, limit):
    with checked_on_loading(0 if limit else None):
        check(pair, drawing, keeping, beginning, in_reset, limit)


def test_every_style_once():
    rows = [
        [("x", 1, 1), ("y", 2, 2), ("z", 0, 3)],
        [("y", 0, 3), ("x", 2, 1)],
        [("z", 1, 1), ("x", 0, 1), ("x", 2, 1)],
    ]
    table = {(s, action): rows[(s + i) % 3] for s in range(3) for i, action in enumerate("ab")}
    for i, (drawing, keeping) in enumerate(zip(DRAWING, itertools.cycle(KEEPING))):
        check([table], drawing, keeping, BEGINNINGS[i % 2], i % 3 == 0, 0)


@contextlib.contextmanager
def checked_on_loading(units):
    """Loading explores a little, which would leave nothing of a small table to be interrupted."""
    with mock.patch.object(views, "CHECKED_AT_ONCE", views.CHECKED_AT_ONCE if units is None else units):
        yield
