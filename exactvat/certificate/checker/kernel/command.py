"""Verify an exactvat certificate, with nothing but Python's standard library.

    python -I -S checker.py CERTIFICATE_OR_BUNDLE [--expect CLAIM] [--smtlib FILE] [--limit UNITS]

Exit 0: the proof is valid. Exit 1: it is not, or it proves another claim or verdict than the expected one. Exit 2: the
file is no certificate. Exit 3: nothing is verified, for lack of effort, of a solver's answer or of one of the layers.
It cannot tell whether a certificate's models are the ones that you mean: `exactvat check CERTIFICATE MODEL...` does.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from .certificates import describe, verify
from .reading import IS_WHOLE, LIMIT, InvalidError, UnreadableError, decode, layer
from .theorems import CLAIMS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("certificate", type=Path)
    parser.add_argument("--expect", choices=[*CLAIMS, "all"] if IS_WHOLE else None, metavar="CLAIM", help="require it")
    parser.add_argument("--smtlib", type=Path, metavar="FILE", help="write here what is left to a solver")
    parser.add_argument("--limit", type=int, default=LIMIT, metavar="UNITS", help=f"the most effort ({LIMIT:_})")
    arguments = parser.parse_args()
    try:
        if arguments.certificate.is_dir():
            return int(layer("bundles")(parser, arguments))
        certificate = decode(arguments.certificate.read_bytes())
        print(describe(certificate, verified := verify(certificate, arguments.expect, arguments.limit)))
        if verified.doubts and arguments.smtlib:
            layer("solvers")(verified, arguments.limit, arguments.smtlib)
    except (OSError, UnreadableError) as error:
        print(f"error: {arguments.certificate}: {error}", file=sys.stderr)
        return 2
    except InvalidError as error:
        print(f"INVALID: {error}")
        return 1
    except MemoryError as error:
        print(f"UNKNOWN: {str(error) or 'out of memory, so nothing is verified'}")
        return 3
    return 3 if verified.doubts else 0
