import io
import json
import os
import pty
import re
import select
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import pytest

from exactvat import load, save, zoo
from exactvat.cli import running
from tests.conftest import CASES, ROOT, stand_alone
from tests.model.test_model import coin


@pytest.fixture(autouse=True)
def _models(_in_scratch_folder):
    shutil.copytree(ROOT / "models", "models")


def run(line):
    with redirect_stdout(io.StringIO()) as stdout, redirect_stderr(io.StringIO()) as stderr:
        code = running.run(shlex.split(line))
    return SimpleNamespace(exit_code=code, stdout=stdout.getvalue(), stderr=stderr.getvalue())


def as_json(line, code=0):
    result = run(f"{line} --json")
    assert result.exit_code == code
    return json.loads(result.stdout)


def test_equiv_fails_with_a_witness():
    data = as_json("equiv models/golden_mean.json models/even.json --certificate proof.json", 1)
    assert data["verdict"] == "fails"
    assert data["witness"] == {"word": [["-", "0"]] * 2, "left": "0", "right": "1/4", "point": {}, "shortest": True}
    assert as_json("check proof.json models/golden_mean.json models/even.json")["claim"] == "not-equivalent"
    assert as_json("check proof.json --expect equivalent", 1)["valid"] is False


def test_equivalent_but_not_bisimilar():
    pair = "models/gridworld.json models/gridworld_early_slip.json"
    assert as_json(f"equiv {pair}")["bisimilar"] is False
    assert as_json(f"bisim {pair} --certificate proof.json", 1)["witness"]["left"] == "1"
    assert run("check proof.json --expect not-bisimilar").exit_code == 0
    assert as_json("bisim models/even.json models/even.json")["blocks"] == [{"left": [s], "right": [s]} for s in "AB"]


def test_a_limit_is_exit_3_and_writes_no_certificate():
    data = as_json("equiv models/gridworld.json models/gridworld_early_slip.json --limit 10 --certificate c.json", 3)
    assert (data["verdict"], Path("c.json").exists()) == ("unknown", False)


def test_minimize():
    data = as_json("minimize models/deck.json --to quotient -o small.json --certificate proof.json")
    assert data["states"] == len(load("small.json").states) == len(set(data["block_of"].values())) == 6
    assert run("check proof.json models/deck.json small.json --expect quotient").exit_code == 0


def test_info_and_convert():
    data = as_json("convert models/tiger.pomdp tiger.json")
    assert data == as_json("info tiger.json")
    assert [data[key] for key in ("states", "actions", "outputs", "transitions", "repairs")] == [2, 3, 6, 20, []]


def test_minimize_to_each_kind():
    sizes = as_json("minimize models/gridworld_early_slip.json")
    assert [sizes[key] for key in ("raw", "quotient", "rank", "epsilon")] == [45, 45, 15, 15]
    for kind, claim, states in (("linear", "minimal", 6), ("epsilon", "epsilon", 11)):
        assert as_json(f"minimize models/deck.json --to {kind} -o small.json --certificate c.json")["states"] == states
        assert run(f"check c.json models/deck.json small.json --expect {claim}").exit_code == 0
        assert run("equiv models/deck.json small.json").exit_code == 0
    assert as_json(f"minimize {CASES}/ce_thm1_coin.json --to linear")["canonical_dimension"] == 2
    data = as_json("minimize models/tiger.json --to epsilon -o none.json")
    assert (data["states"], data["witness"]["loop"], Path("none.json").exists()) == (
        "infinite",
        [["listen", "hearL"]],
        False,
    )
    assert as_json("minimize models/deck.json --to epsilon --max-states 3", 3)["verdict"] == "unknown"
    assert as_json("minimize models/deck.json --max-states 3", 3)["epsilon"] == "unknown"


def test_reversible_and_reverse():
    assert as_json("reversible models/delay.json --certificate c.json", 1)["first_failure"] == 1
    assert run("check c.json models/delay.json --expect not-reversible").exit_code == 0
    assert [run(f"reversible models/even.json {x}").exit_code for x in ("", "--one-kernel", "--horizon 3")] == [0, 1, 0]
    assert as_json("reverse models/rrxor.json --end T -o back.json")["states"] == 5
    assert load("back.json").initial == {"T": 1}


def test_anticipation_and_tables():
    options = ("", "--input-moore", "--reversed", "--post-selected 0")
    assert [run(f"anticipation models/delay.json {x}").exit_code for x in options] == [0, 0, 1, 0]
    assert as_json("convert models/tiger.json table.json --to table --horizon 1")["horizon"] == 1
    assert as_json("anticipation table.json --input-moore", 1)["witness"]["left_word"][1][1] is None
    for kind in ("history", "prophet"):
        run(f"convert table.json {kind}.json --to {kind}")
        assert "within 2 steps" in as_json(f"equiv {kind}.json table.json --certificate c.json")["summary"]
        assert run(f"check c.json {kind}.json table.json --expect equivalent").exit_code == 1
        assert run(f"check c.json {kind}.json table.json --expect equivalent-through").exit_code == 0


def test_classify_and_homomorphism():
    data = as_json("classify models/even.json --certificate c.json")
    assert (data["unifilar"], data["memoryless"]) == (True, False)
    assert [run(f"check c.json models/even.json --expect {x}").exit_code for x in ("unifilar", "memoryless")] == [0, 1]
    blocks = as_json("minimize models/deck.json --to quotient -o small.json")["block_of"]
    Path("map.json").write_text(json.dumps({"states": blocks}))
    assert run("homomorphism models/deck.json small.json --map map.json").exit_code == 0
    Path("map.json").write_text(json.dumps({"states": blocks, "outputs": [["red", "black"]]}))
    assert as_json("homomorphism models/deck.json small.json --map map.json", 1)["witness"]["output"] == "black"


def test_beliefs():
    assert as_json("beliefs models/deck.json")["states"] == 11
    assert as_json("beliefs models/mess3.json --depth 2")["count"] == 13
    assert as_json("beliefs models/tiger.pomdp --history 'listen:hear-left|-1'")["predictive"][1]["left"] == "17/20"


@pytest.mark.parametrize(
    "history",
    [
        "north:0,1 east",
        "'north:0,1 east'",
        "north:0,1,east",
        "north:0,1 --history east",
        "north:0,1, east",
        """'[["north", "0,1"], ["east", null]]'""",
    ],
)
def test_histories_as_people_type_them(history):
    data = as_json(f"retrodict models/gridworld.json --end 1,1 --history {history}")
    assert data["paths"] == [{"states": ["0,0", "0,1", "1,1"], "probability": "1"}]


def test_pictures():
    assert (
        as_json("draw models/even.json -o even.svg --blocks --against models/golden_mean.json")["word"]
        == [["-", "0"]] * 2
    )
    assert "(step 1, 2)" in Path("even.svg").read_text()
    assert run("beliefs models/mess3.json --depth 3 --plot mess3.png").exit_code == 0
    assert Path("mess3.png").read_bytes().startswith(b"\x89PNG")


def test_zoo():
    assert [entry["name"] for entry in as_json("zoo")["models"]] == list(zoo.MODELS)
    assert as_json("zoo gridworld --set size=3 --set slip=p --set hidden=true -o g.json")["parameters"] == ["p"]
    assert load("g.json") == zoo.gridworld(3, "p", hidden=True)


def test_the_first_line_and_the_certificate_state_every_option_and_repair():
    text = Path("models/tiger.pomdp").read_text()
    Path("other.pomdp").write_text(
        text.replace("0.85 0.15", "0.85 0.150001").replace("0.95", "0.9").replace("hear", "obs")
    )
    result = run("equiv models/tiger.pomdp other.pomdp --match position --ignore-rewards --certificate proof.json")
    assert result.stdout.splitlines()[0].endswith(
        "matching names by position, ignoring rewards, after repairs of at most 1e-6."
    )
    assert "The discounts differ (0.95 and 0.9)" in result.stdout
    claim = run("check proof.json models/tiger.pomdp other.pomdp").stdout.splitlines()[0]
    assert all(word in claim for word in ("VALID: equivalent", "position", "ignore_rewards", "1/1000000"))


def test_a_difference_within_rounding_is_pointed_out():
    text = Path("models/tiger.pomdp").read_text()
    for name, row in (("a", "0.333333 0.666667"), ("b", "0.33333333 0.66666667"), ("c", "0.333433 0.666567")):
        Path(f"{name}.pomdp").write_text(text.replace("0.85 0.15", row))
    assert "no larger than the rounding" in run("equiv a.pomdp b.pomdp").stdout
    assert as_json("equiv a.pomdp c.pomdp", 1)["notes"] == []


def test_set():
    pair = f"{CASES}/param_slip_left.json {CASES}/param_slip_right.json"
    assert as_json(f"equiv {pair} --set p=1/9 --set q=1/3 --certificate proof.json")["verdict"] == "holds"
    assert run(f"check proof.json {pair}").exit_code == 0
    assert list(as_json(f"equiv {pair} --set p=1/9", 1)["witness"]["point"]) == ["q"]


def test_the_condition_on_parameters():
    data = as_json(f"equiv {CASES}/param_slip_left.json {CASES}/param_slip_right.json", 1)
    assert (data["holds_iff"], data["holds_when"], data["holds_somewhere"]) == (["p - q**2"], "p = q**2", True)
    assert Fraction(data["holds_at"]["p"]) == Fraction(data["holds_at"]["q"]) ** 2


def test_what_rests_on_z3_is_exit_3_for_the_checker_and_at_its_limit():
    save(coin("p", "1 - p", assume=["p >= 1/7", "7*p**3 <= p**2"]), "a.json")
    save(coin("1/7", "6/7"), "b.json")
    assert "on z3's word alone" in as_json("equiv a.json b.json --certificate c.json")["summary"]
    assert as_json("check c.json a.json b.json --smtlib q.smt2", 3)["verdict"] == "unknown"
    assert Path("q.smt2").read_text().endswith("(check-sat)\n")
    assert stand_alone("c.json").returncode == 3
    assert "--solver-limit" in as_json("equiv a.json b.json --solver-limit 1", 3)["error"]


def test_nonnegative_and_valid():
    data = as_json(f"minimize {CASES}/ce_square.json --to nonnegative -o small.json --certificate c.json")
    assert (data["states"], data["lower_by"], run("check c.json --expect minimal-nonnegative").exit_code) == (
        4,
        "fooling-set",
        0,
    )
    run("minimize models/deck.json --to linear -o linear.json")
    assert as_json("valid linear.json -o ordinary.json --certificate c.json")["verdict"] == "holds"
    assert run("check c.json linear.json ordinary.json --expect valid").exit_code == 0


def test_the_printed_checker_runs_alone():
    Path("checker.py").write_text(run("checker").stdout)
    run("equiv models/even.json models/even.json --certificate proof.json")
    assert subprocess.run([sys.executable, "-I", "-S", "checker.py", "proof.json"], check=False).returncode == 0


EVEN = (ROOT / "models" / "even.json").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            EVEN.replace('"A", "1/2"', '"A", "0.6"'),
            r"state 'A', action '-': probabilities sum to 11/10 \(1\.1\), not 1",
        ),
        (EVEN.replace('"A", "1/2"', '"A", "-1/2"'), r"transitions\[0\]: the probability '-1/2' is negative"),
        (EVEN.replace('"B", "1/2"', '"C", "1/2"'), r"transitions\[1\]: unknown state 'C'"),
        (EVEN.replace('"-", "0"', '"-", "2"'), r"transitions\[0\]: unknown output '2'"),
        (EVEN.replace('"A", "1/2"', '"A", "half"'), r"transitions\[0\]: 'half' is not a number"),
        (EVEN.replace('"A", "1/2"', '"A", null'), r"transitions\[0\]: expected text, found None"),
        (EVEN.replace(', "A", "1/2"', ', "1/2"'), r"transitions\[0\]: expected \[state, action"),
        (EVEN.replace('{"A": "1"}', '{"A": "1/2", "A": "1"}'), "the key 'A' appears twice"),
        (EVEN.replace('{"A": "1"}', '{"Z": "1"}'), "initial: unknown state 'Z'"),
        (EVEN.replace('"name"', '"asume"'), "unknown key 'asume'; did you mean 'assume'"),
        (EVEN.replace("transducer/1", "transducer/2"), "format: unknown format 'exactvat.transducer/2'"),
        (EVEN[:-30], r"line \d+, column \d+: not JSON .*ends too early"),
        ("", "line 1: the file is empty"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_models_give_exit_2_one_message_and_no_output(text, message):
    Path("bad.json").write_text(text)
    for line in ("convert bad.json out.json", "equiv models/even.json bad.json --certificate out.json"):
        result = run(line)
        assert (result.exit_code, result.stdout, Path("out.json").exists()) == (2, "", False)
        assert re.fullmatch(rf"error: bad\.json: .*{message}.*\n", result.stderr)
    assert list(as_json("info bad.json", 2)) == ["error"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_people_save_it(encoding):
    Path("m.json").write_text(EVEN.replace('"1/2"', "0.5").replace('"1"', "1"), encoding=encoding, newline="\r\n")
    assert load("m.json") == zoo.even()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("info nowhere.json", "nowhere.json: cannot read it"),
        ("info models", "models: cannot read it"),
        ("info models/even.json --format xml", "unknown format 'xml'"),
        ("info models/even.json --set p=1", "unknown parameter 'p'"),
        ("convert models/even.json out.prism", "cannot write 'prism'"),
        ("convert models/even.json models/../models/even.json", "also reads that file"),
        ("equiv models/even.json models/rrxor.json --certificate models/rrxor.json", "also reads that file"),
        ("minimize models/even.json --to quotient -o out.json --certificate out.json", "also writes that file"),
        ("minimize models/even.json --to quotient -o out.json --certificate no/c.json", "no/c.json: cannot write it"),
        ("equiv models/even.json models/tiger.json", "--shared-actions"),
        ("equiv models/even.json models/even.json --rename x", "expected two things"),
        ("equiv models/even.json", "required: RIGHT"),
        ("equiv models/even.json models/even.json --limit -1", "expected a whole number"),
        ("retrodict models/golden_mean.json --history -:0 -:0", "impossible history: in step 2"),
        ("retrodict models/tiger.json --history listen:hearX", "unknown output 'hearX'"),
        ("retrodict models/tiger.pomdp --history listen:hear-left", "give 'hear-left|-1', or use --ignore-rewards"),
        ("retrodict models/tiger.json --history lisen", "did you mean 'listen'"),
        ("reverse models/delay.json -o out.json", "fails at step 1"),
        ("minimize models/even.json -o out.json", "--output has no use without --to"),
        ("anticipation models/even.json --reversed --input-moore", "one question at a time"),
        ("homomorphism models/even.json models/even.json --map models/even.json", "unknown key 'format'"),
        ("draw models/even.json -o out.pdf", "cannot draw 'pdf'"),
        ("convert models/tiger.json out.json --to table", "needs --horizon"),
        ("equivv", "invalid choice"),
        ("zoo tigre -o out.json", "did you mean 'tiger'"),
        ("zoo deck --set red=9 -o out.json", "too many orders"),
        ("zoo gridworld --set size=big -o out.json", "whole number"),
        ("zoo tiger --set hearing=2 -o out.json", "negative"),
        ("check models/even.json", 'expected "exactvat.certificate/1"'),
    ],
)
def test_bad_usage_changes_no_file(line, message):
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    result = run(line)
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_names_cannot_drive_the_terminal():
    Path("m.json").write_text(EVEN.replace('"0"', r'"\u001b[2J\nEquivalent"'))
    output = run("equiv m.json models/even.json").stdout
    assert "\x1b" not in output and "\nEquivalent" not in output


def python(*arguments, **keywords):
    return subprocess.run([sys.executable, *arguments], check=False, text=True, **keywords)


def test_small_models_wait_for_no_heavy_import():
    line = "equiv models/tiger.pomdp models/tiger.pomdp --certificate proof.json"
    result = python("-X", "importtime", "-m", "exactvat", *line.split(), capture_output=True)
    assert result.returncode == 0
    assert not re.search(r"\| +(numba|sympy|rich|torch|z3|networkx|matplotlib)$", result.stderr, re.MULTILINE)


def test_the_same_input_gives_the_same_bytes():
    for seed in "12":
        line = f"-m exactvat bisim models/gridworld.json models/gridworld_early_slip.json --certificate {seed}.json"
        python(*line.split(), env=os.environ | {"PYTHONHASHSEED": seed})
    assert Path("1.json").read_bytes() == Path("2.json").read_bytes()


def test_a_crash_is_not_a_verdict():
    program = "import exactvat, exactvat.cli; exactvat.equivalent = None; exactvat.cli.main()"
    assert python("-c", program, "equiv", "models/even.json", "models/even.json").returncode == 70


def test_long_work_shows_progress_on_a_terminal():
    program = """
import os, exactvat.progress
from exactvat.cli import checking, running
def work(options):
    exactvat.progress.report("thinking hard")
    os.read(0, 1)
    return checking.Report("done", dict)
checking.checker = work
running.run(["checker"])"""
    screen, terminal = pty.openpty()
    environment = {"TERM": "xterm", "PATH": os.environ["PATH"]}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": terminal}
    with subprocess.Popen([sys.executable, "-c", program], env=environment, **pipes) as process:
        shown = b""
        while b"thinking hard" not in shown and select.select([screen], [], [], 60)[0]:
            shown += os.read(screen, 1000)
        assert process.communicate(b"x")[0] == b"done\n"
    os.close(screen)
    os.close(terminal)
    assert b"thinking hard" in shown


@pytest.mark.parametrize("suffix", ["drn", "drn.xz", "dot", "pomdp"])
def test_an_environment_is_converted_and_certified(suffix):
    assert as_json(f"convert gym:FrozenLake-v1 lake.{suffix}")["format_notes"]
    assert as_json(f"equiv gym:FrozenLake-v1 lake.{suffix} --certificate same.json")["verdict"] == "holds"
    assert as_json(f"check same.json gym:FrozenLake-v1 lake.{suffix}")["sources_verified"]
    assert as_json(f"equiv gym:FrozenLake-v1,is_slippery=false lake.{suffix}", 1)["witness"]["shortest"]


def test_a_prism_program_through_the_shell():
    assert as_json("info models/die.prism")["parameters"] == ["p"]
    assert run("convert models/die.prism die.drn").exit_code == 0
    assert as_json("equiv models/die.prism die.drn")["verdict"] == "holds"
    assert "parameter" in as_json("convert models/die.prism die.dot", 2)["error"]
    assert not Path("die.dot").exists()
