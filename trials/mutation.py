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
MOST_SECONDS, MOST_BYTES = 2, 4 * 2**30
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
        show:
        __init__: self.cost
        value_at: x.numerator.bit_length()
        read_table: [masses and -> ]
        modulo: 256
        is_function: [not -> ]in found
        discrepancies: [(mixtures.get(t, {t: 1}) or
        read_mixtures: 2 ** 60
        read_mixtures: ** 60 for part
        read_mixtures: ** [60
        read_mixtures: len(value) <=
        MOST_STEPS:
        distance_bounds: MOST_STEPS
        on_grid: [4096
        best: [], [0 ->
        best: width
        best: 128
        best: integers =
        bounded: lower.denominator
        verify_bundle: dots =
        same_number: [bool(re.fullmatch
        main: UNKNOWN
        main: [verified.doubts and -> ]
    """,
    "The same input still fails, at a later test or with an error that counts as invalid.": """
        __init__: [need(bottom
        __init__: [need(self.kind in
        __init__: [need(all((name in point
        rational: [isinstance(text, str) and -> ]
        number: [need(isinstance
        fields: [need(isinstance
        fields: [need(key in value
        state: [raise
        sums_to_one: [isinstance(excess, Ratio) and
        modulo: [need(whole(prime
        read_blocks: [need(len(set(members))
        bisimilar: [and claim == 'bisimilar' -> ]
        not_bisimilar: state in block for
        reversible: [(method in ('shared-ratios', ' -> method in
        reversible: horizon [< -> <=] math.inf
        distance_bounds: [need(not left.point
        prove: [need(claim in CLAIMS
        decode: [raise
        verify_bundle: [raise UnreadableError('there
        verify_bundle: [not isinstance(manifest, dict)
        verify_bundle: [need(name in present
        verify_bundle: [need(len(suite['claims'])
        verify_bundle: strict=[True
    """,
    "It computes the same, or a multiple, a renaming or another basis, which vanishes just as often.": """
        __bool__: key = [min
        __bool__: a.get(key, [0
        admit: [or isinstance(right, Ratio) -> ]
        nest:
        smt_number: [< -> <=] 0
        read_machine: strict=[True
        mapped: strict=[True
        anticipates: strict=[True
        on_grid: strict=[True
        prove: strict=[True
        verify: strict=[True
        describe: strict=[True
        discrepancies: {t: [1 ->
        is_zero: models[[0 -> -1]]
        images: word[:
        independent: [4 -> 3]
        independent: // 4 + [5
        independent: place = (rest.bit_length()
        factorisation: matrix[[0
        pumping: {state: [1 -> 2]}
        pumping: {root: [0
        ignores_action: [0 -> -1])) for
        predictive: lambda state: [
        predictive: [min -> max](mixtures
        markov: .get((b, y), [0 -> -1]
        markov: lambda state: [1 -> 2]
        selected: model.state(name): [1 -> 2]
        table_gaps: model.entries[[0
        table_gaps: times[[- -> ]k:]
        table_gaps: length + [1 -> 2]
        table_gaps: values[[0 -> -1]]
        post_selected: if part [== -> !=] AFTER
        anticipates: [[0 -> -1]]
        square: (i, j)
        square: (1 if i [<
        fixed_ratios: [] if s == (
        __init__: first = {state: [min
        __init__: lambda state: [1 -> 2]
        __init__: self.scale
        __init__: 256
        recurrence: min(image.values())
        on_grid: x [> -> >=] 0
        best: values[[0 -> -1]]
        integral: [1 -> 0]
        direction: [1 -> 2]
        shaping: key [ -> not]in source
        verify_bundle: named [<= -> <]
    """,
    "It lets an ill-formed proof or an idle key through, but the rule that follows is sound for that too.": """
        polynomial: [need(power[1] in parameters
        whole:
        names: [need(all((isinstance
        __init__: [need(self.actions
        read_mixtures: small
        read_mixtures: [need(state(listed) not in
        images: [::[- -> ]1 if backwards
        equivalent_through: math.inf
        word_differs: [difference(left, right) -> pass]
        nonnegative: 'factorisation'
        not_valid: [[0 -> -1]]
        markov: law = laws
        markov: if state[1] >= [0 -> -1]
        markov: REMEMBERED[claim](letter),
        no_anticipation: [need(proof['mixtures'] is None
        anticipates: [len(runs) == 2 and -> ]
        reversible: [need(method == 'ratios'
        reversible: -> horizon < math.inf]
        fixed_ratios: [need((kernel, state) not in
        advantage: [need(action in self.actions
        advantage: nodes[-[1 -> 0]][1].values()
        advantage: [whole(step
        counting_number: [and value.denominator == 1 -> ]
        distance_bounds: [fields(proof
        distance_bounds: [need(method in
        prove: [need(set(point)
        verify: [fields(
        shaping: [fields(
        shaping: [need(len({key in source
        verify_bundle: [fields(manifest
    """,
    "It only refuses more.": """
        not_reversible: not [all -> any]
        on_grid: if x > [0 -> -1]
        on_grid: unit > [1 -> 2]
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
                inner = child.name if isinstance(child, ast.FunctionDef) and isinstance(node, ast.ClassDef) else scope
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


def survives(codes: list[CodeType], chosen: list[Test], kills: Counter[Test]) -> bool:
    """The tests that have killed most go first."""
    test = None
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, MOST_SECONDS)
        for code in codes:
            exec(code, vars(checker))
        for test in sorted(chosen, key=kills.__getitem__, reverse=True):
            signal.setitimer(signal.ITIMER_VIRTUAL, MOST_SECONDS)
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
    for mutant in mutants(statements, sys.argv[1:]):
        count += 1
        chosen = [
            test for test, (lines, _) in coverage.items() if not mutant.lines or not lines.isdisjoint(mutant.lines)
        ]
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
