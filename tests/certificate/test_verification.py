"""`check` and `check_bundle` read the files again, and find the certificate's models in them."""

import json
import re
from pathlib import Path

import pytest

import exactvat as xv
from exactvat import (
    InputError,
    InvalidCertificateError,
    check,
    equivalent,
    load,
    quotient,
)
from tests.certificate.support import NEGATIVE, ZEROS, assert_rejected, folder_of, machine, model, sealed, toml, valid
from tests.conftest import CASES


def audited(models, claim):
    Path("suite.toml").write_text(f"models = {toml(models)}\nclaims = [{toml(claim)}]")
    xv.audit("suite.toml", "out")
    return {path.relative_to("out").as_posix(): path.read_text() for path in Path("out").glob("[!.]*/*.json")} | {
        path.name: path.read_text(encoding="utf-8") for path in Path("out").glob("[!.]*.*")
    }


def test_a_model_file_cannot_pose_as_weights():
    xv.save(model(NEGATIVE), "x.json")
    forged = valid(ZEROS) | {"sources": [{"weights": xv.load("x.json").provenance.sha256}, {}]}
    with pytest.raises(xv.InvalidCertificateError, match="no safetensors file"):
        xv.check(forged, "x.json")


def test_a_bundle_cannot_leave_out_an_option_of_the_suite():
    rows = "state 0 init\n action 0\n  1 : 1\nstate 1\n action 0\n  2 : 1\nstate 2 end\n action 0\n  2 : 1"
    Path("x.drn").write_text(f"@type: DTMC\n@model\n{rows}\n")
    claim = {"check": "classify", "models": "x", "class": "last-output-is-state"}
    files = audited({"x": {"file": "x.drn"}}, claim)
    forged = sealed(files | {"suite.toml": files["suite.toml"].replace('"x.drn"', '"x.drn", observe = "labels"')})
    assert xv.check_bundle(folder_of(files), "x.drn")
    with pytest.raises(xv.InvalidCertificateError, match=r"misstates|is not the model"):
        xv.check_bundle(folder_of(forged), "x.drn")


def test_a_bundle_cannot_rename_the_other_model():
    """Names that are rotated in the left model fit, and those rotated in the right one do not."""
    for name, shares in (("x", "123"), ("y", "312")):
        xv.save(model(machine(", ".join(f"s a {y} s {x}/6" for y, x in enumerate(shares)))), f"{name}.json")
    rotation = {"0": "1", "1": "2", "2": "0"}
    assert not xv.equivalent(xv.load("x.json"), xv.load("y.json"), rename=rotation)
    files = audited({}, {"check": "equiv", "models": ["y.json", "x.json"], "rename": rotation})
    other = {'"x.json"': '"y.json"', '"y.json"': '"x.json"'}
    forged = {name: re.sub(r'"[xy]\.json"', lambda found: other[found[0]], text) for name, text in files.items()}
    assert json.loads(forged["manifest.json"])["claims"][0]["verdict"] == "holds"
    with pytest.raises(xv.InvalidCertificateError, match="hash differs"):
        xv.check_bundle(folder_of(sealed(forged)), "x.json", "y.json")


def test_a_certificate_is_bound_to_its_files():
    paths = [CASES / "tiger.json", CASES / "tiger_noisier.json"]
    honest = equivalent(*map(load, paths)).certificate
    assert str(check(honest)).count("not verified") == 2
    assert check(honest, *paths).sources_verified and check(honest, *paths[::-1]).sources_verified
    with pytest.raises(InvalidCertificateError, match="hash differs"):
        check(honest, paths[0], paths[0])
    # A true proof about other models, under these files' hashes.
    forged = equivalent(load(paths[0]), load(paths[0])).certificate | {"sources": honest["sources"]}
    with pytest.raises(InvalidCertificateError, match=r"tiger_noisier\.json is not the model"):
        check(forged, *paths)
    with pytest.raises(InvalidCertificateError, match="misstates"):
        check(honest | {"sources": [source | {"repaired_rows": 3} for source in honest["sources"]]}, *paths)
    with pytest.raises(InputError, match="about 2 models"):
        check(honest, paths[0])


def test_repairs_and_options_cannot_be_hidden():
    for name, row in (("a", "0.000004 1"), ("b", "1/250001 250000/250001")):
        Path(f"{name}.pomdp").write_text(f"states: 1 actions: 1 observations: 2 T: 0 identity O: 0 {row}")
    honest = equivalent(load("a.pomdp"), load("b.pomdp", ignore_rewards=True)).certificate
    statement = check(honest, "a.pomdp", "b.pomdp").statement
    assert "largest_repair" in statement and "ignore_rewards" in statement
    assert_rejected(honest | {"sources": [{"file": "production.pomdp"}, {}]}, "only in part")
    with pytest.raises(InvalidCertificateError, match="misstates"):
        check(honest | {"sources": [{}, {}]}, "a.pomdp", "b.pomdp")


def test_a_file_that_was_not_read_is_not_called_verified():
    honest = quotient(load(CASES / "tiger.json")).certificate
    text = str(check(honest | {"sources": honest["sources"][:1] * 2}, CASES / "tiger.json"))
    assert (text.count("verified against"), text.count("not verified")) == (1, 1)
