"""The sums in integers agree with the kernel's sums of fractions."""

import json
import random
from fractions import Fraction
from pathlib import Path
from unittest import mock

import pytest

import exactvat as xv
from benchmarks import rewrites
from tests.certificate.support import assert_rejected, checker, claiming, machine, random_machine


@pytest.fixture(autouse=True)
def effort():
    checker.EFFORT.left = checker.LIMIT


@pytest.mark.parametrize("seed", range(40))
def test_a_word_has_the_kernels_value(seed):
    document = random_machine(rng := random.Random(seed), signed=seed % 2)
    ours, plain = (kind(document, {}, 0) for kind in (checker.RationalModel, checker.Model))
    for length in (0, 1, 3, 8, 600):
        outputs = [*document["outputs"], *[None] * (1 + length // 3)]
        word = plain.word([[rng.choice(document["actions"]), rng.choice(outputs)] for _ in range(length)])
        assert ours.value(iter(word)) == plain.value(word)


@pytest.mark.parametrize("seed", range(30))
def test_just_the_true_mixtures_are_shown(seed):
    rng, (left, right) = random.Random(seed), rewrites.cut(5, seed)
    proof = xv.equivalent(xv.from_document(left), xv.from_document(right)).certificate["proof"]
    pair = [checker.Model(left, {}, 0), checker.Model(right, {}, len(left["states"]))]
    system, mixtures = checker.difference(*pair), checker.read_mixtures(proof, pair)
    assert not list(checker.not_yet_shown(system, mixtures))
    row = pair[rng.randrange(2)].rows
    row = row[rng.choice(list(row))]
    row[rng.choice(list(row))] += Fraction(1, 10**40)
    left_over = [state for state, _ in checker.not_yet_shown(system, mixtures)]
    faults = []
    with mock.patch.dict(checker.LAYERS):
        del checker.LAYERS["integers"]
        checker.vanishes(system, mixtures, lambda numbers, problem: any(numbers) and faults.append(problem))
    assert faults[:1] == [f"state {state} does not behave as its mixture" for state in left_over[:1]]


def test_denominators_with_nothing_in_common_are_left_to_the_kernel():
    size = 4000  # the least common multiple of 1 to 4000 has 5,700 bits
    rows = [f"s a {k} s 1/{k * (k + 1)}" for k in range(1, size)]
    document = machine(", ".join([*rows, f"s a 0 s 1/{size}"]))
    pair = [checker.Model(document, {}, first) for first in (0, 1)]
    assert list(checker.not_yet_shown(checker.difference(*pair), {1: {0: 1}})) == [(1, {0: 1})]
    assert checker.verify(claiming("equivalent", document, document, mixtures=[[1, [[0, "1"]]]]), limit=10**8)


def outcome(kind, document):
    try:
        return {state: dict(row.items()) for state, row in kind(document, {}, 0).rows.items()}
    except (checker.InvalidError, KeyError, TypeError):
        return None


WEIGHTS = ["2/4", "01/02", "1/3", "-1/2", "-0", "0", "1/0", "1/", "/2", "1/-2", "+1/2", " 1/2", "1/2\n", "1/2,1", "0,0"]
WEIGHTS += ["1/2/1", "1_0/20", "\u0661/2", "0.5", "", 0.5, None, ["1/2"], f"1{'0' * 5000}/2{'0' * 5000}"]
CHANGES = [(4, text) for text in WEIGHTS]
CHANGES += [(i, x) for i in range(4) for x in ("s", "t", "a", "b", "1", "?", 0, None, [], ["0", "0/3"], ["0", 0], {})]


@pytest.mark.parametrize("final", [{}, {"format": checker.GENERALISED, "final": {"s": "1"}}])
def test_rows_are_read_as_the_kernel_reads_them(final):
    document = machine("s a 0 s 1/2, s a 1 t 1/2, s b 0 s 1, t a 0 t 1/2, t a 0 t 1/2, t b 1 s 1, t b 0 s 0") | final
    assert type(checker.RationalModel(document, {}, 0).rows[1]) is checker.ScaledRow
    rows = document["transitions"]
    variants = [[], rows[:3], rows[::-1], rows * 2, [rows[0], *rows[3:], *rows[1:3]], [row[:4] for row in rows]]
    for i, row in enumerate(rows):
        changed = [[*row[:at], x, *row[at + 1 :]] for at, x in CHANGES] + [row[:4], [*row, "1"], tuple(row), "sa0s1"]
        variants += [[*rows[:i], new, *rows[i + 1 :]] for new in changed] + [rows[:i] + rows[i + 1 :]]
    variants.append([[*rows[0][:4], "3/2"], [*rows[1][:4], "-1/2"], *rows[2:]])
    for variant in variants:
        edited = document | {"transitions": variant}
        assert outcome(checker.RationalModel, edited) == outcome(checker.Model, edited)


def test_a_wrong_final_weight_is_not_shown():
    left, right = (machine("s a 0 s 1") | {"format": checker.GENERALISED, "final": {"s": x}} for x in ("1", "1/2"))
    assert_rejected(claiming("equivalent", left, right, mixtures=[[1, [[0, "1"]]]]), "does not sum to the state's own")


def test_reading_in_pieces_gives_what_reading_whole_does():
    def decoded(data, loads):
        try:
            with mock.patch.dict(checker.LAYERS, json=loads), mock.patch.object(checker, "PIECE_BYTES", 40):
                return repr(checker.decode(data))
        except checker.UnreadableError:
            return None

    model = xv.Transducer([("one", "go", ("x", k), "one", "1/6") for k in range(6)], "one")
    xv.equivalent(model, model).certificate.save(path := Path("proof.json"))
    data, rng = path.read_bytes(), random.Random(0)
    with mock.patch.object(checker, "PIECE_BYTES", 40):
        first, *_, last = (whole := checker.spliced(data, json.loads))["models"][0]["transitions"]
    assert first[0] is last[3] and whole == json.loads(data)
    scraps = [
        b"NaN",
        b'"n": NaN,',
        b'"',
        b"\\",
        b",",
        b"[",
        b"]",
        b"],\n",
        b"-",
        b"\xff",
        b"",
        b"",
        b'{"k": 1, "k": 1},',
    ]
    scraps += [checker.LIST_OPENING, checker.LIST_CLOSING, b'["a", "a", "a", "a", NaN],\n']
    texts = [data, data.decode().encode("utf-16"), data.decode().encode("utf-8-sig")]
    texts += [data.replace(b'"claim"', b'"n": NaN, "claim"'), data.replace(b"]\n   ]", b"],\n   ]")]
    padded = b"{%b" + checker.LIST_OPENING + b"%b" + checker.LIST_CLOSING + b"}"
    texts += [padded % (b" " * 40, rows) for rows in (b'"abcde"', b"[], []")]
    for at in range(data.index(b'"models"'), len(data)):
        texts += [data[:at] + scrap + data[at + rng.randrange(2) :] for scrap in rng.sample(scraps, 2)]
    for text in texts:
        assert decoded(text, checker.loads_in_pieces) == decoded(text, json.loads)
