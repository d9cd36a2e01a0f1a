"""Checking a certificate, and that it is about the files that it names."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from exactvat.certificate import checker
from exactvat.certificate.format import source_entry
from exactvat.errors import InputError, InvalidCertificateError
from exactvat.formats import load
from exactvat.model.document import to_document
from exactvat.model.files import FilePath, read_bytes
from exactvat.model.names import unknown_name
from exactvat.model.transducer import Transducer
from exactvat.progress import report
from exactvat.theory.matching import matched


@dataclass(frozen=True)
class Checked:
    claim: str
    statement: str
    digests: tuple[str, ...]
    sources_verified: bool
    """Whether the models were read again and found to be the ones in the certificate."""
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


def check(
    certificate: Mapping[str, Any] | FilePath, *models: Transducer | FilePath, expect: str | None = None
) -> Checked:
    """Run the stand-alone checker on a certificate or its file. Raises `InvalidCertificateError` unless it is valid.

    Given the models or their files, it also verifies that the certificate is about them.

    >>> from exactvat import equivalent, zoo
    >>> check(equivalent(zoo.even(), zoo.golden_mean()).certificate, zoo.even(), zoo.golden_mean()).claim
    'not-equivalent'
    """
    if expect is not None and expect not in checker.PROOF_KEYS:
        raise unknown_name("claim", expect, checker.PROOF_KEYS)
    report("checking the proof")
    try:
        document = dict(certificate) if isinstance(certificate, Mapping) else checker.decode(read_bytes(certificate))
        verified = checker.verify(document, expect)
    except checker.UnreadableError as error:
        place = "certificate" if isinstance(certificate, Mapping) else os.fspath(certificate)
        raise InputError(f"{place}: {error}") from None
    except checker.InvalidError as error:
        raise InvalidCertificateError(str(error)) from None
    if models:
        _verify_sources(document, models)
    text = checker.describe(document, verified, sources_verified=bool(models))
    return Checked(verified.claim, verified.statement, tuple(verified.digests), bool(models), text)


def _verify_sources(certificate: dict[str, Any], given: Sequence[Transducer | FilePath]) -> None:
    sources, is_quotient = certificate["sources"], certificate["claim"] == "quotient"
    if len(given) != 2 and not (is_quotient and len(given) == 1):
        raise InputError(f"give {'one model or two' if is_quotient else 'both models'} or none, not {len(given)}")
    hashes = [
        model.provenance.sha256 if isinstance(model, Transducer) else hashlib.sha256(read_bytes(model)).hexdigest()
        for model in given
    ]
    if (
        len(given) == 2
        and None not in hashes
        and hashes[::-1] == [source.get("sha256") for source in sources] != hashes
    ):
        given, hashes = given[::-1], hashes[::-1]
    labels = [
        f"the {s} model" if isinstance(m, Transducer) else os.fspath(m)
        for s, m in zip(("left", "right"), given, strict=False)
    ]
    models = list(map(_read_again, given, labels, hashes, sources))
    if len(models) == 2:
        try:
            models[:] = matched(*models, **certificate["options"])[:2]
        except (InputError, TypeError, ValueError) as error:
            raise InvalidCertificateError(f"its options do not fit these models: {error}") from None
    elif certificate["options"]:
        raise InvalidCertificateError("a quotient has no options for matching names")
    for label, model, embedded in zip(labels, models, certificate["models"], strict=False):
        if to_document(model) != embedded:
            raise InvalidCertificateError(f"{label} is not the model in the certificate")


def _read_again(given: Transducer | FilePath, label: str, sha256: str | None, source: dict[str, Any]) -> Transducer:
    """The model under the options that `source` states, if all that `source` says of it is true."""
    if source.get("sha256", sha256) != sha256:
        raise InvalidCertificateError(f"{label} is not the file that the certificate was made from: its hash differs")
    try:
        model = given if isinstance(given, Transducer) else load(given, format=source.get("format"))
        if source.get("ignore_rewards"):
            model = model.without_rewards()
        model = model.substitute({k: v for k, v in source.get("set", {}).items() if k in model.parameters})
    except (AttributeError, TypeError) as error:
        raise InvalidCertificateError(f"a source has a value of the wrong type: {error}") from None
    # A model that was built, not read, has no file to compare; and a file may be renamed.
    if "sha256" in source and source_entry(model.provenance) | {"file": None} != source | {"file": None}:
        raise InvalidCertificateError(f"the certificate misstates the options or repairs of {label}")
    return model
