"""The models that a suite names: where each is, how it is read, and what a report says of it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from exactvat.auditing.suite import Suite, check_keys
from exactvat.errors import InputError, located
from exactvat.model.base import Model
from exactvat.model.building.python_numbers import to_rational
from exactvat.model.names import unknown_name
from exactvat.options import Kind, Option
from exactvat.pictures.diagrams import small_svg
from exactvat.sources.loading import GYM, Snapshot, read_all
from exactvat.sources.options import READING, Reading
from exactvat.theory.core import caveats

MOST_REPAIRS_SHOWN = 50
MODEL_KEYS = (Option("file", Kind.TEXT, required=True), *READING)


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    file: str
    """As the suite gives it."""
    path: Path | str
    options: dict[str, Any]

    @classmethod
    def named(cls, name: str, suite: Suite) -> Source:
        """A name that is not under [models] is a file."""
        entry = suite.models.get(name, name)
        options = dict(entry) if isinstance(entry, dict) else {"file": entry}
        with located(f"model {name}"):
            check_keys(options, MODEL_KEYS)
        if (file := options.pop("file")).startswith(GYM):
            return cls(name, file, file, options)
        if name not in suite.models and not Path(name).suffix:
            raise unknown_name("model", name, suite.models)
        return cls(name, file, suite.folder.absolute() / file, options)

    @cached_property
    def snapshot(self) -> Snapshot:
        return Snapshot(self.path)

    @property
    def is_file(self) -> bool:
        """Only then does the hash cover all that the model comes from."""
        return isinstance(self.path, Path)

    @cached_property
    def model(self) -> Model:
        try:
            return self._read(strict=True)
        except InputError as error:
            message = str(error).replace(str(self.path), self.file, 1)
            if "strict" in self.options or not self._loads_with_repairs():
                raise InputError(message) from None
            raise InputError(f"{message}; to allow repairs, give this model strict = false") from None

    def _read(self, **defaults: Any) -> Model:
        return read_all([self.snapshot], Reading(**defaults | self.options))[0]

    def _loads_with_repairs(self) -> bool:
        try:
            return bool(self._read(strict=False))
        except InputError:
            return False

    def description(self) -> dict[str, Any]:
        model, repairs = self.model, self.model.provenance.repairs
        largest = sorted(repairs, key=lambda repair: -repair.change)[:MOST_REPAIRS_SHOWN]
        return {
            "sizes": model.sizes,
            "qualifiers": list(caveats.source_qualifiers([model.provenance], [self.name])),
            "repaired_rows": len(repairs),
            "repairs": [[repair.place, str(to_rational(repair.change))] for repair in largest],
            "diagram": small_svg(model),
        }
