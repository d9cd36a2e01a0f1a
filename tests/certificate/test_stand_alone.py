"""The one file that `exactvat checker` prints, whole or for one claim."""

import ast
import json
import subprocess
import sys
from collections import Counter
from types import ModuleType

import pytest

import exactvat as xv
from exactvat.certificate.stand_alone import checker_source
from exactvat.cli.running import run
from tests.certificate.support import checker
from tests.conftest import ROOT, checker_file

STORED = sorted([*ROOT.glob("tests/released/*/certificates/*.json"), *ROOT.glob("proofs/certificates/*.json")])
TREE = ast.parse(checker_source())


def test_it_imports_only_the_standard_library():
    nodes = list(ast.walk(TREE))
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    assert {module.partition(".")[0] for module in modules} <= sys.stdlib_module_names
    assert not any(isinstance(node, ast.Assert) for node in nodes), "python -O would drop it"


def test_no_layer_hides_a_name_of_another():
    names = Counter(node.name for node in TREE.body if isinstance(node, ast.FunctionDef | ast.ClassDef))
    targets = (
        node.targets[0] if isinstance(node, ast.Assign) else node.target
        for node in TREE.body
        if isinstance(node, ast.Assign | ast.AnnAssign)
    )
    names.update(
        name.id
        for target in targets
        for name in ast.walk(target)
        if isinstance(getattr(name, "ctx", None), ast.Store) and isinstance(name, ast.Name)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_it_has_every_claim_of_the_package():
    assert checker.CLAIMS.keys() == xv.certificate.checker.CLAIMS.keys()


def test_only_derive_makes_a_theorem():
    def makes_one(node):
        return isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Theorem"

    assert [top.name for top in TREE.body if any(map(makes_one, ast.walk(top)))] == ["derive"]


def test_the_checker_for_equivalence_is_short(capsys):
    assert run(["checker", "--for", "equivalent"]) == 0
    assert len(capsys.readouterr().out.splitlines()) <= 450


def test_an_unknown_claim_has_no_checker():
    with pytest.raises(xv.InputError, match="did you mean 'equivalent'"):
        checker_source("equivelent")


@pytest.mark.parametrize(
    "source", {checker_source(claim): claim for claim in checker.CLAIMS}.items(), ids=lambda pair: pair[1]
)
def test_a_reduced_checker_agrees_with_the_whole_one_or_says_what_it_lacks(source):
    exec(source[0], vars(reduced := ModuleType("reduced")))
    assert source[1] in reduced.CLAIMS
    for path in STORED:
        certificate = json.loads(path.read_bytes())
        try:
            verified = reduced.verify(certificate)
        except reduced.LimitError as error:
            assert "lacks the layer" in str(error)
            assert certificate["claim"] not in reduced.CLAIMS or certificate["point"]
        else:
            assert reduced.describe(certificate, verified) == checker.describe(certificate, checker.verify(certificate))


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("equivalent.json", 0),
        ("not-equivalent.json", 0),
        ("equivalent.parameters.json", 3),
        ("distance.grid.json", 3),
        ("", 3),
    ],
)
def test_the_exit_codes_of_a_reduced_checker(name, code):
    command = [
        sys.executable,
        "-I",
        "-S",
        checker_file("equivalent"),
        ROOT / "tests/released/0.2.0/certificates" / name,
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == code and result.stdout.startswith("UNKNOWN: this checker lacks" if code else "VALID")
