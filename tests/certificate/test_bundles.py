"""A bundle passes only if it holds just the proofs of what its suite asks, about one model for each source."""

import json
import os
from pathlib import Path

import pytest

import exactvat as xv
from exactvat.cli.running import run
from tests.certificate.support import (
    ABSORBING,
    ALL_PAIRS,
    APART,
    DOUBTFUL,
    ECHO,
    FAIR,
    HALF,
    LATE,
    LATE_ONE,
    MISLEADING,
    NO_RISK,
    ONE,
    ONES,
    SIDE_ROAD,
    SIXTH,
    SPARE,
    THIRD,
    TWO_COINS,
    TWO_ZEROS,
    ZEROS,
    altered,
    at_least,
    carried,
    checker,
    claiming,
    coin,
    differ,
    distance,
    exit_code,
    folder_of,
    machine,
    maps,
    mix,
    model,
    plain,
    pump,
    risk,
    sealed,
    split,
    stored,
    through,
    toml,
    valid,
)


def bundle(certificate, check, verdict="holds", entry=None, reading=None, source=None, **question):
    """The files of an audit of one claim about x.json and perhaps y.json, with a manifest that suits them."""
    names = question.pop("models", "xy"[: len(certificate["models"])])
    sources = [{"file": f"{name}.json", "sha256": name, "format": "json"} for name in "xy"]
    sources[0] |= source or {}
    certificate = certificate | {"sources": sources[:: -1 if names == "yx" else 1][: len(certificate["models"])]}
    question |= {"check": check, "models": list(names)}
    lines = ["[models]", f"x = {toml({'file': 'in/x.json'} | (reading or {}))}", 'y = "y.json"', "[[claims]]"]
    lines += [f"{key} = {toml(value)}" for key, value in question.items()]
    verified = checker.verify(certificate)
    stated = {"name": "claim 1", "expected": "holds", "verdict": verdict, "certificate": "certificates/1.json"}
    stated |= {"claim": verified.claim, "statement": verified.statement, "digests": verified.digests}
    stated |= {"rests_on": "z3" if verified.doubts else "checked proof"} | (entry or {})
    files = {"suite.toml": "\n".join(lines), "report.html": "", "junit.xml": ""}
    files |= {"certificates/1.json": json.dumps(certificate)} if stated["certificate"] else {}
    return sealed(files, claims=[stated], sources=[{"name": name, "sha256": name} for name in "xy"])


def without(files, name):
    return {key: text for key, text in files.items() if key != name}


def with_proof(files, **more):
    name = "certificates/1.json"
    return sealed(files | {name: json.dumps(altered(json.loads(files[name]), **more))})


def sized(certificate, verdict, states, to="quotient"):
    return bundle(certificate, "minimize", verdict, to=to, states=states, models="x")


SAME = claiming("equivalent", FAIR, FAIR, mixtures=ONE)
NEAR = distance(FAIR, THIRD, 1, "distance-at-most", "1/5", **SIXTH)
SAFE = altered(risk(SPARE, ["1"], **NO_RISK), "risk-at-most", bound="0")
SMALLEST = split("quotient", TWO_ZEROS, ZEROS, blocks=[[0, 1, 2]], order=[2], splitters=[])
ONE_OR_TWO = at_least(1, "rank", [""], [""], claim="nonnegative-bounds")
SELECTED = plain(xv.anticipation_free(model(TWO_COINS), post_selected=["s"]))
AGNOSTIC = claiming("reversible", ABSORBING, method="action-agnostic")
WITH_RESET = claiming("not-counifilar", ABSORBING | {"reset": "s"})
FLIP = maps("homomorphism", FAIR, FAIR, ["01", "10"])
UNSURE = DOUBTFUL["equivalent only at the point"]
GOOD = bundle(SAME, "equiv")
ASK_NEAR, ASK_SAFE = {"horizon": 1, "at_most": 0.2}, {"horizon": 1, "at_most": 0, "avoid": "1"}
TAMPERED = {
    "an altered report": GOOD | {"report.html": "All is well."},
    "a missing report": without(GOOD, "report.html"),
    "a report without a hash": sealed(without(GOOD, "report.html")) | {"report.html": "All is well."},
    "a certificate without a hash": GOOD | sealed(without(GOOD, "certificates/1.json")),
    "a certificate of no claim": GOOD | {"certificates/2.json": "{}"},
    "no claims": sealed(without(GOOD, "certificates/1.json") | {"suite.toml": "claims = []"}, claims=[]),
    "a claim that is left out": sealed(GOOD | {"suite.toml": GOOD["suite.toml"] + "\n[[claims]]"}),
    "another name": bundle(SAME, "equiv", name="x is safe"),
    "another expectation": bundle(SAME, "equiv", expect="fails"),
    "a proof that is said to exist": bundle(SAME, "equiv", entry={"certificate": None}),
    "another verdict": bundle(APART, "equiv"),
    "a solver's word as a proof": bundle(UNSURE, "equiv", entry={"rests_on": "checked proof"}),
    "another question": bundle(SAME, "bisim"),
    "a size that is not asked": bundle(SMALLEST, "minimize", to="quotient", models="x"),
    "the size before the construction": sized(SMALLEST, "holds", 2),
    "a lower bound that nothing proves": with_proof(sized(SMALLEST, "fails", 1), lower=2),
    "a finite size as infinite": sized(SMALLEST, "holds", "infinite"),
    "an infinite size as finite": sized(pump(TWO_COINS, "a0"), "holds", 2, "beliefs"),
    "beliefs for futures": sized(pump(TWO_COINS, "a0"), "holds", "infinite", "epsilon"),
    **{
        f"{states} states as {verdict}": sized(ONE_OR_TWO, verdict, states, "nonnegative")
        for states in (1, 2) for verdict in ("holds", "fails")
    },
    "bounds as a verdict": bundle(distance(ZEROS, ONES, 1), "distance", **ASK_NEAR),
    "another horizon": bundle(NEAR, "distance", horizon=9, at_most=0.2),
    "another bound": bundle(NEAR, "distance", horizon=1, at_most=0.1),
    "another output to avoid": bundle(SAFE, "safety", **ASK_SAFE | {"avoid": "0"}),
    "a kernel for each step": bundle(AGNOSTIC, "reversible", one_kernel=True),
    "another reading": bundle(plain(xv.anticipation_free(model(ECHO))), "anticipation", input_moore=True),
    "other end states": bundle(SELECTED, "anticipation", post_selected=["t"]),
    "no end states for the final weights": bundle(
        altered(SELECTED, end=[], mixtures=mix(*(((part, i, j), []) for part in range(3) for i, j in ALL_PAIRS))),
        "anticipation", post_selected=True,
    ),
    "other maps": bundle(FLIP, "homomorphism"),
    "names matched by position": bundle(SAME | {"options": {"match": "position"}}, "equiv"),
    "names that are changed": bundle(SAME | {"options": {"rename": [["0", "1"]]}}, "equiv"),
    "actions that are dropped": bundle(SAME | {"options": {"shared_actions": True}}, "equiv"),
    "another file": bundle(SAME, "equiv", source={"file": "z.json"}),
    "another hash": bundle(SAME, "equiv", source={"sha256": "z"}),
    "a file that poses as weights": bundle(SAME, "equiv", source={"weights": "x"}),
    "an option that is not asked": bundle(SAME, "equiv", source={"observe": "labels"}),
    "a first observation that is dropped": bundle(SAME, "equiv", source={"no_first_observation": True}),
    "rewards that are kept": bundle(SAME, "equiv", reading={"ignore_rewards": True}),
    "a first observation that is kept": bundle(
        valid(ZEROS | {"reset": "s"}), "valid", reading={"no_first_observation": True}, models="x"
    ),
    "a class with the first observation": bundle(WITH_RESET, "classify", "fails", **{"class": "counifilar"}),
    "a value that is not set": bundle(SAME, "equiv", reading={"set": {"p": 1}}),
    "another value": bundle(SAME, "equiv", reading={"set": {"p": 1, "q": 1}}, source={"set": {"p": "1", "q": "0"}}),
    "repairs that are not allowed": bundle(SAME, "equiv", source={"repaired_rows": 1}),
}  # fmt: skip
INTACT = {
    "equivalent": (0, GOOD),
    "not equivalent": (1, bundle(APART, "equiv", "fails")),
    "a distance": (0, bundle(NEAR, "distance", **ASK_NEAR)),
    "a risk": (0, bundle(SAFE, "safety", **ASK_SAFE)),
    "a carried risk": (0, bundle(carried("carried-risk-at-most", "1"), "safety", **ASK_SAFE | {"at_most": 1})),
    "a size": (0, sized(SMALLEST, "holds", 1)),
    "another size": (1, sized(SMALLEST, "fails", 2)),
    "not infinite": (1, sized(SMALLEST, "fails", "infinite")),
    "infinite": (0, sized(pump(TWO_COINS, "a0"), "holds", "infinite", "beliefs")),
    "not finite": (1, sized(pump(TWO_COINS, "a0"), "fails", 2, "beliefs")),
    "a size below the bounds": (1, sized(ONE_OR_TWO, "fails", 0, "nonnegative")),
    "end states": (0, bundle(SELECTED, "anticipation", post_selected=["s"])),
    "maps": (0, bundle(FLIP, "homomorphism", outputs={"0": 1, "1": 0}, states={"s": "s"})),
    "a first observation": (0, bundle(AGNOSTIC, "reversible", source={"no_first_observation": True})),
    "options": (0, bundle(
        SAME | {"options": {"shared_actions": True, "rename": [["0", "1"]]}}, "equiv",
        reading={"strict": False, "set": {"p": 0.5}, "ignore_rewards": True, "no_first_observation": True},
        source={"repaired_rows": 1, "set": {"p": "1/2"}, "ignore_rewards": True}, shared_actions=True, rename={"0": 1},
    )),
    "a reset": (0, bundle(valid(ZEROS | {"reset": "s"}), "valid", models="x")),
    "an open size": (3, sized(ONE_OR_TWO, "unknown", 2, "nonnegative")),
    "an open distance": (3, bundle(distance(ZEROS, ONES, 1), "distance", "unknown", **ASK_NEAR)),
    "a solver's word": (3, bundle(UNSURE, "equiv")),
    "sampling": (3, bundle(
        SAME, "conforms", models="x", environment="E", entry={"certificate": None, "rests_on": "sampling"}
    )),
    "another format": (2, sealed(GOOD, format="exactvat.audit/2")),
}  # fmt: skip


@pytest.mark.parametrize("name", TAMPERED)
def test_a_tampered_bundle_is_refused(name):
    with pytest.raises(checker.InvalidError):
        checker.verify_bundle(folder_of(TAMPERED[name]))


@pytest.mark.parametrize("name", INTACT)
def test_a_bundle_exits_with_zero_only_if_all_is_proved(name):
    code, files = INTACT[name]
    assert code != 1 or checker.verify_bundle(folder_of(files)).unexpected
    assert exit_code(str(folder_of(files))) == code


@pytest.mark.parametrize(
    ("name", "head"),
    [
        ("equivalent", "VALID: 1 of 1 claims have a checked proof; verdicts that are not as expected: 0."),
        ("an open size", "INCOMPLETE: 0 of 1 claims have a checked proof; verdicts that are not as expected: 0."),
    ],
)
def test_the_first_line_of_a_bundles_report(name, head):
    assert checker.verify_bundle(folder_of(INTACT[name][1])).report.splitlines()[0] == head


@pytest.mark.parametrize("option", ["--expect", "--smtlib"])
def test_an_option_is_not_ignored_for_a_bundle(option):
    with pytest.raises(SystemExit, match="2"):
        exit_code(str(folder_of(GOOD)), option, "valid")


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
PINNED = coin("p", assume=["p == 1/2"])
FREE = bundle(claiming("equivalent", coin("p"), coin("p"), mixtures=ONE, point=HALF), "equiv")
UNPROVED = {"certificate": None, "rests_on": None}


def unifilar(document, point=None, **more):
    return bundle(claiming("unifilar", document, point=point), "classify", **{"class": "unifilar"}, **more)


def of_both(left, right):
    return bundle(claiming("bisimilar", left, right, blocks=[[0, 1]], point=HALF), "bisim")


def under_two_names(files):
    """The second claim calls x.json z, and the manifest gives that name its own hash."""
    before, _, after = files["suite.toml"].rpartition('["x"]')
    suite = f'{before}["z"]{after}'.replace("[models]", '[models]\nz = "./in/x.json"')
    return sealed(files | {"suite.toml": suite}, sources=[{"name": name, "sha256": name} for name in "xz"])


def equal_to_itself(document, point=None, options=None, **more):
    certificate = claiming("equivalent", document, document, mixtures=ONE, point=point)
    return bundle(certificate | {"options": options or {}}, "equiv", **more)


def with_a_record(document, file, compares=(), unexplored=()):
    """That x, which is read from `file` and has a program's record, differs from y in its first step."""
    shown, source = document["outputs"][0], {"file": file, "program": {"compares": list(compares)}}
    certificate = claiming("not-equivalent", document, ZEDS, word=[["a", shown]], left="1", right="0")
    source |= {"unexplored": list(unexplored)} if unexplored else {}
    return failing(certificate, reading={"file": file}, source=source)


def whole_and_part(file, name):
    part = machine(f"s a {name} t 1, t a 0 t 1")
    return together(with_a_record(ZEROS, file), with_a_record(part, file, unexplored="t"))


def beside_two_partners(file, compares=("types",)):
    first, second = (with_a_record(x, file, compares) for x in (ZEROS, machine("s a '0' s 1")))
    certificate = json.loads(second["certificates/1.json"])
    certificate["sources"][1] |= {"ignore_rewards": True}
    files = together(first, second | {"certificates/1.json": json.dumps(certificate)})
    before, _, after = files["suite.toml"].rpartition('"y"]')
    suite = f'{before}"z"]{after}'.replace("[models]", '[models]\nz = {file = "y.json", ignore_rewards = true}')
    sources = [{"name": name, "sha256": sha256} for name, sha256 in zip("xyz", "xyy", strict=True)]
    return sealed(files | {"suite.toml": suite}, sources=sources)


TABLE_OF_ZEROS = xv.to_document(xv.InterfaceTable({("a",): {("0",): 1}}))
LONGER_TABLE = xv.InterfaceTable({("a", "a"): {("0", "0"): 1}})
OF_TWO_TABLES = xv.equivalent(xv.from_document(TABLE_OF_ZEROS), LONGER_TABLE).certificate
FOR_ONE_STEP = xv.equivalent(xv.from_document(TABLE_OF_ZEROS), xv.from_document(ZEROS)).certificate
EARLY_ONE = machine("s a 0 t 1, t a 1 u 1, u a 0 u 1")

EARNS = claiming("value-at-least", ZEROS, horizon=0, lower="0", upper="0", policy=[], beliefs=[], bound="0")

UNFAITHFUL = {
    "a floor for a ceiling": (bundle(EARNS, "value", horizon=0, at_most=0), "another question"),
    "a floor and a ceiling": (bundle(EARNS, "value", horizon=0, at_most=0, at_least=0), "two questions"),
    "a witness in another model on the right": (
        together(
            failing(differ(ZEROS, SIDE_ROAD, "a0 a0 a0", ["1", "1/8"]), models="yx", source={"unexplored": ["t"]}),
            failing(differ(machine("s a 0 t 1/2, s a 1 t 1/2, t a 0 t 1"), ZEROS, "a0", ["1/2", "1"])),
        ),
        "different models",
    ),
    "a part of a program with other plain names": (whole_and_part("gym:X", "1"), "different models"),
    "a file that claims a program's long names": (whole_and_part("x.json", "'0'"), "different models"),
    "a program beside two files": (beside_two_partners("gym:X", []), "different models"),
    "a file that claims a program's partner": (beside_two_partners("x.json"), "different models"),
    "one of two tables shorter": (bundle(OF_TWO_TABLES, "equiv", horizon=2), "what the manifest says"),
    "a table shorter than the horizon": (bundle(FOR_ONE_STEP, "equiv", horizon=2), "what the manifest says"),
    "two hashes for a file": (
        under_two_names(together(unifilar(ZEROS), unifilar(FAIR, source={"sha256": "z"}))),
        "two hashes",
    ),
    "other names behind the default matching": (
        together(equal_to_itself(ZEROS), equal_to_itself(ZEDS, options={"match": "name"})),
        "different models",
    ),
    "other names behind an empty renaming": (
        together(equal_to_itself(ZEROS), equal_to_itself(ZEDS, options={"rename": []})),
        "different models",
    ),
    "two models behind an equation of numbers": (
        together(equal_to_itself(ZEROS), equal_to_itself(FAIR | {"assume": ["0 == 0"]})),
        "different models",
    ),
    "two models behind an idle parameter": (
        together(equal_to_itself(ZEROS), equal_to_itself(PINNED, HALF)),
        "different models",
    ),
    "two models behind a first observation that is not left out": (
        together(
            failing(differ(ABSORBING | {"reset": "s"}, FAIR, "a0", ["1", "1/2"])),
            equal_to_itself(FAIR, source={"no_first_observation": None}),
        ),
        "different models",
    ),
    "a part behind a partner's parameter": (
        together(
            unifilar(ZEROS),
            failing(differ(EARLY_ONE, coin("p"), "a0", ["1", "1/2"]) | {"point": HALF}, source={"unexplored": ["u"]}),
        ),
        "different models",
    ),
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
        together(WHOLLY_LATE, cut_short(EARLY_ONE, "u")),
        "different models",
    ),
    "a witness in another model": (
        together(
            DOWN_THE_ROAD, failing(differ(machine("s a 0 t 1/2, s a 1 t 1/2, t a 0 t 1"), ZEROS, "a0", ["1/2", "1"]))
        ),
        "different models",
    ),
    "a decimal among names": (bundle(SAFE, "safety", **ASK_SAFE | {"avoid": ["1", 1.5]}), "may not have"),
    "a flag among new names": (bundle(SAME, "equiv", rename={"a": "b", "c": True}), "may not have"),
    "a list for a table": (bundle(SAME, "equiv", rename=[]), "may not have"),
    "a negative count": (bundle(SAME, "equiv", limit=-1), "may not have"),
    "a source twice": (sealed(GOOD, sources=[{"name": name, "sha256": name} for name in "xxy"]), "same name"),
    "a source that is no object": (sealed(GOOD, sources=[1]), "does not fit"),
    "no report": (sealed(without(GOOD, "report.html")), "incomplete"),
    "a certificate outside the folder": (
        sealed(without(bundle(SAME, "equiv", entry={"certificate": "../1.json"}), "certificates/1.json")),
        "lacks a certificate's hash",
    ),
    "a key of the manifest": (bundle(SAME, "equiv", entry={"safe": True}), "unknown key"),
    "an unknown verdict": (bundle(SAME, "equiv", "safe", UNPROVED), "unknown verdict"),
    "a malformed claim that is called unknown": (bundle(SAME, "equiv", "unknown", UNPROVED, typo=1), "unknown key"),
    "two models with parameters": (together(FREE, of_both(coin("p", assume=["p > 0"]), coin("p"))), "different models"),
    "an equation that no partner brings": (together(FREE, unifilar(PINNED, HALF)), "different models"),
    "a part that has no witness": (
        together(unifilar(ZEROS), cut_short(EARLY_ONE, "u")),
        "different models",
    ),
    "two parts of one depth": (
        together(cut_short(LATE_ONE, "u"), cut_short(EARLY_ONE, "u")),
        "different models",
    ),
    "two models under one option": (
        together(unifilar(ZEROS, reading={"observe": "state"}, source={"observe": "state"}), unifilar(FAIR)),
        "different models",
    ),
}


@pytest.mark.parametrize("name", UNFAITHFUL)
def test_a_bundle_that_strays_from_its_suite_is_refused(name):
    files, reason = UNFAITHFUL[name]
    with pytest.raises(checker.InvalidError, match=reason):
        checker.verify_bundle(folder_of(files))


CODES = {
    "a floor": (0, bundle(EARNS, "value", horizon=0, at_least=0)),
    "a part of a program with long names": (0, whole_and_part("gym:X", "'0'")),
    "a program that is named after its partner": (0, beside_two_partners("gym:X")),
    "the words of another release": (0, bundle(SAME, "equiv", entry={"statement": "they agree"})),
    "an expected failure": (0, failing(APART)),
    "a horizon": (0, bundle(through(ZEROS, LATE_ONE, 2), "equiv", horizon=2)),
    "all time for a horizon": (0, bundle(SAME, "equiv", horizon=2)),
    "a word within the horizon": (0, failing(LATE, horizon=3)),
    "only a shorter horizon": (3, bundle(through(ZEROS, LATE_ONE, 2), "equiv", "unknown")),
    "all the steps of a table": (0, bundle(FOR_ONE_STEP, "equiv")),
    "a table as long as the horizon": (0, bundle(FOR_ONE_STEP, "equiv", horizon=1)),
    "a table shorter than the horizon": (3, bundle(FOR_ONE_STEP, "equiv", "unknown", horizon=2)),
    "a tick": (
        0,
        bundle(SAME, "equiv", reading={"tick": 0.5, "python": "old"}, source={"tick": "1/2", "python": "old"}),
    ),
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
    "a broken claim": (3, bundle(SAME, "equiv", "error", UNPROVED, typo=1)),
    "a horizon of no steps": (0, bundle(through(ZEROS, LATE_ONE, 0), "equiv", horizon=0)),
    "an equation that the partner brings": (0, together(FREE, of_both(PINNED, PINNED))),
    "a number of beliefs": (
        0,
        bundle(claiming("beliefs", ZEROS, ZEROS, mixtures=ONE), "beliefs", models="x", states=1),
    ),
    "a size above the bounds": (1, sized(ONE_OR_TWO, "fails", 3, "nonnegative")),
}


@pytest.mark.parametrize("name", CODES)
def test_a_bundle_that_keeps_to_its_suite(name):
    code, files = CODES[name]
    checker.verify_bundle(folder_of(files))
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


def test_no_pipe_is_read():
    (folder := folder_of(GOOD)).joinpath("report.html").unlink()
    os.mkfifo(folder / "stream")
    with pytest.raises(checker.InvalidError, match="no plain file"):
        checker.verify_bundle(folder)


def test_other_options_may_give_another_model():
    files = together(unifilar(ZEROS), unifilar(FAIR, source={"observe": "state"}))
    before, _, after = files["suite.toml"].rpartition('["x"]')
    suite = f'{before}["z"]{after}'.replace("[models]", '[models]\nz = {file = "x.json", observe = "state"}')
    sources = [{"name": name, "sha256": "x"} for name in "xz"]
    assert checker.verify_bundle(folder_of(sealed(files | {"suite.toml": suite}, sources=sources))).complete


def agree(*aspects):
    checker.EFFORT.left = checker.LIMIT
    return checker.is_function(pair for each in aspects for pair in each)


def test_two_tables_of_an_agent_agree_just_if_they_do_after_each_history():
    def tables(*each):
        numbers, start = {}, [None, [["a", "1"]]]
        listed = ([start, *([origin, action and [[action, "1"]]] for *origin, action in rows)] for rows in each)
        return [checker.aspects_of_table({"states": states}, numbers) for states in listed]

    one = [(0, "a", "0", "a"), (0, "a", "1", "b"), (0, "b", "1", "a"), (2, "a", "0", "b")]
    assert agree(*tables(one, [(0, "a", "1", "b"), (1, "a", "0", "b"), (0, "a", "0", None)]))
    assert not agree(*tables(one, [(0, "a", "1", "b"), (1, "a", "0", "a")]))


def test_two_systems_of_one_source_agree_in_each_part_that_nothing_can_have_reshaped():
    def parts(part, source=None):
        return checker.aspects_of_parts({"format": checker.SYSTEM, "parallel": {"x": part}}, {"parts": source or {}})

    assert agree(parts(FAIR), parts(FAIR), parts(PINNED), parts(THIRD, {"x": {"unexplored": ["s"]}}))
    assert not agree(parts(FAIR), parts(THIRD)) and not agree(parts(FAIR), parts(coin("p", assume=["p > 0"])))


def test_a_network_s_proof_has_the_suite_s_tolerance():
    checker.EFFORT.left = checker.LIMIT
    certificate, question = claiming("network-error-at-most", tolerance="1/10"), {"check": "certify", "models": "x"}
    checker.verify_question(certificate, question | {"tolerance": "0.1"})
    with pytest.raises(checker.InvalidError, match="another tolerance"):
        checker.verify_question(certificate, question | {"tolerance": "0.01"})


def test_a_monitor_s_proof_answers_only_a_claim_with_a_monitor():
    checker.EFFORT.left = checker.LIMIT
    with pytest.raises(checker.InvalidError, match="has a monitor"):
        checker.verify_question(claiming("agent-risk", monitor=[]), {"check": "safety", "models": "x", "agent": "y"})


def test_no_part_keeps_a_first_observation_that_the_suite_leaves_out():
    system = {"format": checker.SYSTEM, "parallel": {"x": ZEROS | {"reset": "s"}, "y": ZEROS}}
    certificate = {"models": [system], "sources": [{"file": "x", "sha256": "0", "format": "json"}]}
    with pytest.raises(checker.InvalidError, match="another way"):
        checker.verify_source(certificate, 0, {"check": "equiv"}, {"file": "x", "no_first_observation": True}, "0")


@pytest.mark.parametrize("side", [0, 1])
def test_one_agent_s_witness_is_compared_between_listings_of_a_world(side):
    listings, steps = [], [["a", "0"]] * 3
    for i, (document, cut) in enumerate([(SIDE_ROAD, ["t"]), (machine("s a 0 t 1/2, s a 1 t 1/2, t a 0 t 1"), [])]):
        certificate = claiming("not-agent-equivalent", *[document] * 3, word=steps)
        (path := Path(f"{i}.json")).write_text(json.dumps(certificate | {"sources": [{"unexplored": cut}] * 3}))
        listings.append(checker.Listing((), path, side, str(i), "", True, bool(cut), False))
    assert not agree(checker.aspects_of(listings))
