"""What every deciding function returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from exactvat.certificate.format import Certificate
from exactvat.errors import UndecidedError


class Verdict(StrEnum):
    HOLDS = "holds"
    FAILS = "fails"
    UNKNOWN = "unknown"


@dataclass(frozen=True, kw_only=True, eq=False)
class Decision:
    """True if the claim holds and false if it fails. Asking that of an unknown verdict raises `UndecidedError`."""

    verdict: Verdict
    reason: str | None = None
    """Why the verdict is unknown."""
    certify: Callable[[], Certificate] | None = field(default=None, repr=False)

    def __bool__(self) -> bool:
        if self.verdict is Verdict.UNKNOWN:
            raise UndecidedError(f"the verdict is unknown: {self.reason}")
        return self.verdict is Verdict.HOLDS

    @cached_property
    def certificate(self) -> Certificate:
        """The proof of the verdict, yes or no, made when first asked for."""
        if self.certify is None:
            raise UndecidedError(f"an unknown verdict has no certificate: {self.reason}")
        return self.certify()
