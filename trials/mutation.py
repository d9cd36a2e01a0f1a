"""Plant faults in the checker, one at a time, and see whether the tests of its layers notice each.

    python -m trials.mutation [FUNCTION...]

A mutant of the one-file checker runs in this process, on the tests that reach its line. It exits with 1 if a survivor
has no reason below.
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
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any, NamedTuple

import pytest

from exactvat.certificate.stand_alone import checker_source
from tests.certificate.support import checker

_NAMES = "kernel parameters solver horizons minimal beliefs classes anticipation reversibility distance bundles"
LAYERS = [importlib.import_module(f"tests.certificate.test_{name}") for name in _NAMES.split()]
FILE = "checker.py"
Test = Callable[[], None]
MOST_SECONDS, MOST_BYTES = 0.5, 4 * 2**30
QUICK_SECONDS, ENOUGH_TESTS = 0.02, 150
"""Slower tests are left out for a line that so many quick ones reach."""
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

SURVIVORS = {
    "Only effort, a cap on size or the wording changes. What is accepted is as true as before.": """
        is_function: [not -> ]in found
        vanishes: [(mixtures.get(t, {t: 1}) or
        derived_state: 60
        derived_state: len(value) <=
        Residues.__init__: 256
        Ratio.__init__: self.cost
        evaluated: bit_length()
        Game.on_grid: [4096
        Game.best: bits
        Game.best: 128
        Game.best: integers =
        MOST_STEPS:
        distance_bounds: MOST_STEPS
        interval: lower.denominator
        read_suite: dots =
        verify_listings: agree =
        verify_listings: group}) == [1 -> 0]
        aspects_of: [listing.reshaping in partly_li
        main: UNKNOWN
        main: [verified.doubts and -> ]
    """,
    "The same input still fails, at a later test or with an error that counts as invalid or unreadable.": """
        layer: [raise LimitError
        rational: [isinstance(text, str) and -> ]
        fields: [need(isinstance
        decode: [raise
        read_blocks: [need(len(set(members))
        Table.read: [masses and -> ]
        Ratio.__init__: [need(bottom
        is_number: [type(value) in
        is_class: [type(value) is str
        table_of: [type(value) is dict and -> ]
        same_number:
        verdict_of: [need(bool(is_size)
        verify_bundle: [raise UnreadableError('there
        verify_bundle: [not isinstance(manifest, dict)
        verify_claims: [need(len(suite['claims'])
        verify_claims: strict=[True
        verify_claims: [and path is None -> ]
        verify_files: [and path.is_dir() -> ]
    """,
    "It computes the same, or a multiple, a renaming or another basis, which vanishes just as often.": """
        Model.read: strict=[True
        Model.read: t), [0 -> -1]
        Theorem.clauses: [[0 -> -1]]
        prove: strict=[True
        prove: [!= -> ==] {}
        shaping: key [ -> not]in source
        vanishes: {t: [1 ->
        read_mixtures: models[[0 -> -1]]
        Table.anticipation: self.length + [1 -> 2]
        Table.anticipation: values[[0 -> -1]]
        selected: model.states[name]: [1 -> 2]
        anticipates: strict=[True
        anticipates: [[0 -> -1]]
        Residues.images: prefix = word[:-
        Residues.images: if word[:-1] [ -> not]in known
        independent: [4 -> 3]
        independent: // 4 + [5
        independent: place = (rest.bit_length()
        Ratio.__bool__: key = [min
        Ratio.__bool__: a.get(key, [0
        Parameters.quantified: special[[0 -> -1]]
        Parametric.at_point: strict=[True
        pumping: {state: [1 -> 2]}
        periods: {root: [0
        ways_to_fail: models[[0 -> -1]]
        nest:
        smt_number: [< -> <=] 0
        factorisation: matrix[[0
        ignores_action: [0 -> -1]
        predictive: [min -> max](blocks
        markov: law.get((other, y), [0 -> -1]
        SINK:
        square: (i, j)
        square: weight if i [<
        Game.__init__: first = {state: [min
        Game.__init__: lambda state: [1 -> 2]
        Game.recurrence: min(image.values())
        Game.on_grid: x [> -> >=] 0
        Game.on_grid: strict=[True
        Game.best: values[[0 -> -1]]
        common_denominator:
        integral: [1 -> 0]
        direction: [1 -> 2]
        aspects_of: Model(document, source, [0
        behaviour_of: strict=[True
        unfolded: dict.fromkeys(model.rows
    """,
    "It lets an ill-formed proof or an idle key through, but the rule that follows is sound for that too.": """
        whole: [type(value) is not int or -> ]
        Model.__init__: [need(self.actions
        shaping: [fields(
        shaping: [need(len({key in source
        derived_state: is_small
        no_anticipation: [need(proof['mixtures'] is None
        anticipates: [len(runs) == 2 and -> ]
        not_valid: [[0 -> -1]]
        Residues.images: [::[- -> ]1 if
        polynomial: [need(power[1] in parameters
        markov: law = laws
        markov: REMEMBERED[claim](letter),
        fixed_ratios: [need((kernel, state) not in
        Game.advantage: [need(action in self.actions
        Game.advantage: nodes[-[1 -> 0]][1].values()
        Game.advantage: [whole(step
        counting_number: [and value.denominator == 1 -> ]
        distance_bounds: [fields(proof
        verify_bundle: [fields(manifest
    """,
    "It only refuses more, or calls more unknown.": """
        aspects_of: (not [has_parameters) and
        aspects_of: [and (not is_by_position) -> ]
        Residues.__init__: > [1 -> 2]
        periods: [in returning and target -> ]
        not_reversible: not [all -> any]
        Game.on_grid: if x > [0 -> -1]
        Game.on_grid: unit > [1 -> 2]
        listings_of: [and (not shares_equation) -> ]
        aspects_of: is_comparable
        aspects_of: certificate['point']
        verdict_of: [claim == 'equivalent-through' -> ]
        verdict_of: [claim.startswith('infinite-') -> ]
        QUESTIONS: 'crosscheck': Question(([1
    """,
}
"""Why no false claim can pass. Each line is a function, and a part of how its survivors are printed."""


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
    for number, top in enumerate(statements):
        title = getattr(top, "name", None) or ast.unparse(top).split()[0].strip("(,:")
        if title in EFFORT or isinstance(top, ast.If):
            continue
        original = ast.unparse(top)
        for scope, statement, node, put in list(places(top, title, top)):
            for variant in variants(node) if scope in wanted or not wanted else ():
                put(variant)
                code, name = compiled(top), f"{scope}: {described(original, ast.unparse(top))}"
                put(node)
                # Defaults and tables are evaluated on import, where no test is running.
                lines = range(statement.lineno, node.end_lineno + 1)
                everywhere = statement is top or isinstance(statement, ast.FunctionDef | ast.ClassDef)
                yield Mutant(name, range(0) if everywhere else lines, number, code)


def tests() -> Iterator[Test]:
    """Every case of the tests that take no fixtures and draw no examples."""
    for name, function in (pair for module in LAYERS for pair in vars(module).items()):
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
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    if not survives(codes, {test: seconds for test, (_, seconds) in coverage.items()}, kills):
        sys.exit("the checker fails these tests without any mutation")
    for mutant in mutants(statements, sys.argv[1:]):
        count += 1
        reaching = {
            test: seconds for test, (lines, seconds) in coverage.items() if lines.intersection(mutant.lines or lines)
        }
        quick = {test: seconds for test, seconds in reaching.items() if seconds < QUICK_SECONDS}
        chosen = quick if len(quick) >= ENOUGH_TESTS else reaching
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
