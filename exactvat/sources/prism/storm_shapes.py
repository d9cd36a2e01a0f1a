"""The JSON types of a JANI model's parts. Storm takes some wrong ones for an empty list, and crashes on others."""

from __future__ import annotations

from typing import Any

from exactvat.errors import InputError, abridged, quoted

_LISTS = "actions automata constants variables functions parameters locations transient-values edges destinations"
_VALUES = "exp left right if then else value initial-value lower-bound upper-bound body length ref"
_TYPES: dict[str, tuple[str, tuple[type, ...]]] = {
    **dict.fromkeys([*_LISTS.split(), "assignments", "args", "elements"], ("a list", (list,))),
    **dict.fromkeys(_VALUES.split(), ("an expression", (str, int, float, dict))),
    **dict.fromkeys(("type", "base"), ("a type", (str, dict))),
    **dict.fromkeys(("guard", "probability", "restrict-initial"), ("an object", (dict,))),
}


def check_shapes(node: Any, path: str = "") -> None:
    if isinstance(node, list):
        for i, item in enumerate(node):
            if item is None and path.endswith(("args", "elements")):
                raise InputError(f"{abridged(path[1:], 120)}[{i}]: expected an expression, found null")
            check_shapes(item, f"{path}[{i}]")
    elif isinstance(node, dict):
        for key, value in node.items():
            if key in _TYPES and not isinstance(value, _TYPES[key][1]):
                place = abridged(f"{path}.{key}"[1:], 120)
                raise InputError(f"{place}: expected {_TYPES[key][0]}, found {quoted(value)}")
            if key in _TYPES:  # the rest is never rewritten, and may be another tool's own
                check_shapes(value, f"{path}.{key}")
