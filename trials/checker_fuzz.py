"""Fuzz the checker with damaged certificates and bundles. It needs the extra `trials`.

    python -m trials.checker_fuzz -max_total_time=300 [LIBFUZZER OPTION...]

An input picks a certificate or bundle of `tests/certificate`, true or forged, and a few edits to its JSON.
Only `UnreadableError`, `InvalidError` or `LimitError` may come out, and the search must agree with what is accepted.
"""

from __future__ import annotations

import contextlib
import copy
import hashlib
import importlib
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import atheris

with atheris.instrument_imports(include=["exactvat.certificate.checker"]):
    from exactvat.certificate import checker

import exactvat as xv
from tests.certificate import test_bundles, test_solver
from tests.certificate.test_damage import CONSTRUCTIONS, QUESTIONS, is_true
from tests.certificate.test_stand_alone import STORED
from trials.mutation import TESTS

LIMIT = 20_000_000
"""Low, so that libFuzzer's own limits on time and memory catch work that is not paid for."""

NUMBERS = [0, 1, 2, 3, 4, -1, 101, 4095, 100_000, 2**61 - 1, 2**255 - 19, 10**30, 10**4000]
WEIGHTS = ["0", "1", "-1", "1/2", "1/3", "2/3", "1/0", "p", "1 - p", "p**9999", "(1)/(p)", "(p)/(0)", "1/" + "7" * 5000]
METHODS = "none recurrence grid equivalent square clocked-square ratios timed-ratios rank fooling-set factorisation"
TEXTS = [*WEIGHTS, *METHODS.split(), "", "left", "0|1e999", "p > 0", "\ud800", "\n", "all", *checker.CLAIMS]
JUNK = [None, True, 0.5, float("inf"), float("nan"), [], {}, [[]], *NUMBERS[:3], *WEIGHTS[:3]]


def certificates() -> Iterator[Any]:
    yield from (json.loads(path.read_bytes()) for path in STORED)
    yield from (test_solver.DOUBTFUL | test_solver.TRUE_ON_A_SOLVERS_WORD).values()
    for tables in (vars(importlib.import_module(name)) for name in TESTS if name.startswith("tests.certificate")):
        yield from (tables.get("FALSE", {}) | tables.get("SAID", {}) | tables.get("ACCEPTED", {})).values()
        yield from (certificate for certificate, _ in tables.get("REFUSED", {}).values())


SEEDS = list(map(json.dumps, certificates()))
BUNDLES = [
    *test_bundles.TAMPERED.values(),
    *(files for files, _ in test_bundles.UNFAITHFUL.values()),
    *(files for _, files in (test_bundles.INTACT | test_bundles.CODES).values()),
]


def slots(value: Any) -> Iterator[tuple[Any, Any]]:
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


def edit(document: Any, source: Any) -> None:
    """Mostly a value of the same type, because any other is refused before the proof is read."""
    pick = source.PickValueInList
    part = pick([document, *(document.get(key) for key in ("proof", "proof", "models"))])
    if not (found := list(slots(part))):
        return
    (parent, key), kind = pick(found), source.ConsumeIntInRange(0, 9)
    old, junk = parent[key], copy.deepcopy(JUNK)  # a later edit may change what is taken from it
    if kind < 2:
        parent[key] = pick(NUMBERS if type(old) is int else TEXTS if isinstance(old, str) else junk)
    elif kind < 5:
        alike = [holder[name] for holder, name in found if type(holder[name]) is type(old)]
        parent[key] = copy.deepcopy(pick(alike))
    elif kind == 5:
        del parent[key]
    elif kind == 6:
        parent[key] = old * pick([2, 3, 50]) if isinstance(old, list | str) and len(repr(old)) < 2000 else pick(junk)
    elif kind == 7:
        parent[key] = source.ConsumeUnicode(8) if isinstance(old, str) else [old]
    elif kind == 8:
        document["models"] = json.loads(pick(SEEDS))["models"]
    else:
        other, name = json.loads(pick(SEEDS)), pick(["claim", "proof", "point"])
        document[name] = other[name]


def damaged(text: str, source: Any) -> bytes:
    document = json.loads(text)
    for _ in range(source.ConsumeIntInRange(1, 4)):
        edit(document, source)
    return json.dumps(document).encode()


def spliced(data: bytes, source: Any) -> bytes:
    at = source.ConsumeIntInRange(0, len(data))
    return data[:at] + source.ConsumeBytes(source.ConsumeIntInRange(0, 6)) + data[at + source.ConsumeIntInRange(0, 6) :]


def compare_with_the_search(certificate: Any) -> None:
    claim = certificate["claim"].removeprefix("not-")
    known = claim in (*QUESTIONS, *CONSTRUCTIONS, "equivalent", "equivalent-through")
    if not known or certificate["point"] or certificate["proof"].get("horizon", 0) > 100:
        return
    if "equivalent" in claim and "horizon" in certificate["proof"]:  # `is_true` asks about all words
        return
    if any("reset" in model for model in certificate["models"]):  # the search would leave out the first step
        return
    with contextlib.suppress(xv.InputError, xv.UndecidedError):
        if not is_true(certificate):
            raise AssertionError(f"a false claim was accepted: {json.dumps(certificate)}")


def try_certificate(data: bytes) -> None:
    verified = checker.verify(certificate := checker.decode(data), limit=LIMIT)
    (checker.describe(certificate, verified) + checker.query(verified, LIMIT)).encode("ascii")
    if not verified.doubts:
        compare_with_the_search(certificate)


def try_bundle(source: Any) -> None:
    texts = source.PickValueInList(BUNDLES)
    files, name = {key: text.encode() for key, text in texts.items()}, source.PickValueInList(sorted(texts))
    files[name] = damaged(texts[name], source) if name.endswith(".json") else spliced(files[name], source)
    if name != "manifest.json":
        hashes = {key: hashlib.sha256(data).hexdigest() for key, data in files.items() if key != "manifest.json"}
        files["manifest.json"] = json.dumps(json.loads(texts["manifest.json"]) | {"files": hashes}).encode()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "certificates").mkdir()
        for key, data in files.items():
            Path(folder, key).write_bytes(data)
        checker.verify_bundle(Path(folder), limit=LIMIT).report.encode("ascii")


def run(data: bytes) -> None:
    source = atheris.FuzzedDataProvider(data)
    with contextlib.suppress(checker.UnreadableError, checker.InvalidError, checker.LimitError):
        if (kind := source.ConsumeIntInRange(0, 9)) == 9:
            try_bundle(source)
        else:
            seed = source.PickValueInList(SEEDS)
            try_certificate(spliced(seed.encode(), source) if kind == 8 else damaged(seed, source))


if __name__ == "__main__":
    options = ["-max_len=64", "-len_control=0", "-timeout=20", "-rss_limit_mb=1500", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], *options, *sys.argv[1:]], run)
    atheris.Fuzz()
