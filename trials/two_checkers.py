"""Run the Python checker and the one in Lean on honest, forged and mutated certificates. They must agree.

    python -m trials.two_checkers VATCHECK [--rounds N] [--seed N]

`make verified` builds VATCHECK and runs this. It exits with 1 on a disagreement, whose certificate it saves beside
VATCHECK, or if some claim or method was never both accepted and rejected.
"""

from __future__ import annotations

import argparse
import contextlib
import copy
import functools
import importlib
import json
import operator
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import exactvat as xv
from benchmarks import families
from exactvat.certificate import checker
from tests.certificate import support, test_strictness
from tests.conftest import ROOT

VALID, INVALID, UNREADABLE, UNKNOWN = range(4)
LIMIT = 30_000_000
"""The Lean checker has no limit on effort, so it is spared what takes Python more than this."""

YES = ["equivalent", "equivalent-through", "bisimilar", "distance-at-most"]
CLAIMS = ["distance", *YES, *(f"not-{claim}" for claim in YES)]
METHODS = ["none", "equivalent", "equivalent-through", "recurrence", "grid", "overlap"]
FORMATS = ["exactvat.transducer/1", "exactvat.generalised/1"]
NUMBERS = ["0", "-0", "1", "01", "+1", " 1", "1.0", "1e0", "2/2", "1/2", "1/02", "-1/2", "1/-2", "1/0", "1/", "/2", "١"]
KEYS = "x horizon timed cases bound reset final name discount parameters assume mixtures policy_bits rate places file"
BYTES = [*(bytes([byte]) for byte in b'"\\,:[]{}0-.e \n\x00\x7f\xff'), b"\\u0030", b"\\ud83d\\ude00", "é".encode(), b""]


def by_python(data: bytes) -> int | None:
    """The exit code, or None at the limit."""
    try:
        return UNKNOWN if checker.verify(checker.decode(data), limit=LIMIT).doubts else VALID
    except checker.InvalidError:
        return INVALID
    except checker.UnreadableError:
        return UNREADABLE
    except checker.LimitError:
        return None


def is_covered(certificate: Any) -> bool:
    """Whether the Lean checker must decide it. It must not accept any other."""
    with contextlib.suppress(AttributeError, LookupError, TypeError):
        models, sources = certificate["models"], certificate["sources"]
        return (
            certificate["claim"] in CLAIMS
            and certificate["point"] == {}
            and all(m["format"] in FORMATS and m.get("parameters", []) == m.get("assume", []) == [] for m in models)
            and not any(key in source for source in sources for key in ("parts", "unexplored", "weights"))
        )
    return False


def outcome(data: bytes, python: int, lean: subprocess.CompletedProcess[bytes]) -> str:
    covered = python != UNREADABLE and is_covered(json.loads(data))
    if lean.returncode == python == VALID and covered:
        return "both accept"
    is_refusal = (lean.stdout + lean.stderr).startswith((b"INVALID: ", b"error: "))  # and not a crash
    if lean.returncode == python and python in (INVALID, UNREADABLE) and is_refusal:
        return "both reject"
    if lean.returncode == UNKNOWN and (not covered or re.search(b"surrogate|digits", lean.stdout)):
        return "unsupported"
    return "DISAGREE"


def tabled() -> Iterator[Any]:
    """What the Python checker's own tests store, accept and forge."""
    for pattern in "proofs/certificates/*", "tests/released/*/certificates/*", "tests/certificate/misleading/*.json":
        yield from (json.loads(path.read_bytes()) for path in sorted(ROOT.glob(pattern)))
    for layer in "kernel", "horizons", "distance", "overlaps", "parameters", "systems", "strictness":
        tables = vars(importlib.import_module(f"tests.certificate.test_{layer}"))
        for name in "FALSE", "SAID", "ACCEPTED", "REFUSED":
            yield from (entry[0] if isinstance(entry, tuple) else entry for entry in tables.get(name, {}).values())


def pairs(rng: random.Random) -> Iterator[list[Any]]:
    world, seed = families.random_world(rng.randint(2, 5), 2, 2, 2, rng.random()), rng.random()
    yield [world, families.split(world, seed)]
    yield [world, families.blend(world, 2, seed)]
    yield [world, families.nudge(world, seed, Fraction(1, 3))]
    yield [families.corridor(size := rng.randint(2, 6)), families.corridor(size, "1/3")]
    yield [support.random_machine(rng), support.random_machine(rng)]


def honest(rng: random.Random) -> Iterator[Any]:
    for pair in pairs(rng):
        left, right = map(xv.from_document, pair)
        horizon = rng.randint(1, 4)
        yield support.plain(xv.equivalent(left, right))
        yield support.plain(xv.equivalent(left, right, horizon=horizon))
        yield support.plain(xv.bisimilar(left, right))
        yield (distance := support.plain(xv.distance(left, right, horizon)))
        lower, upper = (Fraction(distance["proof"]["distance"][end]) for end in ("lower", "upper"))
        yield support.altered(distance, "distance-at-most", bound=str(upper))
        yield support.altered(distance, "not-distance-at-most", bound=str(lower - Fraction(1, 10**30)))
    signed = xv.from_document(support.random_machine(rng, signed=True))
    yield support.plain(xv.equivalent(signed, signed))
    yield support.plain(xv.equivalent(signed, xv.from_document(support.random_machine(rng, signed=True))))


def drawn(rng: random.Random) -> Iterator[Any]:
    """Proofs that no search made. The rules are sound for any, so some of these are valid."""
    for pair in pairs(rng):
        n, m = (len(model["states"]) for model in pair)
        sides, actions, outputs = (range(n), range(n, n + m)), pair[0]["actions"], pair[0]["outputs"]
        ends = [sorted(rng.sample(range(n + m + 1), 2)) for _ in range(rng.randint(0, 1))]
        order = rng.sample(range(n + m), n + m)
        yield support.split("not-bisimilar", *pair, order=order, splitters=[[0, n + m], *ends])

        def place(sides: Any = sides) -> list[Any]:
            return [[[s, str(rng.randint(1, 4))] for s in rng.sample(side, min(2, len(side)))] for side in sides]

        def piece(most: int, actions: Any = actions, outputs: Any = outputs) -> list[Any]:
            return [
                rng.choice(actions),
                rng.choice(outputs),
                rng.randrange(2),
                *(str(rng.randint(0, most)) for _ in "pq"),
            ]

        policy = [[rng.choice(actions), [[y, rng.choice(["left", "right", 0, 1])] for y in outputs]] for _ in range(2)]
        lower = {"policy": policy, "lower": "-1"} | rng.choice([{}, {"policy_bits": rng.randint(0, 9)}])
        distance = functools.partial(support.distance, *pair, rng.randint(0, 4), upper="9", **lower)
        starts = [
            [[side[model["states"].index(name)], p] for name, p in model["initial"].items()]
            for side, model in zip(sides, pair, strict=True)
        ]
        places = [[*vectors, [piece(9) for _ in range(3)]] for vectors in (starts, place())]
        yield distance(method="grid", bits=4, grid=["0", str(rng.randint(1, 15)), "16"], places=places)
        yield distance(method="recurrence")
        matching = [[s, t] for s, t in zip(*sides, strict=False)]
        overlap = {"kind": rng.choice(["coupling", "bhattacharyya"]), "unit": "1000", "matching": matching}
        yield distance(method="overlap", overlap=overlap)
        yield distance(method="overlap", overlap=overlap | {"places": [place()], "pieces": [[0, *piece(40)]]})
        decay = {"potential": [str(rng.randint(900, 1000)) for _ in matching], "rate": str(rng.randint(0, 500))}
        yield distance(method="overlap", overlap=overlap | decay)


def encoded(certificate: Any) -> bytes:
    return json.dumps(certificate).encode()


def at_the_edge(certificate: Any) -> Iterator[Any]:
    """With each end just inside and just outside what Python accepts, so that both checkers find the same number."""
    for end, outside in ("lower", Fraction(9)), ("upper", Fraction(-1)):
        proof = certificate["proof"]["distance"]
        inside, found = Fraction(proof[end]), {}
        for _ in range(20):
            moved = support.altered(certificate, distance=proof | {end: str(middle := (inside + outside) / 2)})
            found[is_valid := by_python(encoded(moved)) == VALID] = moved
            inside, outside = (middle, outside) if is_valid else (inside, middle)
        yield from found.values()


def forged(certificate: Any, rng: random.Random) -> Iterator[Any]:
    """The proof is offered for another claim, the models in the other order, one more episode and a changed model."""
    left, right = certificate["models"]
    yield certificate | {"claim": rng.choice(CLAIMS)}
    yield certificate | {"models": [right, left]}
    if episodes := certificate["proof"].get("episodes"):
        yield support.altered(certificate, episodes=episodes | {"necessary": str(int(episodes["necessary"]) + 1)})
    changed = copy.deepcopy(right)
    row = rng.choice(changed["transitions"])
    place, names = rng.choice([(2, "outputs"), (3, "states")])
    row[place] = rng.choice(changed[names])
    yield certificate | {"models": [left, changed]}


def mutated(certificate: Any, rng: random.Random) -> bytes:
    if rng.random() < 0.15:
        data = encoded(certificate)
        return data[: (at := rng.randrange(len(data)))] + rng.choice(BYTES) + data[at + rng.randint(0, 1) :]
    certificate = copy.deepcopy(certificate)
    part = rng.choice([certificate, certificate["proof"], certificate["proof"]])
    slots = [(functools.reduce(operator.getitem, route, part), key) for *route, key in support.paths(part)]
    if rng.random() < 0.3:  # most values are in lists
        slots = [(parent, key) for parent, key in slots if isinstance(parent, dict)]
    parent, key = rng.choice(slots)
    alike = [holder[name] for holder, name in slots if type(holder[name]) is type(parent[key])]
    value = copy.deepcopy(rng.choice(rng.choice([alike, alike, support.JUNK, NUMBERS])))
    match rng.randrange(6):
        case 0:
            del parent[key]
        case 1 if isinstance(parent, list):
            parent.insert(key, value)
        case 1:
            parent[rng.choice(KEYS.split())] = value
        case _:
            parent[key] = value
    return encoded(certificate)


def misspelt() -> Iterator[bytes]:
    """Numbers, keys and text where two readers could part."""
    data = encoded(support.APART)
    yield from (data.replace(b'"left": "1/2"', b'"left": ' + encoded(text)) for text in NUMBERS)
    yield from (data.replace(b'"s": "1"', b'"s": ' + encoded(text)) for text in NUMBERS)
    yield from (data.replace(b'"s": "1"', b'"s": "1", ' + key + b': "1"') for key in (b'"s"', b'"\\u0073"'))
    yield data.replace(b'"s"', b'"\\ud83d\\ude00"', 1).replace(b'"s"', '"😀"'.encode())
    yield from (data + end for end in (b" \n", b",", b"{}", b"\x00"))
    yield from test_strictness.NOT_STANDARD.values()
    data = encoded(support.through(support.ZEROS, support.ZEROS, 0))
    for text in b"-0", b"00", b"0.0", b"0e0", b"false", b"-", b"0.", b"1" * 4301, b"[" * 50 + b"]" * 50:
        yield data.replace(b'"horizon": 0', b'"horizon": ' + text)


def certificates(rounds: int, rng: random.Random) -> Iterator[tuple[str, bytes]]:
    stored = list(tabled())
    yield from (("stored", encoded(certificate)) for certificate in stored)
    yield from (("misspelt", data) for data in misspelt())
    seeds = [each for each in stored if is_covered(each) and by_python(encoded(each)) == VALID]
    for _ in range(rounds):
        found, guessed = list(honest(rng)), list(drawn(rng))
        yield from (("honest", encoded(certificate)) for certificate in found)
        yield from (("forged", encoded(certificate)) for certificate in guessed)
        for certificate in found + guessed + rng.sample(seeds, 20):
            if by_python(encoded(certificate)) == VALID:
                yield from (("forged", encoded(other)) for other in forged(certificate, rng))
                yield from (("mutated", mutated(certificate, rng)) for _ in range(6))
                if certificate["claim"] == "distance" and rng.random() < 0.5:
                    yield from (("forged", encoded(other)) for other in at_the_edge(certificate))


def rules_of(certificate: Any) -> Iterator[str]:
    yield f"claim {certificate['claim']}"
    with contextlib.suppress(LookupError, TypeError):
        yield f"method {certificate['proof']['distance']['method']}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("vatcheck", type=Path)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    arguments, counts, met = parser.parse_args(), Counter(), set()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "certificate.json")
        for i, (kind, data) in enumerate(certificates(arguments.rounds, random.Random(arguments.seed))):
            if (python := by_python(data)) is None:
                counts[kind, "over Python's limit"] += 1
                continue
            path.write_bytes(data)
            lean = subprocess.run([arguments.vatcheck.resolve(), path], capture_output=True, timeout=60)
            result = outcome(data, python, lean)
            if kind == "honest" and result != "both accept":
                result = "DISAGREE"
            counts[kind, result] += 1
            if result == "DISAGREE":
                (saved := arguments.vatcheck.with_name(f"disagreement-{i}.json")).write_bytes(data)
                print(f"{saved}: Python exits with {python}, Lean with {lean.returncode}: {lean.stdout + lean.stderr}")
            elif result.startswith("both") and python != UNREADABLE and is_covered(certificate := json.loads(data)):
                met |= {(rule, python) for rule in rules_of(certificate)}
    for (kind, result), count in sorted(counts.items()):
        print(f"{kind:9}{result:20}{count:6}")
    rules = [*(f"claim {claim}" for claim in CLAIMS), *(f"method {method}" for method in METHODS)]
    if untried := [rule for rule in rules if not {(rule, VALID), (rule, INVALID)} <= met]:
        print(f"never both accepted and rejected: {', '.join(untried)}")
    return int(bool(untried) or any(result == "DISAGREE" for _, result in counts))


if __name__ == "__main__":
    sys.exit(main())
