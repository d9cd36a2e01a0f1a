"""A bundle passes only if it holds just the proofs of what its suite asks, about one model for each source."""

import json
from pathlib import Path

import pytest

import exactvat as xv
from exactvat.certificate import checker
from exactvat.cli.running import run
from tests.certificate.test_false_claims import (
    ABSORBING,
    AGNOSTIC,
    APART,
    ASK_NEAR,
    ASK_SAFE,
    ECHO,
    FAIR,
    GOOD,
    LATE_ONE,
    NEAR,
    ONE,
    SAFE,
    SAME,
    SMALLEST,
    THIRD,
    ZEROS,
    bundle,
    claiming,
    differ,
    distance,
    exit_code,
    folder_of,
    machine,
    sealed,
)
from tests.certificate.test_statements import LATE, MISLEADING, SIDE_ROAD, stored, through


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("B1-misspelt-key", 'unknown key "input-moore"'),
        ("B2-post-selected-string", 'may not have post_selected = "goal"'),
        ("B3-class-all", 'may not have class = "all"'),
        ("C-contradiction", "different models"),
    ],
)
def test_a_misleading_bundle(name, reason):
    with pytest.raises(checker.InvalidError, match=reason):
        checker.verify_bundle(MISLEADING / name)


def together(*bundles):
    """One bundle with the claims of all these."""
    files, entries = {"report.html": "", "junit.xml": "", "suite.toml": bundles[0]["suite.toml"].split("[[")[0]}, []
    for i, other in enumerate(bundles, 1):
        manifest = json.loads(other["manifest.json"])
        entries.append(manifest["claims"][0] | {"name": f"claim {i}", "certificate": f"certificates/{i}.json"})
        files["suite.toml"] += f"\n[[claims]]{other['suite.toml'].split('[[claims]]')[1]}"
        files[f"certificates/{i}.json"] = other["certificates/1.json"]
    return sealed(files, claims=entries, sources=manifest["sources"])


def failing(certificate, check="equiv", **more):
    return bundle(certificate, check, "fails", entry={"expected": "fails"}, expect="fails", **more)


def cut_short(document, state, right=ZEROS):
    """A claim about the first two steps of a partly listed x."""
    return bundle(
        distance(document, right, 2), "distance", "unknown", source={"unexplored": [state]}, horizon=2, at_most=0
    )


RENAMED = {"options": {"rename": [["0", "z"]]}}
ZEDS = machine("s a z s 1")
WHOLLY_LATE = failing(differ(LATE_ONE, ZEROS, "a0 a0 a1", "10"))
DOWN_THE_ROAD = failing(differ(SIDE_ROAD, ZEROS, "a0 a0 a0", ["1/8", "1"]), source={"unexplored": ["t"]})
ONLY_ZEROS = bundle(claiming("equivalent", ZEROS, ZEROS, mixtures=ONE), "equiv")
REFUSED = {
    "a key of the suite": (sealed(GOOD | {"suite.toml": "skip = true\n" + GOOD["suite.toml"]}), "unknown key"),
    "a key of another check": (bundle(SAME, "equiv", at_most=0), "unknown key"),
    "a missing key": (bundle(NEAR, "distance", horizon=1), "lacks 'at_most'"),
    "a key of a model": (bundle(SAME, "equiv", reading={"ignore-rewards": True}), "unknown key"),
    "a model's flag as text": (bundle(SAME, "equiv", reading={"strict": "false"}), "may not have"),
    "a flag as text": (bundle(AGNOSTIC, "reversible", one_kernel=""), "may not have"),
    "a horizon as a flag": (bundle(NEAR, "distance", horizon=True, at_most=0.2), "may not have"),
    "a size as a decimal": (bundle(SMALLEST, "minimize", to="quotient", states=1.0, models="x"), "may not have"),
    "a bound in words": (
        bundle(distance(FAIR, FAIR, 1), "distance", "unknown", horizon=1, at_most="5%"),
        "may not have",
    ),
    "a claim's name as a check": (bundle(SAME, "equivalent"), "unknown check"),
    "one model for two": (bundle(SAME, "equiv", models="x"), "number of models"),
    "two questions": (bundle(SAME, "anticipation", models="x", input_moore=True, reversed=True), "two questions"),
    "another format": (bundle(SAME, "equiv", reading={"format": "drn"}), "another way"),
    "another tick": (bundle(SAME, "equiv", reading={"tick": 0.5}, source={"tick": "1/3"}), "another way"),
    "another check in the manifest": (bundle(SAME, "equiv", entry={"check": "bisim"}), "not the suite's"),
    "another outcome": (bundle(APART, "equiv", "fails", entry={"outcome": "expected"}), "contradicts itself"),
    "a file beside the report": (GOOD | {"summary.html": ""}, "belongs to no claim"),
    "a file that the manifest adds": (sealed(GOOD | {"summary.html": ""}), "belongs to no claim"),
    "a checker without a hash": (GOOD | {"checker.py": ""}, "not in the manifest"),
    "a dot file": (GOOD | {".hidden": ""}, "belongs to no claim"),
    "records that are a file": (GOOD | {".records": ""}, "belongs to no claim"),
    "a horizon for all time": (bundle(through(ZEROS, LATE_ONE, 2), "equiv"), "what the manifest says"),
    "a shorter horizon": (bundle(through(ZEROS, LATE_ONE, 2), "equiv", horizon=3), "what the manifest says"),
    "a word past the horizon": (failing(LATE, horizon=2), "outruns"),
    "two models for a source": (together(GOOD, failing(APART)), "different models"),
    "two models behind a remark": (
        together(GOOD, failing(differ(THIRD, FAIR, "a0", ["1/3", "1/2"]), source={"remarks": ["r"]})),
        "different models",
    ),
    "two models behind a renaming": (together(GOOD, failing(APART | RENAMED, rename={"0": "z"})), "different models"),
    "two models behind a first observation": (
        together(GOOD, bundle(AGNOSTIC, "reversible", source={"no_first_observation": True})),
        "different models",
    ),
    "a part of another model": (
        together(WHOLLY_LATE, cut_short(machine("s a 0 t 1, t a 1 u 1, u a 0 u 1"), "u")),
        "different models",
    ),
    "a witness in another model": (
        together(
            DOWN_THE_ROAD, failing(differ(machine("s a 0 t 1/2, s a 1 t 1/2, t a 0 t 1"), ZEROS, "a0", ["1/2", "1"]))
        ),
        "different models",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_refused(name):
    files, reason = REFUSED[name]
    with pytest.raises(checker.InvalidError, match=reason):
        checker.verify_bundle(folder_of(files))


CODES = {
    "the words of another release": (0, bundle(SAME, "equiv", entry={"statement": "they agree"})),
    "an expected failure": (0, failing(APART)),
    "a horizon": (0, bundle(through(ZEROS, LATE_ONE, 2), "equiv", horizon=2)),
    "all time for a horizon": (0, bundle(SAME, "equiv", horizon=2)),
    "a word within the horizon": (0, failing(LATE, horizon=3)),
    "only a shorter horizon": (3, bundle(through(ZEROS, LATE_ONE, 2), "equiv", "unknown")),
    "a tick": (0, bundle(SAME, "equiv", reading={"tick": 0.5, "python": True}, source={"tick": "1/2", "python": True})),
    "an output that may be absent": (0, bundle(SAFE, "safety", allow_absent=True, **ASK_SAFE)),
    "one model twice": (0, together(failing(APART), bundle(NEAR, "distance", **ASK_NEAR))),
    "a renamed model": (0, together(ONLY_ZEROS, failing(differ(ZEROS, ZEDS, "a0", "10") | RENAMED, rename={"0": "z"}))),
    "a model with fewer actions": (
        0,
        together(
            bundle(
                claiming("not-input-moore", ECHO),
                "classify",
                "fails",
                {"expected": "fails"},
                expect="fails",
                **{"class": "input_moore"},
            ),
            bundle(
                claiming("equivalent", ZEROS, ZEROS, mixtures=ONE) | {"options": {"shared_actions": True}},
                "equiv",
                shared_actions=True,
            ),
        ),
    ),
    "a model with and without its reset": (
        0,
        together(
            failing(differ(ABSORBING | {"reset": "s"}, FAIR, "a0", ["1", "1/2"])),
            bundle(
                claiming("reversible", ZEROS, method="action-agnostic"),
                "reversible",
                source={"no_first_observation": True},
            ),
        ),
    ),
    "a part under other names": (3, together(WHOLLY_LATE, cut_short(machine("p a 0 q 1, q a 0 r 1, r a 0 r 1"), "r"))),
    "a witness in a part": (
        0,
        together(
            DOWN_THE_ROAD, failing(differ(machine("s a 0 s 1/2, s a 1 t 1/2, t a 0 t 1"), ZEROS, "a0", ["1/2", "1"]))
        ),
    ),
    "a failed test": (
        1,
        bundle(SAME, "conforms", "fails", {"certificate": None, "rests_on": "sampling"}, models="x", environment="E"),
    ),
}


@pytest.mark.parametrize("name", CODES)
def test_the_exit_code(name):
    code, files = CODES[name]
    assert exit_code(str(folder_of(files))) == code


def test_a_disproved_claim_does_not_pass(capsys):
    folder = folder_of(bundle(APART, "equiv", "fails"))
    assert not xv.check_bundle(folder) and exit_code(str(folder)) == run(["check", str(folder)]) == 1
    assert capsys.readouterr().out.startswith("UNEXPECTED: 1 of 1 claims")


def test_an_absent_output_is_in_the_first_line():
    files = bundle(stored("A-avoid-only-in-sandbox"), "safety", avoid="crash", horizon=5, at_most=0)
    assert "ABSENT OUTPUT in 1 of the claims" in checker.verify_bundle(folder_of(files)).report.splitlines()[0]


@pytest.mark.parametrize("name", ["more", "certificates/more", "certificates/.records"])
def test_no_folder_but_the_records(name):
    folder = folder_of(GOOD)
    (folder / ".records").mkdir()
    (folder / ".records" / "1.json").touch()
    assert exit_code(str(folder)) == 0
    (folder / name).mkdir()
    assert exit_code(str(folder)) == 1


@pytest.mark.parametrize("name", ["report.html", "certificates", "manifest.json"])
def test_no_links(name):
    path = folder_of(GOOD) / name
    path.symlink_to(path.rename(Path("elsewhere").absolute()))
    with pytest.raises(checker.InvalidError, match="is a link"):
        checker.verify_bundle(path.parent)
