"""From a suite to its bundle."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from exactvat.auditing import reports
from exactvat.auditing.answers import Answer, mishap, settle
from exactvat.auditing.claims import kinds_of
from exactvat.auditing.folder import CERTIFICATES, CHECKER, JUNIT, MANIFEST, REPORT, SUITE, Folder, file_name, sha256
from exactvat.auditing.results import Audit, Entry
from exactvat.auditing.sources import Source
from exactvat.auditing.suite import Claim, Suite, read_suite
from exactvat.auditing.workers import completed, workers
from exactvat.certificate.checker import LIMIT
from exactvat.errors import InputError, UndecidedError
from exactvat.model.native.files import FilePath, json_text, read_bytes
from exactvat.options import Kind
from exactvat.progress import report
from exactvat.wording import called_from, option_name, whole_number

_DIED = Answer("fault", "Its worker died twice; no verdict was reached. It may have run out of memory.")


def audit(
    suite: FilePath,
    output: FilePath,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    allow_code: bool = False,
    checker_limit: int = LIMIT,
) -> Audit:
    """Settle every claim of a suite, and write a bundle of certificates and reports that an outsider can verify.

    Args:
        suite: A TOML file of models and claims.
        output: The bundle's folder. An answer that is there already, from the same inputs, is kept.
        jobs: How many processes settle claims.
        scheduler: The address of a Dask cluster to settle them on instead.
        allow_code: Run the files, modules and interpreters that the suite names.
        checker_limit: The checker's most effort for each proof. Beyond it, that claim is unknown.

    Cost: each claim's question, and the check of its certificate.

    >>> from pathlib import Path
    >>> from exactvat import save, zoo
    >>> save(zoo.even(), "even.json")
    >>> _ = Path("suite.toml").write_text('claims = [{check = "reversible", models = "even.json"}]')
    >>> audit("suite.toml", "bundle").tally
    '1 claim: 1 as expected'
    """
    whole_number(option_name("jobs"), jobs, least=1)
    whole_number(option_name("checker_limit"), checker_limit)
    if jobs > 1 and scheduler is not None:
        raise InputError(f"{option_name('jobs')} has no use with {option_name('scheduler')}: a cluster has its workers")
    written, folder = read_suite(suite), Folder(output)
    with workers(min(jobs, max(2, len(written.claims))), scheduler) as deaths:
        folder.open()
        run = _Run(written, folder, allow_code)
        pending = {claim.name: job for claim in written.claims if (job := run.prepare(claim, checker_limit))}
        for name, outcome in completed(settle, pending, deaths):
            run.finish(pending[name][0], *(outcome or (_DIED, None)))
    return run.close()


class _Run:
    def __init__(self, suite: Suite, folder: Folder, allow_code: bool) -> None:
        self.suite, self.folder = suite, folder
        self.source: Callable[[str, bool], Source] = functools.cache(
            lambda name, is_agent: replace(Source.named(name, suite, allow_code), is_agent=is_agent)
        )
        self.keys: dict[str, str] = {}
        self.files: dict[str, dict[str, str]] = {}
        self.entries: dict[str, Entry] = {}

    @called_from("suite")
    def prepare(self, claim: Claim, checker_limit: int) -> tuple[Any, ...] | None:
        """The arguments of `settle`, unless the claim is finished already."""
        report(f"reading the models of {claim.name}")
        try:
            kinds, sources = kinds_of(claim), [self.source(*each) for each in claim.inputs]
            files = {key: read_bytes(self.suite.folder / claim.table[key]) for key in kinds if kinds[key] is Kind.FILE}
            asked = {key: value for key, value in claim.table.items() if key != "expect"}
            self.files[claim.name] = {key: sha256(data) for key, data in files.items()}
            inputs = [(s.file, s.snapshot.sha256, s.options) for s in sources], self.files[claim.name]
            key = self.keys[claim.name] = self.folder.key(asked, inputs)
            repeatable = all(source.is_repeatable for source in sources) and Kind.ENVIRONMENT not in kinds.values()
            if repeatable and (kept := self.folder.recall(file_name(claim.name), key)):
                self._enter(claim, Answer(**kept), reused=True)
                return None
            return claim, [source.model for source in sources], files, checker_limit
        except Exception as error:
            self.finish(claim, mishap(error), None)
            return None

    def finish(self, claim: Claim, answer: Answer, certificate: bytes | None) -> None:
        lasting = answer.verdict in ("holds", "fails") or certificate is not None
        self.folder.store(file_name(claim.name), self.keys[claim.name] if lasting else "", asdict(answer), certificate)
        self._enter(claim, answer, reused=False)

    def _enter(self, claim: Claim, answer: Answer, reused: bool) -> None:
        path = f"{CERTIFICATES}/{file_name(claim.name)}" if answer.proved else None
        self.entries[claim.name] = Entry(claim, answer, path, reused, self.files.get(claim.name, {}))
        report(
            f"{len(self.entries):,} of {len(self.suite.claims):,} claims settled",
            len(self.entries) / len(self.suite.claims),
        )

    def _described(self, source: Source) -> dict[str, Any]:
        name, key = _record_of(source.name), self.folder.key(source.file, source.snapshot.sha256, source.options)
        if not source.is_repeatable or (description := self.folder.recall(name, key)) is None:
            self.folder.store(name, key, description := source.description())
        return {"file": source.file, "sha256": source.snapshot.sha256, **description}

    @called_from("suite")
    def close(self) -> Audit:
        report("writing the report")
        models, claims = {}, self.suite.claims
        for name, is_agent in dict.fromkeys(each for claim in claims for each in claim.inputs):
            with contextlib.suppress(InputError, UndecidedError):  # its claims say why
                models[name] = self._described(self.source(name, is_agent))
        result = Audit(self.suite.title, self.folder.path, [self.entries[claim.name] for claim in claims], models)
        files = {REPORT: reports.page(result), JUNIT: reports.junit(result), CHECKER: self.folder.checker}
        files[SUITE] = self.suite.data
        hashes = {name: sha256(data) for name, data in files.items()}
        hashes |= {e.certificate: self.folder.hashes[file_name(e.name)] for e in result.entries if e.certificate}
        kept = {*(file_name(claim.name) for claim in claims), *map(_record_of, models)}
        self.folder.close(kept, {**files, MANIFEST: json_text(reports.manifest(result, hashes))})
        return result


def _record_of(model: str) -> str:
    return f"model.{file_name(model)}"
