"""A JANI model, written again without constants or functions, and with expressions that floats cannot change.

Storm has parsed the text, so it is well formed.
"""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from exactvat.errors import InputError, quoted
from exactvat.sources.prism.storm_floats import NO_VALUE, Rewriter, Variable, check_start, integral
from exactvat.sources.prism.storm_limits import REWRITING
from exactvat.sources.prism.storm_terms import AND, NOT, ONE, OR, RELATIONS, ZERO, Term, apply, subterms, truncated
from exactvat.sources.prism.storm_values import Valuation
from exactvat.wording import counted

_BINARY = (AND, OR, *RELATIONS, "+", "-", "*", "/", "%", "pow", "min", "max")
_DIGIT = 10**9


class JaniProgram:
    def __init__(self, text: str, fixed: Mapping[str, Term]) -> None:
        self.document = model = json.loads(text, parse_float=Fraction)
        constants = model.get("constants", [])
        model["constants"] = [
            {"name": c["name"], "type": "real"} for c in constants if "value" not in c and c["name"] not in fixed
        ]
        model.pop("properties", None)
        model.pop("metadata", None)
        top = _Scope(model, None, {c["name"]: c for c in constants if "value" in c}, fixed)
        self._scopes = [top, *(_Scope(automaton, top, top.constants, fixed) for automaton in model["automata"])]
        if all(part.get("restrict-initial", {}).get("exp", True) is True for part in (model, *model["automata"])):
            for scope in self._scopes:
                scope.refuse_endless_starts()
        self.text = json.dumps(model, ensure_ascii=False, default=float)  # no fraction is left in an expression

    def confirm(self, states: list[Valuation]) -> None:
        staged = any(scope.staged for scope in self._scopes)
        for scope in self._scopes:
            if staged and scope.rewriter.needs_states:
                raise InputError(
                    "assignments with an index pass through states that cannot be checked; "
                    "give every variable bounds, and divide only by constants, inside floor or ceil"
                )
            scope.rewriter.confirm(states)
            if self.document["constants"]:
                scope.rewriter.confirm_sums(states)

    def hidden(self, states: list[Valuation]) -> list[str]:
        """No part of a state's name: transient variables, and the location of an automaton that never leaves it."""
        places = [name for name in states[0] if name.startswith("_loc_")]
        transient = [x["name"] for x in self.document.get("variables", []) if x.get("transient")]
        return transient + [name for name in places if all(state[name] == states[0][name] for state in states)]

    def rewarded(self, states: list[Valuation], rewards: list[str]) -> list[Valuation]:
        """Those that have a state reward."""
        return [state for state in states if any(str(state.get(name, 0)) != "0" for name in rewards)]


class _Scope:
    """Rewrites the model's own declarations, or an automaton, in place."""

    def __init__(self, part: Any, outer: _Scope | None, constants: dict[str, Any], fixed: Mapping[str, Term]) -> None:
        self.constants, self.known, self.staged = constants, dict(fixed), False
        self.rewriter: Rewriter = Rewriter(dict(outer.rewriter.declared) if outer else {})
        self.declarations: dict[str, Any] = dict(outer.declarations) if outer else {}
        self.functions: dict[str, Any] = dict(outer.functions) if outer else {}
        self.functions |= {function["name"]: function for function in part.pop("functions", [])}
        for variable in part.get("variables", []):
            self._declare(variable, f"{part['name']}_" if outer else "")
        if start := part.get("restrict-initial"):
            start["exp"] = _json(self.rewriter.initial(self._term(start["exp"])))
        if outer:
            self._automaton(part)
            self._keep_variables(part)

    def refuse_endless_starts(self) -> None:
        """Storm would list them until memory ran out."""
        for name, variable in self.declarations.items():
            declared = self.rewriter.declared[name]
            if "initial-value" not in variable and not declared.boolean and not declared.bounds:
                raise InputError(f"the variable {quoted(name)} has neither an initial value nor both bounds")

    def _declare(self, variable: Any, prefix: str) -> None:
        kind, bounds = _element_type(variable["type"]), []
        for key in ("lower-bound", "upper-bound"):
            if isinstance(kind, dict) and key in kind and not _is_real(kind):
                kind[key] = _json(self.rewriter.constant(self._term(kind[key])))
                bounds.append(kind[key])
        if (name := variable["name"]) in self.declarations or name in self.constants or name in self.known:
            raise InputError(f"the name {quoted(name)} is declared twice")
        self.declarations[name] = variable
        limits = (bounds[0], bounds[1]) if len(bounds) == 2 else None
        ends = kind if isinstance(kind, dict) else {}
        span = (ends.get("lower-bound", -math.inf), ends.get("upper-bound", math.inf))
        stored = kind != "bool" and not _is_real(kind) and not variable.get("transient")
        free = stored and not limits and "initial-value" not in variable
        self.rewriter.declared[name] = Variable(kind == "bool", limits, prefix + name, span if free else None)
        if "initial-value" in variable:
            variable["initial-value"] = _json(start := self._start(self._term(variable["initial-value"]), name))
            for x in subterms(start):
                if stored and isinstance(x, Fraction):
                    check_start(name, span, int(x), int(x))

    def _start(self, term: Term, name: str) -> Term:
        if isinstance(term, tuple) and term[0] == "av":
            return ("av", *(self._start(x, name) for x in term[1:]))
        return self.rewriter.quantity(term) if self._holds_reals(name) else self.rewriter.constant(term)

    def _automaton(self, automaton: Any) -> None:
        place = f"_loc_{automaton['name']}"
        self.rewriter.declared[place] = Variable()
        inside: dict[str, Term] = {}
        for number, location in enumerate(automaton["locations"]):
            inside[location["name"]] = ("=", place, Fraction(number))
            self._assign(location.get("transient-values", []), inside[location["name"]])
        for edge in automaton["edges"]:
            given = inside[edge["location"]]
            if "guard" in edge:
                guard = self._term(edge["guard"]["exp"])
                edge["guard"], given = {"exp": _json(self.rewriter.discrete(guard, given))}, apply(AND, given, guard)
            self._assign(edge.get("assignments", []), given)
            chances = [
                self._term(to["probability"]["exp"]) if "probability" in to else ONE for to in edge["destinations"]
            ]
            for to, chance, taken in zip(
                edge["destinations"], chances, self.rewriter.command(chances, given), strict=True
            ):
                if "probability" in to:
                    to["probability"]["exp"] = _json(self.rewriter.quantity(chance, given))
                self._assign(to.get("assignments", []), taken)

    def _keep_variables(self, automaton: Any) -> None:
        """Storm makes a constant of a variable that no edge assigns, and then works out powers of it in floats."""
        unreached = "_" + max((location["name"] for location in automaton["locations"]), key=len)
        same = [{"ref": name, "value": name} for name, x in self.declarations.items() if not x.get("transient")]
        automaton["locations"].append({"name": unreached})
        automaton["edges"].append(
            {"location": unreached, "destinations": [{"location": unreached, "assignments": same}]}
        )

    def _assign(self, assignments: list[Any], given: Term) -> None:
        for assignment in assignments:
            self.staged |= bool(assignment.get("index"))
            target = assignment["ref"]
            while not isinstance(target, str):
                target["index"] = _json(self.rewriter.discrete(self._term(target["index"]), given))
                target = target["exp"]
            assignment["value"] = _json(self._value(self._term(assignment["value"]), target, given))

    def _value(self, term: Term, name: str, given: Term) -> Term:
        if isinstance(term, tuple) and term[0] == "av":
            return ("av", *(self._value(x, name, given) for x in term[1:]))
        return self.rewriter.quantity(term, given) if self._holds_reals(name) else self.rewriter.discrete(term, given)

    def _holds_reals(self, name: str) -> bool:
        return _is_real(_element_type(self.declarations[name]["type"]))

    def _term(self, node: Any, bound: Mapping[str, Term] | None = None) -> Term:
        REWRITING.spend()
        if isinstance(node, str):
            return bound[node] if bound and node in bound else self._named(node)
        if not isinstance(node, dict):
            return node if isinstance(node, bool) else Fraction(node)

        def part(key: str) -> Term:
            return self._term(node[key], bound)

        match name := node.get("op", node.get("constant")):
            case "ite":
                test = part("if")
                if isinstance(test, bool):  # ends a recursion
                    return part("then" if test else "else")
                return apply(name, test, part("then"), part("else"))
            case "⇒":
                return apply(OR, apply(NOT, part("left")), part("right"))
            case "¬" | "floor" | "ceil":
                return apply(name, part("exp"))
            case "trc":
                return truncated(part("exp"))
            case "abs":
                return apply("max", x := part("exp"), apply("-", ZERO, x))
            case "sgn":
                positive = apply("ite", apply(">", x := part("exp"), ZERO), ONE, ZERO)
                return apply("ite", apply("<", x, ZERO), -ONE, positive)
            case "call":
                function = self.functions[node["function"]]
                if len(node["args"]) != (count := len(function["parameters"])):
                    raise InputError(f"the function {quoted(node['function'])} takes {counted(count, 'argument')}")
                pairs = zip(function["parameters"], node["args"], strict=True)
                arguments = {p["name"]: _typed("argument", p, self._term(x, bound)) for p, x in pairs}
                return _typed("function", function, self._term(function["body"], arguments))
            case "av":
                return (name, *(self._term(x, bound) for x in node["elements"]))
            case "ac":
                REWRITING.spend(max(0, length := _json(self.rewriter.constant(part("length")))))
                scopes = ({**(bound or {}), node["var"]: Fraction(i)} for i in range(length))
                return ("av", *(self._term(node["exp"], scope) for scope in scopes))
            case "aa":
                return _element(part("exp"), part("index"))
        if name not in _BINARY:
            raise InputError(f"{quoted(name)} has no exact value")
        return apply(name, part("left"), part("right"))

    def _named(self, name: str) -> Term:
        if variable := self.declarations.get(name):
            if self._holds_reals(name) or (variable.get("transient") and _element_type(variable["type"]) != "bool"):
                raise InputError(f"Storm would read the variable {quoted(name)} in floats; write out its value instead")
            return name
        if name in self.constants and name not in self.known:
            self.known[name] = _typed("constant", self.constants[name], self._term(self.constants[name]["value"]))
        return self.known.get(name, name)


def _typed(what: str, declaration: Any, term: Term) -> Term:
    kind = _element_type(declaration["type"])
    return term if kind == "bool" or _is_real(kind) else integral(f"the {what} {quoted(declaration['name'])}", term)


def _element(array: Term, index: Term) -> Term:
    if not isinstance(array, tuple) or array[0] == "aa":
        return ("aa", array, index)
    if array[0] == "ite":
        return apply("ite", array[1], _element(array[2], index), _element(array[3], index))
    found = NO_VALUE  # for an index outside the array
    for i, element in enumerate(array[1:]):
        found = apply("ite", apply("=", index, Fraction(i)), element, found)
    return found


def _element_type(kind: Any) -> Any:
    return _element_type(kind["base"]) if isinstance(kind, dict) and kind["kind"] == "array" else kind


def _is_real(kind: Any) -> bool:
    return (kind["base"] if isinstance(kind, dict) else kind) not in ("int", "bool")


def _json(term: Term) -> Any:
    if isinstance(term, Fraction):
        if term.denominator == 1 and abs(term) <= 2**53:
            return int(term)
        return {"op": "/", "left": _real(term.numerator), "right": _real(term.denominator)}
    if not isinstance(term, tuple):
        return term
    name, operands = term[0], list(map(_json, term[1:]))
    if name == "av":
        return {"op": name, "elements": operands}
    keys = {"ite": ("if", "then", "else"), "aa": ("exp", "index")}.get(name, ("left", "right"))
    return {"op": name, **dict(zip(keys if operands[1:] else ["exp"], operands, strict=True))}


def _real(whole: int) -> Any:
    """In pieces that a float holds. They have a decimal point, or Storm would combine them in 64 bits."""
    if abs(whole) < _DIGIT:
        return float(whole)
    high, low = divmod(whole, _DIGIT)
    return {"op": "+", "left": {"op": "*", "left": _real(high), "right": float(_DIGIT)}, "right": float(low)}
