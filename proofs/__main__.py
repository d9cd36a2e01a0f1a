"""Replay every counterexample and identity. With --write, store the certificates anew first."""

import json
import sys
from pathlib import Path

from exactvat.certificate import checker
from proofs.counterexamples import COUNTEREXAMPLES
from proofs.identities import IDENTITIES

FOLDER = Path(__file__).parent / "certificates"

for example in COUNTEREXAMPLES:
    for claim, result in example():
        path = FOLDER / f"{example.__name__}.{claim}.json"
        if "--write" in sys.argv:
            result.certificate.save(path)
        stored, fresh = json.loads(path.read_bytes()), json.loads(json.dumps(result.certificate))
        for certificate in (stored, fresh):
            checker.verify(certificate, expect=claim)
        if stored["models"][0] != fresh["models"][0]:
            sys.exit(f"{path.name} is about another model")
        print(f"verified  {path.name}")

for identity in IDENTITIES:
    sides = list(identity())
    if not sides or any(left != right for left, right in sides):
        sys.exit(f"{identity.__name__} is false")
    print(f"proved    {identity.__name__}: {len(sides)} identities. {identity.__doc__}")
