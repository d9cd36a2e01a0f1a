"""The exceptions that exactvat raises on purpose."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class ExactvatError(Exception):
    """The base of every error below."""


class InputError(ExactvatError, ValueError):
    """A model, file or option is wrong. The message gives the place and the value."""


class ImpossibleHistoryError(InputError):
    """A history has probability zero, so nothing can be inferred from it."""


class UndecidedError(ExactvatError):
    """An answer was asked of a question whose verdict is unknown."""


class InvalidCertificateError(ExactvatError):
    """A certificate does not prove what it claims, or is about other models."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` in front of the message of any input error raised inside."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None


def quoted(value: object, width: int = 60) -> str:
    """A user's value, safe to print and short enough for a message."""
    return abridged(repr(value), width)


def abridged(text: str, width: int = 60) -> str:
    return text if len(text) <= width else f"{text[: width // 2]}...{text[-width // 4 :]}"


def extra(module: str, name: str) -> Any:
    """Import a module that only one of the package's extras installs."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(f"this needs {module}; in exactvat's folder, run: pip install '.[{name}]'") from None
