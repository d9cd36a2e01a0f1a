"""Which programs may share this process. An import can change a library in ways that nothing can undo."""

from __future__ import annotations

from pathlib import Path

from exactvat.sources.programs.names import ProgramName

_places: list[str] | None = None
"""The files and modules of the programs so far. None in a process of the user's own, whose programs may rely on it."""


def keep_programs_apart() -> None:
    global _places
    _places = []


def needs_own_process(name: ProgramName) -> bool:
    """The first program runs here, and so do others of its file or module."""
    if _places is None:
        return False
    _places.append(str(Path(name.file).resolve()) if name.file else name.place)
    return _places[-1] != _places[0]
