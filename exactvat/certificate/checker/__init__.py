"""The checker: a kernel, and one file for each layer. It imports only the standard library.

`stand_alone.py` joins these files into one. So no two have the same name at their top level, and they use one another
only through names that they import.
"""

# Importing a layer adds its rules to CLAIMS.
from . import (  # noqa: F401
    agents,
    anticipation,
    beliefs,
    congruence,
    decoding,
    integers,
    invariants,
    lists,
    nonnegative,
    parameters,
    reversibility,
    value,
)
from .bundles import BUNDLE, verdict_of, verify_bundle
from .distance import PLAIN_NUMBER
from .kernel.certificates import FILE_KEYS, FORMAT, READING_KEYS, Verified, describe, verify
from .kernel.command import main
from .kernel.reading import LIMIT, InvalidError, LimitError, UnreadableError, decode
from .kernel.theorems import CLAIMS
from .solver import query
from .suites import EVERY_CLAIM, MODEL_KEYS, QUESTIONS

__all__ = [
    "BUNDLE",
    "CLAIMS",
    "EVERY_CLAIM",
    "FILE_KEYS",
    "FORMAT",
    "LIMIT",
    "MODEL_KEYS",
    "PLAIN_NUMBER",
    "QUESTIONS",
    "READING_KEYS",
    "InvalidError",
    "LimitError",
    "UnreadableError",
    "Verified",
    "decode",
    "describe",
    "main",
    "query",
    "verdict_of",
    "verify",
    "verify_bundle",
]
