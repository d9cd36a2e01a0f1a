"""Running a program's own code with scripted draws."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from exactvat.errors import InputError, quoted
from exactvat.sources.loading import load


def replay(source: str, steps: Sequence[tuple[str | None, Sequence[int]]], **options: Any) -> list[str]:
    """Run a program once, with each draw falling as a script says. `equiv --replay` writes tests that call this.

    Args:
        source: A name that begins with "gym:" or "py:".
        steps: The beginning, with None for its action, and then each action. Each has the outcomes of its draws,
            counted from 0 among those that are possible and differ.
        options: Those of `load`.

    Cost: one run of each step.

    >>> replay("gym:FrozenLake-v1", [(None, []), ("2", [1])])
    ["0 with info {'prob': 1}", "1 with info {'prob': 0.3333333333333333}"]
    """
    if (program := getattr(load(source, **options), "_program", None)) is None:
        raise InputError(f"{quoted(source)} is no program")
    return list(program.replayed(steps))
