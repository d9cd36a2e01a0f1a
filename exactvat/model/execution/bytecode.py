"""What a function's bytecode says: the names that it uses, its loops, and which variables still matter where."""

from __future__ import annotations

import dis
import inspect
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

_IGNORED = {"CACHE", "TO_BOOL", "NOT_TAKEN", "PRECALL"}
_NO_NEXT = {"JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT", "RETURN_VALUE", "RETURN_CONST"}
_NO_NEXT |= {"RAISE_VARARGS", "RERAISE"}
_COLLECTING = {"LIST_APPEND", "SET_ADD", "MAP_ADD"}
_SUSPENDING = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class Names(NamedTuple):
    globals: set[str]
    attributes: set[str]
    """Those that it reads, writes or has as text, which `getattr` could take."""
    read_attributes: set[str]
    imports: set[str]
    lines: dict[str, int]
    """Where each name is first set, or else first used."""


def names_in(code: CodeType) -> Names:
    names = Names(set(), set(), set(), set(), {})
    for instruction in dis.get_instructions(code):
        operation, name = instruction.opname, instruction.argval
        if not isinstance(name, str) or not ("ATTR" in operation or instruction.opcode in dis.hasname + dis.hasconst):
            continue
        if operation == "IMPORT_NAME":
            names.imports.add(name)
        elif operation.endswith(("_GLOBAL", "_NAME", "_GLOBALS")):
            names.globals.add(name)
        else:
            names.attributes.add(name)
            names.read_attributes.update([name] * (operation not in ("STORE_ATTR", "LOAD_CONST")))
        if name not in names.lines or operation.startswith("STORE"):
            names.lines[name] = (instruction.positions and instruction.positions.lineno) or code.co_firstlineno
    return names


class Step(NamedTuple):
    """An instruction, in terms that are the same in every version of Python."""

    offset: int
    operation: str
    argument: Any
    jump: int | None
    growth: tuple[int, int]
    """Of the stack, if it goes on and if it jumps."""


def _steps(code: CodeType) -> Iterator[Step]:
    prefix = None
    for instruction in dis.get_instructions(code):
        name, argument = instruction.opname.replace("_BORROW", ""), instruction.argval
        offset, prefix = instruction.offset if prefix is None else prefix, None
        if name == "EXTENDED_ARG":
            prefix = offset
            continue
        jump = argument if instruction.opcode in dis.hasjrel + dis.hasjabs else None
        goes_on, jumps = (dis.stack_effect(instruction.opcode, instruction.arg, jump=way) for way in (False, True))
        if name.count("_FAST") == 2:  # two instructions in one
            yield Step(offset, name[: name.index("_FAST") + 5], argument[0], None, (0, 0))
            name, argument = name[name.index("_FAST") + 6 :], argument[1]
        elif name == "BINARY_OP":
            argument = instruction.argrepr
        name = {"LOAD_SMALL_INT": "LOAD_CONST", "LOAD_FAST_CHECK": "LOAD_FAST"}.get(name, name)
        yield Step(offset, name, argument, jump, (goes_on, jumps))


class Comparison(NamedTuple):
    """Of a counter with its cap, which is a constant, a variable or an attribute of one."""

    relation: str
    cap: list[Step]
    counter_first: bool
    before_increment: bool


class Loop(NamedTuple):
    checkpoint: int
    """The offset of a statement that each try passes. Tries are compared there."""
    begin: int
    end: int
    live: frozenset[str]
    """The variables whose value at the checkpoint can still be read."""
    over_range: bool
    """If so, its iterator is a counter that cannot be seen."""
    same_iterators: range
    """While the code stays at these offsets, no other iterator of this function can have moved."""
    counter: str | None
    """A variable that is only stepped by a constant and compared."""
    comparisons: list[Comparison]


class Flow:
    def __init__(self, code: CodeType) -> None:
        self.code, self.steps = code, list(_steps(code))
        self.position = {step.offset: i for i, step in reversed(list(enumerate(self.steps)))}
        self.handlers = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
        self.back_jumps = [(s.jump, s.offset) for s in self.steps if s.jump is not None and s.jump <= s.offset]

    def loop_around(self, offset: int) -> Loop | None:
        """The innermost, unless it keeps something on Python's stack, where it cannot be compared."""
        around = [begin for begin, end in self.back_jumps if begin <= offset <= end]
        if not around or self.code.co_flags & _SUSPENDING:
            return None
        begin = max(around)
        end = max(last for first, last in self.back_jumps if first == begin)
        body, head = [step for step in self.steps if begin <= step.offset <= end], self.position[begin]
        over_range = body[0].operation == "FOR_ITER"
        if any(step.operation in _COLLECTING for step in body) or (over_range and not self._follows_range(head)):
            return None
        live, depths, stored = self._live(), self._depths(), {s.argument for s in body if s.operation == "STORE_FAST"}
        inner = [range(a, b + 1) for a, b in self.back_jumps if begin < a and b < end and not a <= offset <= b]
        statements = [
            start
            for start in dict.fromkeys([begin, *dict(dis.findlinestarts(self.code))])
            if begin + over_range <= start <= offset and start in self.position
            if depths.get(self.position[start]) == depths[head] and not any(start in other for other in inner)
            if not self._can_avoid(self.position[start], head, offset)
        ]
        if not statements or depths[head] != self._expected_depth(begin):
            return None
        checkpoint = min(statements, key=lambda start: len(live[self.position[start]] & stored))
        variables = frozenset(live[self.position[checkpoint]] | {*self.code.co_cellvars, *self.code.co_freevars})
        counters = (
            (name, self._comparisons(name, checkpoint, range(begin, end + 1), inner)) for name in sorted(stored)
        )
        counter, comparisons = next(
            ((x, found) for x, found in counters if x in variables and found is not None), (None, [])
        )
        fors = [s for s in self.steps if s.operation == "FOR_ITER" and s.offset <= begin < (s.jump or 0)]
        same = range(fors[-1].offset + (not over_range), fors[-1].jump or 0) if fors else range(len(self.code.co_code))
        return Loop(checkpoint, begin, end, variables, over_range, same, counter, comparisons)

    def _can_avoid(self, avoided: int, head: int, offset: int) -> bool:
        """Whether a try can get from the head of the loop to `offset` without that step."""
        reached = {head} - {avoided}
        for i in (queue := list(reached)):
            following = [*(j for j, _ in self._successors(i)), *(self.position[e.target] for e in self._handlers_of(i))]
            queue += (fresh := set(following) - reached - {avoided})
            reached |= fresh
        return max(i for i, step in enumerate(self.steps) if step.offset <= offset) in reached

    def _expected_depth(self, offset: int) -> int:
        """Between statements, the stack holds only the iterators of `for` and what `with` and `except` keep."""
        held = [entry.depth for entry in self.handlers if entry.start <= offset < entry.end]
        fors = [s for s in self.steps if s.operation == "FOR_ITER" and s.offset <= offset < (s.jump or 0)]
        depths = self._depths()
        return max([0, *held, *(depths[self.position[step.offset]] for step in fors)])

    def _follows_range(self, head: int) -> bool:
        """Whether the iterator comes from a call of `range`: that is the first thing loaded onto the stack for it."""
        depths = self._depths()
        first = max(i for i in range(head) if depths.get(i, 0) < depths[head])
        calls = [step.operation for step in self.steps[head - 2 : head]] == ["CALL", "GET_ITER"]
        return calls and self.steps[first][1:3] == ("LOAD_GLOBAL", "range")

    def _successors(self, i: int) -> Iterator[tuple[int, int]]:
        step = self.steps[i]
        if step.operation not in _NO_NEXT and i + 1 < len(self.steps):
            yield i + 1, step.growth[0]
        if step.jump is not None:
            yield self.position[step.jump], step.growth[1]

    def _handlers_of(self, i: int) -> list[Any]:
        return [entry for entry in self.handlers if entry.start <= self.steps[i].offset < entry.end]

    def _depths(self) -> dict[int, int]:
        """Of the stack before each step."""
        depths = {0: 0}
        for i in (queue := [0]):
            caught = [(self.position[e.target], e.depth + 1 + e.lasti) for e in self._handlers_of(i)]
            for j, depth in [*((j, depths[i] + growth) for j, growth in self._successors(i)), *caught]:
                if j not in depths:
                    depths[j] = depth
                    queue.append(j)
        return depths

    def _live(self) -> list[set[str]]:
        """For each step, the variables that may be read before they are next assigned."""
        if {"locals", "vars", "eval", "exec", "_getframe"} & set(self.code.co_names):
            return [set(self.code.co_varnames) for _ in self.steps]
        implicit = set(self.code.co_varnames[:1] * ("super" in self.code.co_names))
        live, changed = [set(implicit) for _ in self.steps], True
        while changed:
            changed = False
            for i, step in reversed(list(enumerate(self.steps))):
                needed = implicit.union(*(live[j] for j, _ in self._successors(i)))
                if step.operation == "STORE_FAST":
                    needed -= {step.argument} - implicit
                elif "_FAST" in step.operation:
                    needed.add(step.argument)
                needed = needed.union(*(live[self.position[entry.target]] for entry in self._handlers_of(i)))
                changed, live[i] = changed or needed != live[i], needed
        return live

    def _comparisons(self, name: str, checkpoint: int, loop: range, inner: list[range]) -> list[Comparison] | None:
        """None unless the variable is stepped in one place, and otherwise only compared to decide a jump."""
        steps = [step for step in self.steps if step.operation not in _IGNORED]
        uses = [i for i, step in enumerate(steps) if "_FAST" in step.operation and step.argument == name]
        stores = [i for i in uses if steps[i].operation == "STORE_FAST" and steps[i].offset in loop]
        shape = [(s.operation, s.argument) for s in steps[stores[0] - 3 : stores[0]]]
        if len(stores) != 1 or shape[0] != ("LOAD_FAST", name) or shape[1][0] != "LOAD_CONST":
            return None
        if shape[2] not in [("BINARY_OP", sign) for sign in ("+", "-", "+=", "-=")]:
            return None
        if any(steps[i].offset in other for i in uses for other in inner):
            return None

        def after_checkpoint(i: int) -> int:
            return (steps[i].offset - checkpoint) % len(self.code.co_code)

        assigned = {step.argument for step in steps if step.operation == "STORE_FAST" and step.offset >= loop.start}
        comparisons = []
        for i in (i for i in uses if steps[i].operation != "STORE_FAST" and i != stores[0] - 3):
            if (found := _comparison_at(steps, i)) is None or found[1][0].argument in assigned:
                return None
            before = steps[i].offset in loop and after_checkpoint(i) < after_checkpoint(stores[0])
            comparisons.append(Comparison(*found, before))
        return comparisons


def _comparison_at(steps: list[Step], i: int) -> tuple[str, list[Step], bool] | None:
    """If the load at `i` is one side of a comparison that only decides a jump: its relation and its other side."""
    roots = "LOAD_CONST", "LOAD_FAST", "LOAD_GLOBAL", "LOAD_DEREF"
    if counter_first := steps[i + 1].operation in roots:
        last = next(j for j in range(i + 2, len(steps)) if steps[j].operation != "LOAD_ATTR")
        cap = steps[i + 1 : last]
    else:
        first = next(j for j in range(i - 1, -1, -1) if steps[j].operation != "LOAD_ATTR")
        cap, last = steps[first:i], i + 1
    jumped_into = {step.jump for step in steps} & {step.offset for step in steps[last - len(cap) : last + 2]}
    if cap[0].operation not in roots or steps[last].operation != "COMPARE_OP" or jumped_into:
        return None
    return (steps[last].argument, cap, counter_first) if steps[last + 1].operation.startswith("POP_JUMP") else None
