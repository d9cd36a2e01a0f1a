"""Plant faults in the checker, one at a time, and see whether the tests of its layers notice each.

    python -m trials.mutation [LAYER_OR_FUNCTION...]

A mutant of the one-file checker runs in this process, on the tests that reach its line. It exits with 1 if a survivor
has no reason in `survivors.toml`. A layer is named as its file is, as in `overlaps` or `reading`.
Messages and estimates of effort are not mutated, because no verdict rests on them.
"""

from __future__ import annotations

import ast
import contextlib
import copy
import functools
import importlib
import inspect
import re
import resource
import signal
import sys
import tempfile
import time
import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, NamedTuple

import pytest

from exactvat.certificate.stand_alone import checker_source
from tests.certificate.support import checker
from tests.conftest import ROOT

_NAMES = "kernel strictness integers parameters solver horizons minimal beliefs classes anticipation reversibility"
_NAMES += " distance overlaps agents runs systems parts networks bundles"
TESTS = [*(f"tests.certificate.test_{name}" for name in _NAMES.split()), "tests.neural.certifying.test_checker"]
FILE = "checker.py"
Test = Callable[[], None]
MOST_SECONDS, MOST_BYTES = 0.5, 4 * 2**30
QUICK_SECONDS, ENOUGH_TESTS = 0.02, 150
"""Slower tests are left out for a line that so many quick ones reach, if the mutant has a reason to survive."""
EFFORT = {"LIMIT", "TERM", "spend", "cost", "cost_of_terms"}

COMPARISONS = {
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
}
SIGNS = {ast.Add: ast.Sub, ast.Sub: ast.Add}
OPPOSITES = {"all": "any", "any": "all", "min": "max", "max": "min", "ceil": "floor", "gcd": "lcm", "lcm": "gcd"}
CHECKS = {"need", "need_zero", "fields", "whole", "names", "typed", "vanishes", "all_apart", "admit", "independent"}
CHECKS |= {"may_be_grouped", "without_parameters", "passed_through"}
SURVIVORS = tomllib.loads(Path(__file__).with_name("survivors.toml").read_text())


class Mutant(NamedTuple):
    name: str
    lines: range
    statement: int
    code: CodeType


def changed(node: ast.AST, **fields: Any) -> ast.AST:
    vars(other := copy.copy(node)).update(fields)
    return other


def called(node: ast.AST) -> str | None:
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "id", None) or getattr(function, "attr", None)


def variants(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.Raise():
            yield ast.Pass()
        case ast.Expr(value) if called(value) in CHECKS or str(called(value)).startswith("verify_"):
            yield ast.Pass()
        case ast.BoolOp(_, values):
            for i in range(len(values)):
                rest = values[:i] + values[i + 1 :]
                yield changed(node, values=rest) if rest[1:] else rest[0]
        case ast.Compare(left, ops, rights):
            for i, old in enumerate(ops):
                yield from (changed(node, ops=[*ops[:i], new(), *ops[i + 1 :]]) for new in COMPARISONS[type(old)])
            if len(ops) == 2:
                yield from (ast.Compare(left, ops[:1], rights[:1]), ast.Compare(rights[0], ops[1:], rights[1:]))
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value)):
            yield from (ast.Constant(value + 1), ast.Constant(value - 1))
        case ast.UnaryOp(ast.USub() | ast.Not(), operand):
            yield operand
        case ast.BinOp(op=op) | ast.AugAssign(op=op) if type(op) in SIGNS:
            yield changed(node, op=SIGNS[type(op)]())
        case ast.Call(ast.Name("abs"), [argument]):
            yield argument
        case ast.Name(name, ast.Load()) if name in OPPOSITES:
            yield changed(node, id=OPPOSITES[name])
        case ast.Attribute(attr=name) if name in OPPOSITES:
            yield changed(node, attr=OPPOSITES[name])


def places(node: ast.AST, scope: str, within: ast.AST) -> Iterator[tuple[str, ast.AST, ast.AST, Callable[..., None]]]:
    """Each node below, with its function, its statement, and a way to put another in its place."""
    for field, value in ast.iter_fields(node):
        for i, child in enumerate(value) if isinstance(value, list) else [(None, value)]:
            message = (called(node) in ("need", "need_zero") and (field, i) == ("args", 1)) or isinstance(
                node, ast.Raise
            )
            if not isinstance(child, ast.AST) or message or field in ("annotation", "returns"):
                continue
            if called(child) != "spend":
                put = functools.partial(*((setattr, node, field) if i is None else (value.__setitem__, i)))
                is_method = isinstance(child, ast.FunctionDef) and isinstance(node, ast.ClassDef)
                inner = f"{scope}.{child.name}" if is_method else scope
                statement = child if isinstance(child, ast.stmt) else within
                yield scope, statement, child, put
                yield from places(child, inner, statement)


def compiled(statement: ast.stmt) -> CodeType:
    """It inherits this module's postponed annotations."""
    return compile(ast.fix_missing_locations(ast.Module([statement], [])), FILE, "exec")


def shared(old: list[str], new: list[str]) -> int:
    return next((i for i, (x, z) in enumerate(zip(old, new, strict=False)) if x != z), min(len(old), len(new)))


def described(before: str, after: str) -> str:
    """The change, as [old -> new], with a little of its line on each side."""
    old, new = (re.findall(r"\w+|[<>=!]=|.", text, re.DOTALL) for text in (before, after))
    start = shared(old, new)
    end = shared(old[start:][::-1], new[start:][::-1])
    left, right = "".join(old[:start]).split("\n")[-1].lstrip(), "".join(old[len(old) - end :]).split("\n")[0]
    was, now = ("".join(tokens[start : len(tokens) - end])[:30].strip() for tokens in (old, new))
    return f"{left[-30:]}[{was} -> {now}]{right[:20]}".replace("\n", " ")


def mutants(statements: list[ast.stmt], wanted: list[str]) -> Iterator[Mutant]:
    files = ROOT.glob("exactvat/certificate/checker/**/*.py")
    layers = {ast.unparse(top): path.stem for path in files for top in ast.parse(path.read_text()).body}
    for number, top in enumerate(statements):
        title = getattr(top, "name", None) or ast.unparse(top).split()[0].strip("(,:")
        if title in EFFORT or isinstance(top, ast.If):
            continue
        original = ast.unparse(top)
        is_wanted = not wanted or layers.get(original) in wanted
        for scope, statement, node, put in list(places(top, title, top)):
            for variant in variants(node) if is_wanted or scope in wanted else ():
                put(variant)
                code, name = compiled(top), f"{scope}: {described(original, ast.unparse(top))}"
                put(node)
                # Defaults and tables are evaluated on import, where no test is running.
                lines = range(statement.lineno, node.end_lineno + 1)
                is_field = isinstance(top, ast.ClassDef) and statement in top.body
                everywhere = statement is top or is_field or isinstance(statement, ast.FunctionDef | ast.ClassDef)
                yield Mutant(name, range(0) if everywhere else lines, number, code)


def tests() -> Iterator[Test]:
    """Every case of the tests that take no fixtures and draw no examples."""
    for name, function in (pair for module in TESTS for pair in vars(importlib.import_module(module)).items()):
        if not name.startswith("test_") or hasattr(function, "hypothesis"):
            continue
        cases: list[dict[str, Any]] = [{}]
        for mark in getattr(function, "pytestmark", ()):
            keys, rows = mark.args
            options = [{keys: row} if isinstance(keys, str) else dict(zip(keys, row, strict=True)) for row in rows]
            cases = [case | option for case in cases for option in options]
        if cases[0].keys() == inspect.signature(function).parameters.keys():
            yield from (functools.partial(in_scratch_folder, function, case) for case in cases)


def in_scratch_folder(function: Callable[..., None], case: dict[str, Any]) -> None:
    checker.EFFORT.left = checker.LIMIT
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        function(**case)


def traced(test: Test) -> tuple[set[int], float]:
    """The lines of the checker that a test reaches, and the seconds that it takes."""
    lines = set()

    def trace(frame: FrameType, *_: object) -> Any:
        if frame.f_code.co_filename != FILE:
            return None
        lines.add(frame.f_lineno)
        return trace

    test()  # so that any search is done before the tracing
    sys.settrace(trace)
    began = time.process_time()
    try:
        test()
    finally:
        sys.settrace(None)
    return lines, time.process_time() - began


def overdue(*_: object) -> None:
    raise RuntimeError("the mutant does not end")


def survives(codes: list[CodeType], chosen: dict[Test, float], kills: Counter[Test]) -> bool:
    """The tests that have killed most go first."""
    test = None
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, MOST_SECONDS)
        for code in codes:
            exec(code, vars(checker))
        for test in sorted(chosen, key=kills.__getitem__, reverse=True):
            signal.setitimer(signal.ITIMER_VIRTUAL, MOST_SECONDS + 3 * chosen[test])
            test()
    except (Exception, SystemExit, pytest.fail.Exception):
        kills[test] += 1
        return False
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return True


def reason_for(mutant: Mutant) -> str | None:
    for reason, patterns in SURVIVORS.items():
        for scope, _, text in (line.strip().partition(":") for line in patterns.strip().splitlines()):
            if mutant.name.startswith(f"{scope}:") and text.strip() in mutant.name:
                return reason
    return None


def main() -> int:
    statements = ast.parse(checker_source()).body
    codes, count, kills, survivors = list(map(compiled, statements)), 0, Counter[Test](), defaultdict(list)
    signal.signal(signal.SIGVTALRM, overdue)
    coverage = dict(sorted(((test, traced(test)) for test in tests()), key=lambda pair: pair[1][1]))
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    if not survives(codes, {test: seconds for test, (_, seconds) in coverage.items()}, kills):
        sys.exit("the checker fails these tests without any mutation")
    for mutant in mutants(statements, sys.argv[1:]):
        count += 1
        reaching = {
            test: seconds for test, (lines, seconds) in coverage.items() if lines.intersection(mutant.lines or lines)
        }
        quick = {test: seconds for test, seconds in reaching.items() if seconds < QUICK_SECONDS}
        chosen = quick if len(quick) >= ENOUGH_TESTS and reason_for(mutant) else reaching
        if survives([*codes[: mutant.statement], mutant.code, *codes[mutant.statement + 1 :]], chosen, kills):
            survivors[reason_for(mutant)].append(mutant)
    for reason in [*SURVIVORS, None]:
        if found := survivors[reason]:
            print(f"{len(found)} survivors. {reason or 'UNEXPLAINED'}")
            print(*(f"  {m.name}" + f"   (line {m.lines.start})" * (not reason) for m in found), sep="\n")
    alive = sum(map(len, survivors.values()))
    print(f"{count} mutants on {len(coverage)} tests: {count - alive} killed, {alive} survived.")
    return 1 if survivors[None] else 0


if __name__ == "__main__":
    sys.exit(main())
