"""Whether a bundle still speaks of today's suite, files and code."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from exactvat.auditing.claims import kinds_of
from exactvat.auditing.folder import MANIFEST, SUITE, sha256
from exactvat.auditing.sources import Source
from exactvat.auditing.suite import Claim, Suite, read_suite
from exactvat.certificate import checker
from exactvat.errors import InputError, InvalidCertificateError
from exactvat.model.native.files import FilePath, read_bytes
from exactvat.options import Kind
from exactvat.sources.programs.names import ProgramName
from exactvat.theory.core import layout
from exactvat.theory.core.decision import Result
from exactvat.verification import CheckedBundle, checked_bundle, comparing_with
from exactvat.wording import option_name, whole_number


@dataclass(frozen=True)
class Freshness(Result):
    """True if a bundle is up to date, and false if it is stale. If that cannot be told, `bool` raises."""

    changes: list[str]
    """What is no longer as it was audited."""
    unconfirmed: list[str]
    """The claims that have neither a certificate nor a hash of all their inputs, such as a test of a program."""
    bundle: CheckedBundle

    def _holds(self) -> bool:
        return not self.changes

    def _why_unknown(self) -> str | None:
        if self.changes or not self.unconfirmed:
            return None
        return "no change was found, but some claims were broken or have no certificate, so one could go unseen"

    def __str__(self) -> str:
        if self.changes:
            return layout.report("Stale: the bundle is not about today's files", [], (f"  {x}" for x in self.changes))
        if reason := self._why_unknown():
            return layout.report(f"Unknown: {reason}", [], (f"  {name}" for name in self.unconfirmed))
        claim = "Up to date: every file has its hash, and every certificate is about today's models"
        return layout.report(claim, [], [f"The checker says {str(self.bundle).splitlines()[0]}"])


def up_to_date(
    suite: FilePath, bundle: FilePath, *, allow_code: bool = False, checker_limit: int = checker.LIMIT
) -> Freshness:
    """Whether an audit's bundle is still about today's suite, files and code. Nothing is written.

    Each file that the suite names must have the hash that it had. Code that those files import, and packages, may have
    changed: programs are run again, and must still do what each certificate says. It raises `InvalidCertificateError`
    if the bundle itself is not valid.

    Args:
        suite: The TOML file, where it lies beside today's models.
        bundle: The folder that `audit` wrote.
        allow_code: Run the files, modules and interpreters that the suite names.
        checker_limit: The checker's most effort for all the proofs together.

    Cost: that of `check_bundle`, and of reading each model once for each claim.

    >>> from exactvat import audit, save, zoo
    >>> save(zoo.even(), "model.json")
    >>> _ = Path("suite.toml").write_text('claims = [{check = "reversible", models = "model.json"}]')
    >>> _ = audit("suite.toml", "bundle"), save(zoo.golden_mean(), "model.json")
    >>> up_to_date("suite.toml", "bundle").changes
    ['model.json has changed']
    """
    whole_number(option_name("checker_limit"), checker_limit)
    written, folder = read_suite(suite), Path(bundle).absolute()
    asked: list[tuple[Any, Any]] = []  # for each certificate: how its models are read, and its claim

    def note(certificate: Any, readings: Any, question: Any) -> list[str]:
        asked.append((readings, question))
        return []

    checked = checked_bundle(folder, checker_limit, note)
    if read_bytes(folder / SUITE) != written.data:
        return Freshness(["the suite has changed"], [], checked)
    manifest = json.loads(read_bytes(folder / MANIFEST))
    sources = {entry["name"]: Source.named(entry["name"], written, allow_code) for entry in manifest["sources"]}
    if changes := list(dict.fromkeys(_changed_files(manifest, written, sources))):
        return Freshness(changes, [], checked)
    places = {source.file: source.path for source in sources.values()}
    root = written.folder.absolute()
    compare = comparing_with(lambda x: (places.get(x["file"], root / x["file"]), x.get("python")), allow_code)
    certificates = (folder / entry["certificate"] for entry in manifest["claims"] if entry["certificate"])
    with contextlib.chdir(root):  # where a program's modules and its interpreter are looked for
        for path, (readings, question) in zip(certificates, asked, strict=True):
            try:
                compare(checker.decode(read_bytes(path)), readings, question)
            except InvalidCertificateError as error:
                changes.append(str(error).replace(f"{root}{os.sep}", ""))
            except checker.UnreadableError as error:
                raise InputError(f"{folder}: {error}") from None
    unconfirmed = [
        claim.name
        for claim, entry in zip(written.claims, manifest["claims"], strict=True)
        if entry["certificate"] is None and not _has_only_files(claim, entry, sources)
    ]
    return Freshness(list(dict.fromkeys(changes)), unconfirmed, checked)


def _changed_files(manifest: dict[str, Any], suite: Suite, sources: Mapping[str, Source]) -> Iterator[str]:
    for entry in manifest["sources"]:
        source = sources[entry["name"]]
        file = source.path if source.is_file else ProgramName.of(str(source.path)).file
        if file and not Path(file).exists():
            yield f"{entry['file']} is gone"
        elif source.snapshot.sha256 != entry["sha256"]:
            yield f"{entry['file']} has changed"
    for claim, entry in zip(suite.claims, manifest["claims"], strict=True):
        for key, stated in entry.get("files", {}).items():
            if key in claim.table and not (suite.folder / claim.table[key]).exists():
                yield f"{claim.table[key]} is gone"
            elif key not in claim.table or sha256(read_bytes(suite.folder / claim.table[key])) != stated:
                yield f"{claim.table.get(key, key)} has changed"


def _has_only_files(claim: Claim, entry: dict[str, Any], sources: Mapping[str, Source]) -> bool:
    """Whether the bundle has a hash of all that the claim's answer came from."""
    if entry["verdict"] in ("error", "fault"):
        return False
    kinds = kinds_of(claim)
    unhashed = [key for key, kind in kinds.items() if kind is Kind.FILE and key not in entry.get("files", {})]
    is_code = not all(name in sources and sources[name].is_repeatable for name, _ in claim.inputs)
    return not (unhashed or is_code or Kind.ENVIRONMENT in kinds.values())
