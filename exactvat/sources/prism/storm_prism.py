"""A PRISM program, written again without constants, formulas or renaming, so that floats cannot change it.

Storm has parsed the text, so it is well formed. Storm also parses each expression here, but works none of them out.
"""

from __future__ import annotations

import functools
import itertools
import math
import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

from exactvat.errors import InputError, quoted
from exactvat.sources.prism.storm_floats import Rewriter, Variable, check_start, integral
from exactvat.sources.prism.storm_limits import REWRITING
from exactvat.sources.prism.storm_terms import AND, NOT, OR, ZERO, Term, apply, at, is_value, joined, shown, variables
from exactvat.sources.prism.storm_values import Valuation, exact, written
from exactvat.wording import listed, option

_NAME = re.compile(r"(?<!\w)(?<!\d\.)[A-Za-z_]\w*")
_MODULE = re.compile(r"\bmodule\s+(\w+)\b(?:\s*=\s*(\w+)\s*\[([^\]]*)\])?(.*?)\bendmodule\b", re.DOTALL)
_DECLARATION = re.compile(r"\s*(\w+)\s*:\s*(?:\[(.*?)\.\.(.*)\]|(\w+))\s*(?:init\b(.*))?", re.DOTALL)
_GLOBAL = re.compile(r"\bglobal\b([^;]*);")
_REWARDS = re.compile(r'\brewards\b\s*(?:"([^"]*)")?(.*?)\bendrewards\b', re.DOTALL)
_ACTION = re.compile(r"\s*(\[[^\]]*\])?(.*)", re.DOTALL)
_OPERATORS = {
    "PLUS": "+",
    "MINUS": "-",
    "TIMES": "*",
    "DIVIDE": "/",
    "POWER": "pow",
    "MODULO": "%",
    "EQUAL": "=",
    "IFF": "=",
    "NOT_EQUAL": "≠",
    "XOR": "≠",
    "AND": AND,
    "OR": OR,
    "NOT": NOT,
    "LESS": "<",
    "LESS_OR_EQUAL": "≤",
    "GREATER": ">",
    "GREATER_OR_EQUAL": "≥",
    **{name.upper(): name for name in ("min", "max", "floor", "ceil", "ite")},
}


class PrismProgram:
    def __init__(self, stormpy: Any, parsed: Any, text: str, fixed: Mapping[str, Term], rewards: bool) -> None:
        self._rewriter, self._known, self._terms = Rewriter(), dict(fixed), dict[str, Term]()
        self._parser = stormpy.expressions.ExpressionParser(parsed.expression_manager)
        self._parser.set_identifier_mapping(
            {x.name: x.get_expression() for x in parsed.expression_manager.get_variables()}
        )
        self._integers = {c.name for c in parsed.constants if c.type.is_integer}
        self._parameters = [c.name for c in parsed.constants if not c.defined and c.name not in fixed]
        self.reward_names: list[str] = []
        self._state_rewards: list[tuple[str, Term]] = []
        # Names in quotes are set aside, so that none is taken for a keyword.
        text = re.sub(r'("[^"\n]*")|//[^\r\n]*', lambda m: m[1] or "", text)
        self._quoted: list[str] = re.findall(r'"([^"]*)"', text)
        numbers = itertools.count()
        text = self._expanded(re.sub(r'"[^"]*"', lambda _: f'"{next(numbers)}"', text))

        # Every range is known before any condition is rewritten.
        text = _GLOBAL.sub(lambda m: f"global {self._declaration(m[1])};", text)
        text = _MODULE.sub(lambda m: self._module(m, commands=False), text)
        self._enabled = self._guards_by_action(text)
        text = _MODULE.sub(lambda m: self._module(m, commands=True), text)
        text = re.sub(r"\binit\b((?:(?!\binit\b)[^;])*)\bendinit\b", lambda m: self._initial(m[1]), text)
        text = re.sub(r'(\blabel\b\s*"?\w+"?\s*=)([^;]*)', lambda m: m[1] + self._discrete(m[2]), text)
        text = _REWARDS.sub(lambda m: self._rewards(m) if rewards else "", text)
        self._observables: dict[str, Term] = {}
        text = re.sub(r'\bobservable\b\s*("?\w+"?)\s*=([^;]*)', self._observable, text)
        self._observed = _NAME.findall(" ".join(re.findall(r"\bobservables\b(.*?)\bendobservables\b", text, re.DOTALL)))
        text += "".join(f"\nconst double {name};" for name in self._parameters)
        self.text = re.sub(r'"(\d+)"', lambda m: f'"{self._quoted[int(m[1])]}"', text)

    def confirm(self, states: list[Valuation]) -> None:
        self._rewriter.confirm(states)
        if self._parameters:
            self._rewriter.confirm_sums(states)

    def observations(self, states: list[Valuation]) -> list[str]:
        """What each state shows. Storm reports wrong values for all but one `observable` line."""
        if clashes := [name for name in self._observed if self._observables.get(name, name) != name]:
            raise InputError(f"two observables have the name {quoted(clashes[0])}")
        seen = [{name: state[name] for name in self._observed} for state in states]
        for name, term in self._observables.items():
            for observation, x in zip(seen, _evaluated(f"the observable {quoted(name)}", term, states), strict=True):
                observation[name] = x
        return list(map(written, seen))

    def rewarded(self, states: list[Valuation], rewards: list[str]) -> list[Valuation]:
        """Those that meet the guard of a state reward."""
        met = [_evaluated("a reward's guard", guard, states) for name, guard in self._state_rewards if name in rewards]
        return [state for state, *holds in zip(states, *met, strict=True) if any(holds)]

    def _expanded(self, text: str) -> str:
        """Formulas are expanded before modules are renamed, as PRISM does it."""
        formula = re.compile(r"\bformula\s+(\w+)\s*=([^;]*);")
        formulas = dict(formula.findall(text))

        def expand(part: str) -> str:
            REWRITING.spend(len(part))
            return _NAME.sub(lambda m: f"({expand(formulas[m[0]])})" if m[0] in formulas else m[0], part)

        def body(name: str) -> str:
            _, base, renaming, own = modules[name]
            if not base:
                return re.sub(r"(\[[\w\s]*\]|^)((?:(?!\[[\w\s]*\]).)*)", lambda m: m[1] + expand(m[2]), own, flags=re.S)
            names = dict(re.findall(r"(\w+)\s*=\s*(\w+)", renaming))
            if renamed := sorted(formulas.keys() & {*names, *names.values()}):
                raise InputError(f"module {quoted(name)} renames the formula {listed(renamed)}; rename its variables")
            return _NAME.sub(lambda m: names.get(m[0], m[0]), body(base))

        self._definitions: dict[str, str] = dict(re.findall(r"\bconst\b[^;=]*?(\w+)\s*=([^;]*);", text))
        text = re.sub(r"\bconst\b[^;]*;", "", formula.sub("", text))
        modules = {module[0]: module for module in _MODULE.findall(text)}
        self._expand = expand
        return _MODULE.sub(lambda m: f"module {m[1]} {body(m[1])} endmodule", text)

    def _module(self, module: re.Match[str], commands: bool) -> str:
        rewrite = self._command if commands else self._declaration
        items = filter(None, map(str.strip, module[4].split(";")))
        body = "".join(f"{rewrite(x) if x.startswith('[') == commands else x};\n" for x in items)
        return f"module {module[1]}\n{body}endmodule"

    def _declaration(self, text: str) -> str:
        name, low, high, kind, start = _parts(_DECLARATION, text)
        bounds: Any = None if kind else tuple(self._rewriter.constant(self._term(x)) for x in (low, high))
        limits, endless = bounds and (int(bounds[0]), int(bounds[1])), (-math.inf, math.inf)
        self._rewriter.declared[name] = Variable(kind == "bool", limits, open_start=endless if kind == "int" else None)
        first = self._rewriter.constant(self._term(start)) if start else None
        if isinstance(first, Fraction):
            check_start(name, limits or endless, int(first), int(first))
        initial = "" if first is None else f" init {_text(first)}"
        return f"{name} : {kind or f'[{_text(bounds[0])}..{_text(bounds[1])}]'}{initial}"

    def _initial(self, text: str) -> str:
        return f"init {_text(self._rewriter.initial(self._term(text)))} endinit"

    def _guards_by_action(self, text: str) -> dict[str, Term]:
        """An action is enabled when each module that has it has an enabled command; a blank one, when any has."""
        found: dict[str, dict[str, list[Term]]] = {}
        for module in _MODULE.finditer(text):
            for action, guard in re.findall(r"^(\[[^\]]*\])(.*?)->", module[4], re.DOTALL | re.MULTILINE):
                found.setdefault(_bare(action), {}).setdefault(module[1], []).append(self._term(guard))
        return {
            action: joined(AND if action else OR, [joined(OR, guards) for guards in modules.values()])
            for action, modules in found.items()
        }

    def _command(self, text: str) -> str:
        action, rest = _parts(_ACTION, text)
        condition, _, rest = rest.partition("->")
        guard, chances, branches, updates = self._term(condition), [], [], []
        given = apply(AND, guard, self._enabled[_bare(action)]) if _bare(action) else guard
        while rest:
            chance = "1"
            if not re.match(r"\s*(\(\s*\w+\s*'|true\s*($|\+))", rest):
                chance, rest = _before_colon(rest)
            update, *others = _split(rest, "+", 1)
            branches.append([x.strip()[1:-1].split("=", 1) for x in _split(update, "&") if x.strip() != "true"])
            chances.append(self._term(chance))
            rest = "".join(others)
        for term, assignments, taken in zip(chances, branches, self._rewriter.command(chances, given), strict=True):
            changes = " & ".join(f"({name}={self._discrete(x, taken)})" for name, x in assignments)
            updates.append(f"{_text(self._rewriter.quantity(term, given))} : {changes or 'true'}")
        return f"{action} {_text(self._rewriter.discrete(guard))} -> {' + '.join(updates)}"

    def _rewards(self, block: re.Match[str]) -> str:
        items = []
        self.reward_names.append(title := self._quoted[int(block[1])] if block[1] else "")
        for item in filter(str.strip, block[2].split(";")):
            action, rest = _parts(_ACTION, item)
            guard, value = map(self._term, _before_colon(rest))
            if not action:
                self._state_rewards.append((title, guard))
            given = self._enabled.get(_bare(action), False) if action else True
            value = self._rewriter.quantity(value, apply(AND, given, guard))
            guard = self._rewriter.discrete(guard, given)
            items.append(f"{action or ''} {_text(guard)} : {_text(value)};\n")
        name = f'"{block[1]}"' if block[1] else ""
        return f"rewards {name}\n{''.join(items)}endrewards"

    def _observable(self, line: re.Match[str]) -> str:
        """`observations` evaluates it, so Storm need not."""
        name = self._name(line[1])
        self._observables[name] = self._term(line[2])
        return f"observable {line[1]} = {name if name in self._rewriter.declared else 'true'}"

    def _name(self, text: str) -> str:
        return self._quoted[int(text[1:-1])] if text.startswith('"') else text

    def _discrete(self, text: str, given: Term = True) -> str:
        return _text(self._rewriter.discrete(self._term(text), given))

    def _term(self, text: str) -> Term:
        if (text := text.strip()) not in self._terms:
            full = self._expand(text)
            if "%" in full:  # a choice of remainders that was written out must not be taken for `mod`
                full = full.replace(">=", ">= 0 + ")
            self._terms[text] = self._converted(self._parser.parse_from_string(full))
        return self._terms[text]

    def _converted(self, expression: Any) -> Term:
        if expression.is_variable():
            if (name := str(expression.get_identifier())) in self._definitions and name not in self._known:
                term = self._term(self._definitions[name])
                self._known[name] = integral(f"the constant {quoted(name)}", term) if name in self._integers else term
            return self._known.get(name, name)
        if expression.is_literal():
            return expression.evaluate_as_bool() if expression.has_boolean_type() else Fraction(str(expression))
        kind, operands = _kind(expression), _operands(expression)
        if kind == "IMPLIES":
            return apply(OR, apply(NOT, self._converted(operands[0])), self._converted(operands[1]))
        if kind not in _OPERATORS:
            raise InputError(f"{quoted(str(expression), 120)} has no exact value")
        if kind in ("AND", "OR", "PLUS"):
            while _kind(operands[0]) == kind:
                operands[:1] = _operands(operands[0])
            return joined(_OPERATORS[kind], list(map(self._converted, operands)))
        if kind == "ITE" and (pair := _mod_operands(expression)):
            return apply("mod", *map(self._converted, pair))
        terms = list(map(self._converted, operands))
        return apply(_OPERATORS[kind], *([ZERO] if kind == "MINUS" and len(terms) == 1 else []), *terms)


def _bare(action: str) -> str:
    return action[1:-1].strip()


def _kind(expression: Any) -> str:
    try:
        return str(expression.operator.name) if expression.is_function_application else ""
    except ValueError:  # stormpy has no name for log and the like
        return ""


def _operands(expression: Any) -> list[Any]:
    return list(map(expression.get_operand, range(expression.arity)))


def _mod_operands(choice: Any) -> list[Any]:
    """Storm parses `mod` into a choice of remainders, by which mod(-3, 3) is 3."""
    test, remainder, other = _operands(choice)
    if _kind(remainder) != "MODULO":
        return []
    x, y = _operands(remainder)
    return [x, y] if (str(test), str(other)) == (f"({x} >= 0)", f"({remainder} + {y})") else []


def _parts(pattern: re.Pattern[str], text: str) -> tuple[Any, ...]:
    if not (match := pattern.fullmatch(text)):
        raise InputError(f"cannot read {quoted(text.strip(), 120)}")
    return match.groups()


def _split(text: str, mark: str, most: int | None = None) -> list[str]:
    """At marks outside brackets."""
    depth, cuts = 0, [-1]
    for found in re.finditer(f"[(){mark}]", text):
        depth += (found[0] == "(") - (found[0] == ")")
        if found[0] == mark and not depth:
            cuts.append(found.start())
            if len(cuts) - 1 == most:
                break
    return [text[a + 1 : b] for a, b in itertools.pairwise([*cuts, len(text)])]


def _before_colon(text: str) -> tuple[str, str]:
    """Split at the first colon that belongs to no question mark."""
    for colon in re.finditer(":", text):
        if (head := text[: colon.start()]).count("?") == head.count(":"):
            return head, text[colon.end() :]
    raise InputError(f"cannot read {quoted(text.strip(), 120)}")


def _text(term: Term) -> str:
    return shown(term, _literal)


def _literal(x: Fraction) -> str:
    """With a decimal point, Storm reads a number of any length exactly."""
    if x.denominator == 1 and abs(x) <= 2**53:
        return f"({x})" if x < 0 else str(x)
    return f"({x.numerator}.0/{x.denominator}.0)"


def _evaluated(title: str, term: Term, states: list[Valuation]) -> Iterator[Term]:
    names = variables(term)
    if unknown := set(names) - states[0].keys():
        raise InputError(f"{title} has a parameter; give {listed(sorted(unknown))} with {option('set')}")

    @functools.cache
    def value(*point: Any) -> Term:
        state = dict(zip(names, exact(point), strict=True))
        if not is_value(result := at(term, state)):
            raise InputError(f"{title} has no value in {quoted(written(state), 120)}")
        return result

    return (value(*map(state.get, names)) for state in states)
