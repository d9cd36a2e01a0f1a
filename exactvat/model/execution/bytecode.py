"""What a function's bytecode says: the names that it uses, its loops, and which variables still matter where."""

from __future__ import annotations

import builtins
import dis
import enum
import inspect
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

FINDING_MODULES = {"import_module", "__import__", "modules"}
"""The names by which code gets a module from a text."""
SETTING_ANY = {"setattr", "delattr", "vars", "__dict__"}
ANY_ATTRIBUTE = {"getattr", "__getattribute__", "attrgetter", "getmembers", *SETTING_ANY}
"""Those by which it sets, or reaches, an attribute whose name it works out."""
_NO_NEXT = {"JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT", "RETURN_VALUE", "RETURN_CONST"}
_NO_NEXT |= {"RAISE_VARARGS", "RERAISE"}
_COLLECTING = {"LIST_APPEND", "SET_ADD", "MAP_ADD"}
_DOTTED = re.compile(r"\w+(\.\w+)+")
_SEEING_LOCALS = {"locals", "vars", "eval", "exec", "_getframe", "currentframe"}
_SUSPENDING = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class Use(enum.Enum):
    APPEND = "x.log.append(y)"
    STEP = "x.calls += 1"
    COMPARE = "x.calls < cap"
    ASK = "'name' in x.__dict__"


class Names(NamedTuple):
    globals: set[str]
    attributes: set[str]
    """Those that it reads, writes or has as text, which `getattr` could take."""
    read_attributes: set[str]
    """Apart from those that it only adds to."""
    uses: dict[int, tuple[str, Use]]
    """By offset, the instructions that let next to nothing of an attribute's value out, each with its name."""
    stored_attributes: set[str]
    asked_for: set[str]
    """As in `"name" in x.__dict__`."""
    passed_globals: set[str]
    """Those that it loads for anything but calling them."""
    imports: set[str]
    relative_imports: set[str]
    lines: dict[str, int]
    """Where each name is first set, or else first used."""


def names_in(code: CodeType) -> Names:
    instructions = [x for x in dis.get_instructions(code) if x.opname != "EXTENDED_ARG"]
    names = Names(set(), set(), set(), dict(_uses(instructions)), set(), set(), set(), set(), set(), {})
    additions = {offset for offset, (_, use) in names.uses.items() if use is not Use.COMPARE}
    for i, instruction in enumerate(instructions):
        operation, name = instruction.opname, instruction.argval
        if not isinstance(name, str) or not ("ATTR" in operation or instruction.opcode in dis.hasname + dis.hasconst):
            continue
        if name == "__dict__" and _asks_for_one_name(instructions[max(i - 2, 0) : i + 2]):
            names.asked_for.add(instructions[i - 2].argval)
            names.uses[instruction.offset] = name, Use.ASK
        elif operation == "IMPORT_NAME":
            names.imports.add(name)
            if instructions[i - 2].argval:  # its number of dots
                names.relative_imports.add(name)
        elif operation.endswith(("_GLOBAL", "_NAME", "_GLOBALS")):
            names.globals.add(name)
            if operation == "LOAD_GLOBAL" and dis.stack_effect(instruction.opcode, instruction.arg) == 1:
                names.passed_globals.add(name)
        else:
            names.attributes.add(name)
            if "patch" in code.co_names and _DOTTED.fullmatch(name):  # as in `mock.patch("store.config.RATE")`
                names.attributes.update(parts := name.split("."))
                names.imports.update(".".join(parts[:length]) for length in range(1, len(parts)))
            if operation != "LOAD_CONST" and instruction.offset not in additions:
                (names.stored_attributes if operation == "STORE_ATTR" else names.read_attributes).add(name)
        if name not in names.lines or operation.startswith("STORE"):
            names.lines[name] = (instruction.positions and instruction.positions.lineno) or code.co_firstlineno
    return names


def with_nested(codes: Iterable[CodeType]) -> Iterator[CodeType]:
    """These, and the functions and classes that they define, at any depth."""
    for code in (queue := list(codes)):
        queue += (constant for constant in code.co_consts if isinstance(constant, CodeType))
        yield code


def names_and_texts(code: CodeType) -> set[str]:
    """A quicker and coarser answer than `names_in`."""
    return {*code.co_names, *(constant for constant in code.co_consts if type(constant) is str)}


def computes_a_module_name(code: CodeType) -> bool:
    """Whether it gives `__import__` or `modules` anything but a plain text, or its own `__name__`."""
    steps = [x for x in dis.get_instructions(code) if x.opname not in ("EXTENDED_ARG", "PRECALL", "PUSH_NULL")]
    for this, argument, use in zip(steps, steps[1:], [*steps[2:], steps[-1]], strict=False):
        if this.argval in ("__import__", "modules") and argument.opname != "CONTAINS_OP":
            is_own_name = (this.argval, argument.opname, argument.argval) == ("modules", "LOAD_GLOBAL", "__name__")
            if not (argument.opname == "LOAD_CONST" or is_own_name) or use.opname not in ("BINARY_SUBSCR", "CALL"):
                return True
    return False


def may_catch_type_errors(code: CodeType, names: Names) -> bool:
    """Any handler may, even that of a `finally` or a `with`, unless its clauses name only other built-in errors."""
    if code.co_flags & inspect.CO_COROUTINE:  # its task catches everything
        return True
    if not code.co_exceptiontable:
        return False
    others = {name for name in names.globals if isinstance(vars(builtins).get(name), type)}
    others -= {kind.__name__ for kind in TypeError.__mro__}
    instructions = list(dis.get_instructions(code))

    def catches(offset: int) -> bool:
        """From the clause that begins here on."""
        rest = [x for x in instructions if x.offset >= offset and x.opname != "EXTENDED_ARG"]
        for this, following in itertools.pairwise(rest):
            if this.opname == "CHECK_EXC_MATCH":
                return catches(following.argval)
            if this.opname != "BUILD_TUPLE" and not (this.opname == "LOAD_GLOBAL" and this.argval in others):
                break
        return rest[0].opname != "RERAISE"

    return any(catches(x.offset + 2) for x in instructions if x.opname == "PUSH_EXC_INFO")


def may_make_sets(code: CodeType, names: Names) -> bool:
    """Apart from one that is written out only to be asked what is `in` it."""
    instructions = [x for x in dis.get_instructions(code) if x.opname not in ("EXTENDED_ARG", "PRECALL")]
    only_asks = False  # as within `isinstance(x, set)`
    for this, following in itertools.pairwise(instructions):
        if this.opname.startswith("CALL") or this.argval == "isinstance":
            only_asks = this.argval == "isinstance"
        if this.opname in ("LOAD_GLOBAL", "LOAD_NAME") and this.argval in ("set", "frozenset") and not only_asks:
            return True
        if (this.opname == "BUILD_SET" or type(this.argval) is frozenset) and following.opname != "CONTAINS_OP":
            return True
    has_views = bool({"keys", "items"} & names.attributes)
    return has_views and any(_may_combine_views(instructions, i) for i in range(len(instructions)))


def _may_combine_views(instructions: list[dis.Instruction], i: int) -> bool:
    """Whether this is `x.keys()` or `x.items()` in an expression such as `x.keys() - y`, or kept for one."""
    if instructions[i].argval not in ("keys", "items") or not _loads_method(instructions[i]):
        return False
    height = 1  # of the stack, from the view up
    for instruction in instructions[i + 2 :]:
        if instruction.opname == "BINARY_OP" and height <= 2:
            return True
        if instruction.opname.startswith(("STORE_", "RETURN_VALUE")):
            return height == 1
        if instruction.opname in ("GET_ITER", "CONTAINS_OP") and height == 1:
            break
        if (height := height + _growth(instruction)) < 1:
            break
    return False


def _growth(instruction: dis.Instruction) -> int:
    """Python 3.11 counts a call's arguments at the instruction before it."""
    if instruction.opname == "CALL":
        return -1 - int(instruction.argval)
    return dis.stack_effect(instruction.opcode, instruction.arg, jump=False)


def drops_result(frame: FrameType) -> bool:
    """Of the call that it is making, as `hash(x)` does where it only tests that x can be hashed."""
    operations = frame.f_code.co_code[frame.f_lasti + 2 :: 2]
    return next(dis.opname[x] for x in operations if dis.opname[x] != "CACHE") == "POP_TOP"


def stores_through_names(code: CodeType) -> Iterator[list[str]]:
    """The names in each `a.b.c = …`, such as ["a", "b", "c"]."""
    chain: list[str] = []
    for instruction in dis.get_instructions(code):
        operation, name = instruction.opname, instruction.argval
        if operation in ("STORE_ATTR", "DELETE_ATTR") and chain:
            yield [*chain, name]
        if operation == "LOAD_ATTR" and chain:
            chain = [*chain, name]
        elif operation != "EXTENDED_ARG":
            is_load = operation.startswith(("LOAD_GLOBAL", "LOAD_FAST", "LOAD_DEREF"))
            chain = [name if isinstance(name, str) else name[-1]] if is_load else []


def compares_identities(code: CodeType, module: dict[str, Any]) -> bool:
    """Whether it has an `is` whose right side could be any object, and not only a constant, a class or the like."""

    def is_fixed(before: dis.Instruction, last: dis.Instruction) -> bool:
        if last.opname == "LOAD_ATTR":
            is_member = before.opname == "LOAD_GLOBAL" and issubclass(type(module.get(before.argval)), enum.EnumType)
            return is_member or last.argval == "__class__"
        if last.opname == "LOAD_GLOBAL":  # one that the module lacks is built in
            return issubclass(type(module.get(last.argval, type)), type | enum.Enum | FunctionType)
        if last.opname == "LOAD_DEREF":  # how a dataclass's own __init__ marks an argument that was left out
            return "HAS_DEFAULT_FACTORY" in last.argval
        return last.opname == "LOAD_CONST"

    if dis.opmap["IS_OP"] not in code.co_code[::2]:
        return False
    instructions = list(dis.get_instructions(code))
    tests = (i for i, x in enumerate(instructions) if x.opname == "IS_OP")
    return any(instructions[i].is_jump_target or not is_fixed(*instructions[i - 2 : i]) for i in tests)


def _uses(instructions: list[dis.Instruction]) -> Iterator[tuple[int, tuple[str, Use]]]:
    for i, load in enumerate(instructions):
        if not _loads_attribute(load):
            continue
        first, *others = instructions[i + 1 : i + 6]
        if _loads_method(first) and first.argval in ("append", "extend"):
            yield load.offset, (load.argval, Use.APPEND)
        elif not _loads_one_value(first):
            continue
        elif [x.opname for x in others[:3]] == ["BINARY_OP", "SWAP", "STORE_ATTR"] and others[2].argval == load.argval:
            if type(first.argval) is int and others[0].argrepr in ("+=", "-="):
                yield from ((x.offset, (load.argval, Use.STEP)) for x in (load, others[2]))
        elif next((x.opname for x in others if not _loads_attribute(x)), None) == "COMPARE_OP":
            yield load.offset, (load.argval, Use.COMPARE)


def _asks_for_one_name(instructions: list[dis.Instruction]) -> bool:
    """Whether they are `"name" in x.__dict__`."""
    match instructions:
        case [name, holder, load, test] if test.opname == "CONTAINS_OP" and _loads_attribute(load):
            is_straight = not any(x.is_jump_target for x in (holder, load, test))
            return name.opname == "LOAD_CONST" and type(name.argval) is str and _loads_one_value(holder) and is_straight
    return False


def _loads_one_value(instruction: dis.Instruction) -> bool:
    is_load = instruction.opname.startswith(("LOAD_CONST", "LOAD_SMALL_INT", "LOAD_FAST", "LOAD_GLOBAL", "LOAD_DEREF"))
    return is_load and dis.stack_effect(instruction.opcode, instruction.arg) == 1


def _loads_attribute(instruction: dis.Instruction) -> bool:
    return instruction.opname == "LOAD_ATTR" and not _loads_method(instruction)


def _loads_method(instruction: dis.Instruction) -> bool:
    """One that is loaded like this is called at once, and cannot be kept."""
    is_load = instruction.opname in ("LOAD_ATTR", "LOAD_METHOD")
    return is_load and dis.stack_effect(instruction.opcode, instruction.arg) == 1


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
            first, _, name = name.partition("_FAST_")
            growth = 1 if first == "LOAD" else -1
            yield Step(offset, f"{first}_FAST", argument[0], None, (growth, growth))
            argument, goes_on = argument[1], goes_on - growth
        elif name == "BINARY_OP":
            argument = instruction.argrepr
        name = {"LOAD_SMALL_INT": "LOAD_CONST", "LOAD_FAST_CHECK": "LOAD_FAST"}.get(name, name)
        yield Step(offset, name, argument, jump, (goes_on, jumps))


class Loop(NamedTuple):
    checkpoint: int
    """The offset of a statement that each try passes. Tries are compared there."""
    jumps_there: frozenset[int]
    """Of a loop on one line, newer Pythons report only the jump back."""
    head: int
    live: frozenset[str]
    """The variables whose value at the checkpoint can still be read."""
    same_stack: frozenset[int]
    """While the code stays at these offsets, Python's stack keeps what it had at the checkpoint."""
    over_range: bool
    """If so, that stack holds its iterator, which is a counter that cannot be seen."""
    reads_index: bool
    """Whether it uses the numbers of that range, so that no try can stand for another."""
    counter: str | None
    """A variable that is only stepped by a constant and compared."""


class Flow:
    """The control flow of one function. Steps are given by their position in the list."""

    def __init__(self, code: CodeType) -> None:
        self.code, self.steps = code, list(_steps(code))
        self.position = {step.offset: i for i, step in reversed(list(enumerate(self.steps)))}
        entries = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
        self.handlers = [[e for e in entries if e.start <= step.offset < e.end] for step in self.steps]
        self.depths, self.live = self._depths(), self._live()

    def loops_around(self, offset: int) -> Iterator[Loop]:
        """The innermost first. Those that keep on Python's stack something that cannot be compared are left out."""
        if self.code.co_flags & _SUSPENDING:
            return
        draw = max(i for i, step in enumerate(self.steps) if step.offset <= offset)
        bodies, while_depths = self._bodies(), set()
        for body in sorted((body for body in bodies if draw in body), key=len):
            loop = self._loop(body, draw, [other for other in bodies if other < body and draw not in other])
            # One checkpoint serves all the `while` loops that are directly inside each other.
            if loop and (loop.over_range or self.depths[self.position[loop.head]] not in while_depths):
                yield loop
                while_depths |= set() if loop.over_range else {self.depths[self.position[loop.head]]}

    def _bodies(self) -> list[set[int]]:
        """Of each loop: its head, and all that lies between that and a jump back to it."""
        bodies: dict[int, set[int]] = {}
        sources: dict[int, list[int]] = {i: [] for i in self.depths}
        for i in self.depths:
            for j in self._following(i):
                sources[j].append(i)
        for i in self.depths:
            if (jump := self.steps[i].jump) is not None and (head := self.position[jump]) <= i:
                body = _reached(i, sources.__getitem__, avoiding={head})
                if 0 not in body:  # else it is only the way back from an exception handler
                    bodies.setdefault(head, {head}).update(body)
        return list(bodies.values())

    def _loop(self, body: set[int], draw: int, other_loops: list[set[int]]) -> Loop | None:
        head = min(body)
        over_range, depth = self.steps[head].operation == "FOR_ITER", self.depths[head]
        if over_range and (not self._follows_range(head) or any(self.steps[i].operation in _COLLECTING for i in body)):
            return None
        line_starts = [self.position[start] for start, _ in dis.findlinestarts(self.code) if start in self.position]
        statements = [
            i
            for i in dict.fromkeys([head, *line_starts])
            if i in body and self.depths[i] == depth and not (over_range and i == head)
            if not any(i in other for other in other_loops)
            if i == draw or draw not in _reached(head, self._following, avoiding={i})
        ]
        if not statements or depth != self._depth_between_statements(head):
            return None
        stored = {self.steps[i].argument for i in body if self.steps[i].operation == "STORE_FAST"}
        checkpoint = min(statements, key=lambda i: len(self.live[i] & stored))
        live, target = self.live[checkpoint], self.steps[head + 1]
        return Loop(
            checkpoint=(offset := self.steps[checkpoint].offset),
            jumps_there=frozenset(s.offset for s in self.steps if s.operation == "JUMP_BACKWARD" and s.jump == offset),
            head=self.steps[head].offset,
            live=frozenset({*live, *self.code.co_cellvars, *self.code.co_freevars}),
            same_stack=self._same_stack(checkpoint, head),
            over_range=over_range,
            reads_index=over_range and (target.operation != "STORE_FAST" or target.argument in self.live[head + 2]),
            counter=next(filter(self._is_counter, sorted(stored & live)), None),
        )

    def _same_stack(self, checkpoint: int, head: int) -> frozenset[int]:
        depth = self.depths[checkpoint]
        popped = {i for i, other in self.depths.items() if other < depth}
        popped |= {self.position[e.target] for entries in self.handlers for e in entries if e.depth < depth}
        advancing = {i for i, other in self.depths.items() if other == depth and self.steps[i].operation == "FOR_ITER"}
        ends = [*(step.offset for step in self.steps[1:]), len(self.code.co_code)]
        inside = _reached(checkpoint, self._following, avoiding=popped | advancing - {head})
        return frozenset(offset for i in inside for offset in range(self.steps[i].offset, ends[i], 2))

    def _depth_between_statements(self, i: int) -> int:
        """There the stack holds only the iterators of `for`, and what `with` and `except` keep."""
        offset = self.steps[i].offset
        fors = [s for s in self.steps if s.operation == "FOR_ITER" and s.offset <= offset < (s.jump or 0)]
        return max([0, *(e.depth for e in self.handlers[i]), *(self.depths[self.position[s.offset]] for s in fors)])

    def _follows_range(self, head: int) -> bool:
        """Whether the iterator comes from a call of `range`: that is the first thing loaded onto the stack for it."""
        first = max(i for i in range(head) if self.depths.get(i, 0) < self.depths[head])
        calls = [step.operation for step in self.steps[head - 2 : head]] == ["CALL", "GET_ITER"]
        return calls and self.steps[first][1:3] == ("LOAD_GLOBAL", "range")

    def _successors(self, i: int) -> Iterator[tuple[int, int]]:
        step = self.steps[i]
        if step.operation not in _NO_NEXT and i + 1 < len(self.steps):
            yield i + 1, step.growth[0]
        if step.jump is not None:
            yield self.position[step.jump], step.growth[1]

    def _following(self, i: int) -> list[int]:
        return [*(j for j, _ in self._successors(i)), *(self.position[e.target] for e in self.handlers[i])]

    def _depths(self) -> dict[int, int]:
        """Of the stack before each step."""
        depths = {0: 0}
        for i in (queue := [0]):
            caught = [(self.position[e.target], e.depth + 1 + e.lasti) for e in self.handlers[i]]
            for j, depth in [*((j, depths[i] + growth) for j, growth in self._successors(i)), *caught]:
                if j not in depths:
                    depths[j] = depth
                    queue.append(j)
        return depths

    def _live(self) -> list[set[str]]:
        """For each step, the variables that may be read before they are next assigned."""
        if _SEEING_LOCALS & set(self.code.co_names):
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
                needed = needed.union(*(live[self.position[entry.target]] for entry in self.handlers[i]))
                changed, live[i] = changed or needed != live[i], needed
        return live

    def _is_counter(self, name: str) -> bool:
        uses = [i for i, step in enumerate(self.steps) if "_FAST" in step.operation and step.argument == name]
        loads = [i for i in uses if self.steps[i].operation != "STORE_FAST"]
        if _SEEING_LOCALS & set(self.code.co_names) or not any(map(self._is_stepped, loads)):
            return False
        return all(self._is_stepped(i) or self._is_compared(i) for i in loads)

    def _is_stepped(self, i: int) -> bool:
        """Whether the load at `i` begins a statement like `n += 1`."""
        match [(step.operation, step.argument) for step in self.steps[i : i + 4]]:
            case [("LOAD_FAST", name), ("LOAD_CONST", int()), ("BINARY_OP", sign), ("STORE_FAST", stored)]:
                return stored == name and sign in ("+", "-", "+=", "-=")
        return False

    def _is_compared(self, i: int) -> bool:
        """Whether what is loaded at `i` goes straight into a comparison, on either side."""
        above = 0
        for step in self.steps[i + 1 :]:
            if step.jump is not None or step.operation in ("SWAP", "COPY"):
                break
            if (above := above + step.growth[0]) <= 0:
                return step.operation == "COMPARE_OP" and self.steps[i].operation == "LOAD_FAST"
        return False


def _reached(start: int, following: Callable[[int], list[int]], avoiding: set[int]) -> set[int]:
    reached = {start} - avoiding
    for i in (queue := list(reached)):
        queue += (fresh := set(following(i)) - reached - avoiding)
        reached |= fresh
    return reached
