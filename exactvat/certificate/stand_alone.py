"""The checker as the one file that an auditor reads and runs: the modules of its package, one after another."""

from __future__ import annotations

import ast
import functools
import importlib.util
import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from exactvat.certificate import checker
from exactvat.certificate.checker.kernel.theorems import Rule
from exactvat.model.names import unknown_name

_COMMAND = checker.main.__module__
_IMPORT = re.compile(r"^(from \S+ )?import (\([^)]*\)|.*)", re.MULTILINE)


class _Module(NamedTuple):
    summary: str
    needs: list[str]
    """The modules of the checker that it imports."""
    imports: list[tuple[str, str]]
    """From the standard library: a module or "", and a name."""
    body: str


def checker_source(claim: str | None = None) -> str:
    """With a `claim`, only the kernel and the layers that its rule uses."""
    if claim is not None and claim not in [*checker.CLAIMS, "all"]:
        raise unknown_name("claim", claim, checker.CLAIMS)
    is_whole = claim is None or claim == "all"
    wanted = _read(checker.__name__).needs if is_whole else list(_modules_of(checker.CLAIMS[str(claim)]))
    command = _read(_COMMAND)  # its docstring comes first, and its code last
    names = dict.fromkeys(_after_their_needs([*command.needs, *wanted]))
    modules = [_read(name) for name in names if name != _COMMAND]
    sections = [
        f'"""{command.summary}\n"""\n\n{_imports([*modules, command])}\n\n',
        *(f"# ==== {module.summary} ====\n{module.body}\n\n\n" for module in modules),
        f'{command.body}\n\n\nif __name__ == "__main__":\n    sys.exit(main())\n',
    ]
    return "".join(sections).replace("\nIS_WHOLE = True ", f"\nIS_WHOLE = {is_whole} ")


def _modules_of(rule: Rule) -> Iterator[str]:
    for premise in rule.premises:
        yield from _modules_of(premise)
    yield rule.conclude.__module__


def _after_their_needs(names: list[str]) -> Iterator[str]:
    for name in names:
        yield from dict.fromkeys(_after_their_needs(_read(name).needs))
        yield name


@functools.cache
def _read(name: str) -> _Module:
    module = importlib.import_module(name)
    text = inspect.getsource(module)
    end = max(statement.end() for statement in _IMPORT.finditer(text))
    head, needs, imports = ast.parse(text[:end]), [], []
    for node in head.body:
        if isinstance(node, ast.ImportFrom) and node.level:
            for relative in [node.module] if node.module else [alias.name for alias in node.names]:
                needs.append(importlib.util.resolve_name("." * node.level + relative, module.__package__))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            imports += [(getattr(node, "module", ""), ast.unparse(alias)) for alias in node.names]
    return _Module(str(ast.get_docstring(head, clean=False)).rstrip(), needs, imports, text[end:].strip())


def _imports(modules: list[_Module]) -> str:
    names = defaultdict(list)
    for library, name in sorted({pair for module in modules for pair in module.imports}):
        names[library].append(name)
    lines = [f"from __future__ import {', '.join(names.pop('__future__'))}", ""]
    lines += [f"import {name}" for name in names.pop("")]
    return "\n".join([*lines, *(f"from {library} import {', '.join(names[library])}" for library in names)])
