"""What every deciding function returns, and the one way in which each gets there."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from functools import cached_property, partial
from typing import Any, Generic, Self, TypeVar

from exactvat.certificate.format import Certificate, Proof
from exactvat.errors import UndecidedError
from exactvat.exact.work import OutOfWorkError, Work
from exactvat.model.phrases import written_point
from exactvat.theory import remarks, text
from exactvat.theory.subject import Subject

Evidence = TypeVar("Evidence")
About = TypeVar("About", bound=Subject[Any])

NO_POINT = "no admissible values of the parameters were found; fix some with --set"
NO_FAILING_POINT = (
    "the claim fails for parameters in general, but at none of the admissible points that were tried; "
    "fix the parameters with --set"
)


class Verdict(StrEnum):
    HOLDS = "holds"
    FAILS = "fails"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Finding(Generic[Evidence]):
    """One attempt at a question, over the field of the subject's weights. It fails if it has a witness."""

    proof: Callable[[], Proof]
    witness: Callable[[], Evidence] | None = None
    length: int = 0
    """Of the witness, where shorter is better."""


class Result:
    """Anything that has a report. Notebooks show that, not the `repr`."""

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


@dataclass(frozen=True, kw_only=True, eq=False)
class Decision(Result, Generic[Evidence]):
    """True if the claim holds and false if it fails. Asking that of an unknown verdict raises `UndecidedError`."""

    claim: str = field(repr=False)
    """What a certificate calls it if it holds. If it fails, "not-" comes first."""
    subject: Subject[Any] = field(repr=False)
    verdict: Verdict
    witness: Evidence | None = None
    point: dict[str, Fraction] = field(default_factory=dict, repr=False)
    """The values of the parameters at which the witness was found."""
    reason: str | None = None
    """Why the verdict is unknown."""
    prove: Callable[[], Proof] = field(default=dict, repr=False)

    @classmethod
    def of(
        cls, claim: str, subject: About, attempt: Callable[[About, Work], Finding[Evidence]], limit: int, **more: Any
    ) -> Self:
        """What holds for rational functions holds at every admissible point. What fails for them needs a point."""
        result = partial(cls, claim=claim, subject=subject, **more)
        if subject.admissible_point is None:
            return result(verdict=Verdict.UNKNOWN, reason=NO_POINT)
        work = Work(limit)
        try:
            failures = [(general := attempt(subject, work), subject)]
            if general.witness is None:
                return result(verdict=Verdict.HOLDS, prove=general.proof)
            if subject.parameters:
                failures = []
                for instance in subject.instances():
                    if (found := attempt(instance, work)).witness:
                        failures.append((found, instance))
                        if found.length <= general.length:  # a special point may hide the shortest witness
                            break
            for found, instance in sorted(failures, key=lambda failure: failure[0].length)[:1]:
                witness = found.witness and found.witness()
                return result(verdict=Verdict.FAILS, witness=witness, point=instance.public_point, prove=found.proof)
        except OutOfWorkError:
            return result(verdict=Verdict.UNKNOWN, reason=out_of_work(limit))
        except UndecidedError as error:
            return result(verdict=Verdict.UNKNOWN, reason=str(error))
        return result(verdict=Verdict.UNKNOWN, reason=NO_FAILING_POINT)

    def __bool__(self) -> bool:
        if self.verdict is Verdict.UNKNOWN:
            raise UndecidedError(f"the verdict is unknown: {self.reason}")
        return self.verdict is Verdict.HOLDS

    @cached_property
    def certificate(self) -> Certificate:
        """The proof of the verdict, yes or no, made when first asked for."""
        if self:
            return self.subject.certificate(self.claim, self.subject.admissible_point or {}, self.prove())
        return self.subject.certificate(f"not-{self.claim}", self.point, self.prove())

    @property
    def notes(self) -> list[str]:
        return []

    def question(self) -> str:
        """The claim as a clause that can follow "whether"."""
        raise NotImplementedError

    def explanation(self) -> tuple[str, Iterable[str]]:
        """The start of the first line of a verdict that is known, and the lines after it."""
        raise NotImplementedError

    def __str__(self) -> str:
        body: Iterable[str]
        if self.verdict is Verdict.UNKNOWN:
            headline, body = f"Unknown: it is not decided whether {self.question()}", [f"Reason: {self.reason}."]
        else:
            headline, body = self.explanation()
            headline += f" when {written_point(self.point)}" if self.point else remarks.everywhere(self.subject)
        return text.report(headline, remarks.qualifiers(self.subject), body, self.notes)


def out_of_work(limit: int) -> str:
    return f"the limit of {limit:,} units of work was reached; raise it with --limit"


@contextmanager
def limited(limit: int) -> Iterator[Work]:
    """For a construction, which has no verdict to call unknown and so raises `UndecidedError`."""
    try:
        yield Work(limit)
    except OutOfWorkError:
        raise UndecidedError(out_of_work(limit)) from None
