"""The checker as the one file that an auditor reads and runs."""

from importlib.resources import files


def checker_source() -> str:
    return files("exactvat.certificate").joinpath("checker.py").read_text(encoding="utf-8")
