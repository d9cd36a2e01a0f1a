"""The environment variables that a program was made with, which are in force whenever it runs."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator


class Environment:
    def __init__(self) -> None:
        self._own: dict[str, str] | None = None

    @contextlib.contextmanager
    def in_force(self) -> Iterator[None]:
        """A constructor may change them, and the working folder too. No step can see that folder."""
        outside = dict(os.environ)
        try:
            with contextlib.chdir(os.curdir):
                _set(outside if self._own is None else self._own)
                yield
        finally:
            self._own = dict(os.environ)
            _set(outside)


def _set(variables: dict[str, str]) -> None:
    if (now := dict(os.environ)) != variables:
        for name in now.keys() - variables.keys():
            del os.environ[name]
        os.environ.update(variables.items() - now.items())
