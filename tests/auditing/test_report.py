"""What a report tells the person who signs it, and whether a bundle is stale."""

import hashlib
import html
import json
import re
from pathlib import Path

import pytest

import exactvat as xv
from exactvat import zoo
from exactvat.cli.running import run
from tests.auditing.test_audit import APART, NEAR, OPEN, SAME, contents, suite

PROGRAM = """import random, uuid, odds_of_the_audit

class Coin:
    actions = ("flip", "name")

    def step(self, action):
        return random.randrange(odds_of_the_audit.SIDES) if action == "flip" else str(uuid.uuid4())
"""
LOG = {"check": "conforms", "models": "tiger", "log": "log.jsonl"}


def section(start, end):
    page = Path("out/report.html").read_text()
    return " ".join(html.unescape(re.sub("<[^>]*>", "", page[page.index(start) : page.index(end)])).split())


def conclusion():
    return section('<p id="headline">', "<h3>What this rests on")


def with_a_program(*claims):
    Path("coin.py").write_text(PROGRAM)
    Path("odds_of_the_audit.py").write_text("SIDES = 2\n")
    Path("log.jsonl").write_text('[["listen", "hearL"]]\n')
    return suite(*claims, models='code = "py:coin.py:Coin"')


def test_a_claim_that_was_expected_to_fail_is_still_bad_news():
    assert xv.audit(suite(SAME, APART | {"name": "Cannot be told apart", "expect": "fails"}), "out")
    assert conclusion().startswith("Of 2 claims: 1 disproved, 1 proved. Shown to be false")
    assert "Not equivalent: an agent can tell" in conclusion().partition("Shown to be true")[0]
    assert re.search(r"0\.37\d* \(149/400\)", section('<h2 id="evidence">', "<h2>How to verify"))


def test_only_a_checked_proof_counts_as_shown():
    entropy = {"check": "measures", "models": "even.json", "at_most": 1}
    xv.save(zoo.even(), "even.json")
    xv.audit(with_a_program(OPEN | {"at_most": "0.4"}, LOG, entropy, SAME | {"models": "tiger"}), "out")
    assert "proved" not in conclusion() and "Shown to be true" not in conclusion()
    assert all(words in conclusion() for words in ("not settled", "1 passed a test", "1 true but not certified"))


def test_the_report_says_what_was_audited_and_only_it_has_a_date(monkeypatch):
    file = with_a_program(SAME | {"models": ["code", "code"], "horizon": 2}, LOG, SAME | {"match": "position"})
    for folder, moment in ("earlier", 0), ("out", 86400 * 366):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(moment))
        xv.audit(file, folder, allow_code=True)
    assert f"Written on 1971-01-02 by exactvat {xv.__version__}" in section("<h1>", "<h2>Conclusion")
    earlier, later = contents("earlier"), contents("out")
    assert {name for name in later if earlier[name] != later[name]} == {"report.html", "manifest.json"}
    audited = section('<h2 id="audited">', '<h2 id="evidence">')
    for name in "coin.py", "odds_of_the_audit.py", "log.jsonl", "tiger.json":
        assert hashlib.sha256(Path(name).read_bytes()).hexdigest() in audited
    assumed = section('<ul id="assumptions">', '<h2 id="audited">')
    assert "numpy" in audited and "The model 'code': taking identifiers as opaque symbols (claim 1)" in assumed
    assert "matching names by position (claim 3)" in assumed


def test_the_checkers_limit_can_be_raised():
    (entry,) = xv.audit(suite(NEAR), "out", checker_limit=1000).entries
    assert entry.outcome == "unknown" and "--checker-limit" in entry.summary
    assert run(["audit", "suite.toml", "-o", "out", "--checker-limit", "100000000"]) == 0


@pytest.mark.parametrize(
    ("file", "addition", "change"),
    [
        ("tiger.json", " ", "tiger.json has changed"),
        ("suite.toml", "\n# a remark", "the suite has changed"),
        ("log.jsonl", '[["listen", "hearR"]]\n', "log.jsonl has changed"),
        ("coin.py", "# a remark", "py:coin.py:Coin has changed"),
        ("odds_of_the_audit.py", "SIDES = 1 + 2", "py:coin.py:Coin is not the model in the certificate"),
        ("odds_of_the_audit.py", "# a remark", None),
        ("noisy.json", " ", None),
    ],
)
def test_a_bundle_is_stale_once_something_that_it_rests_on_changes(file, addition, change, monkeypatch, tmp_path):
    xv.audit(with_a_program(SAME | {"models": ["code", "code"], "horizon": 2}, LOG), "out", allow_code=True)
    before = contents("out")
    Path(file).write_text(Path(file).read_text() + addition)
    monkeypatch.chdir(tmp_path.parent)
    result = xv.up_to_date(tmp_path / "suite.toml", tmp_path / "out", allow_code=True)
    assert result.changes == [change] * bool(change) and bool(result) == (not change)
    assert contents(tmp_path / "out") == before


def test_a_bundle_is_stale_once_a_file_is_gone():
    xv.audit(with_a_program(SAME | {"models": ["code", "code"], "horizon": 2}, LOG), "out", allow_code=True)
    for file in "coin.py", "tiger.json", "log.jsonl":
        Path(file).unlink()
    changes = xv.up_to_date("suite.toml", "out", allow_code=True).changes
    assert changes == [f"{name} is gone" for name in ("py:coin.py:Coin", "tiger.json", "log.jsonl")]


def test_an_open_measure_is_named_with_its_bounds():
    xv.save(zoo.mess3(), "mess3.json")
    claim = {"check": "measures", "models": "mess3.json", "measure": "statistical_complexity", "at_most": 5}
    assert xv.audit(suite(claim | {"limit": 100_000}), "out").entries[0].outcome == "unknown"
    assert "it is open whether the statistical complexity of mess3.json is at most 5 bits" in conclusion()
    assert "entropy rate" in section('<h2 id="evidence">', "<h2>How to verify")


def test_verifying_in_the_shell(capsys):
    def verified(*more):
        code = run(["audit", "suite.toml", "-o", "out", "--verify", "--json", *more])
        return code, json.loads(capsys.readouterr().out)

    Path("flips.jsonl").write_text('[["flip", 0]]\n')
    xv.audit(with_a_program(SAME, LOG | {"models": "code", "log": "flips.jsonl"}), "out", allow_code=True)
    assert "--allow-code" in verified()[1]["error"]
    assert verified("--allow-code") == (3, {"verdict": "unknown", "changes": [], "unconfirmed": ["claim 2"]})
    xv.audit(suite(SAME), "out")
    assert verified()[0] == 0
    Path("out/junit.xml").write_text("")
    assert verified()[0] == 1
