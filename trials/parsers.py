"""Fuzz one parser with atheris: `python -m trials.parsers TARGET --seconds N`.

Any input may be refused with `InputError`, or left undecided. Anything else is a fault: another exception, a warning,
a hang, a blow-up, or a model that a save and a load change. The first input for each fault is kept in `--findings`.
"""

import argparse
import bz2
import contextlib
import gzip
import io
import json
import lzma
import math
import os
import random
import re
import resource
import signal
import sys
import tarfile
import tempfile
import time
import traceback
import warnings
import zipfile
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["exactvat", "tomllib"]):
    import exactvat as xv
    from exactvat.auditing import claims, sources, suite
    from exactvat.cli import histories
    from exactvat.errors import InputError, UndecidedError
    from exactvat.exact import compiled
    from exactvat.exact.numbers.expressions import parse_weight
    from exactvat.model.native import document, scanning
    from exactvat.model.native.files import encoded
    from exactvat.model.parameters.assumptions import parse_conditions
    from exactvat.sources import agents, maps, systems  # noqa: F401 (loaded late otherwise)
    from exactvat.sources.arrays import npz  # noqa: F401 (loaded late otherwise)
    from exactvat.sources.common import archives
    from exactvat.sources.dot import reader as dot  # noqa: F401 (loaded late otherwise)
    from exactvat.sources.drn import reader as drn  # noqa: F401 (loaded late otherwise)
    from exactvat.sources.explicit import combined  # noqa: F401 (loaded late otherwise)
    from exactvat.sources.loading import READERS
    from exactvat.sources.logs import conforming
    from exactvat.sources.pomdp import reader as pomdp  # noqa: F401 (loaded late otherwise)
    from exactvat.sources.prism import reader as programs
    from exactvat.sources.prism.languages import jani, prism  # noqa: F401 (loaded late otherwise)
    from exactvat.sources.programs.names import ProgramName
    from exactvat.sources.saving import written
    from exactvat.sources.umb import reader as umb  # noqa: F401 (loaded late otherwise)
    from exactvat.theory.core.asking import InputFile

ROOT = Path(__file__).resolve().parents[1]
MEMORY, CPU_SECONDS = 6 * 2**30, 5
MEMBER = b"\n==member==\n"
TOKEN = re.compile(rb'"[^"\n]*"|[\w.]+|\s+|.', re.DOTALL)
AWKWARD = [
    *b'0 -1 1/0 1e9999 1e-9999 0.333333 99999 4294967296 nan inf true null [] {} "" * \0 \xff \\ ( 2^9999'.split(),
    *(b"9" * 5000, b'"%s"' % (b"9" * 5000), b"0x" + b"f" * 5000, b'"\\ud800"', b'"\\u0000"', "²".encode()),
    *(b'"1e9999"', b'"1/p"', b"[" * 900 + b"]" * 900, b"1979-05-27"),
]


def samples(*patterns):
    paths = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    return [path.read_bytes() for path in paths if path.stat().st_size < 3000]


def file_of(model, name):
    return b"".join(encoded(written(model, name)[0][name]))


def exported(suffix):
    models = [xv.load(ROOT / "models" / name) for name in ("tiger.pomdp", "door.drn", "even.json", "turnstile.dot")]
    return [file_of(model, f"m.{suffix}") for model in models] + samples(f"models/*.{suffix}")


def stored(name, data):
    Path(name).write_bytes(data)
    return name


def loading(name, **options):
    def load(data):
        model = xv.load(stored(name, data), **options)
        len(model.states)  # a large program is listed only now, and may still be refused
        try:
            xv.save(model, "again.json")
            twin = xv.load("again.json")
        except InputError as error:
            raise AssertionError(f"it does not survive a save and a load: {error}") from None
        assert (twin, twin.reset, twin.discount) == (model, model.reset, model.discount), "a save and a load change it"

    return load


def json_target():
    tables = [xv.InterfaceTable.of(xv.zoo.delay(), 1), xv.minimal_linear(xv.zoo.tiger()).model]
    made = [file_of(model, "m.json") for model in tables]
    return loading("m.json"), made + exported("json") + samples("proofs/cases/*.json")


def scanner_target():
    """What reads a large native file must accept and refuse what the plain way does."""

    def outcome(parse, data):
        with contextlib.suppress(InputError):
            return document.from_document(parse(data))
        return None

    def compare(data):
        scanned = outcome(lambda text: scanning.with_scanned_rows(text, document.parse_json), data)
        assert scanned == outcome(document.parse_json, data), "the scanner reads another model"

    return compare, exported("json")


def expression_target():
    def parse(data):
        text = data.decode(errors="surrogateescape")
        for value in parse_conditions(text) if re.search("[<=>]", text) else [parse_weight(text)]:
            try:
                again = parse_weight(str(value)) if not hasattr(value, "relation") else parse_conditions(str(value))[0]
            except InputError as error:
                raise AssertionError(f"its own spelling is refused: {error}") from None
            assert again == value, "its own spelling has another value"

    return parse, [b"(1 - p^2) / (1 + p)", b"0.85 * q**-2 + 1e-30", b"0 < p <= 1/2", b"p + q == 1", b"1/p != -.5"]


def pomdp_target():
    mdp = b"values: cost states: 2 actions: a start exclude: 0 T: * identity T: a : 1 reset R: a : * 1 1/2"
    return loading("m.pomdp"), [mdp, *exported("pomdp"), *samples("examples/audit/*.pomdp")]


def drn_target():
    head = b"@type: DTMC\n@parameters\np\n@placeholders\n$0 : 1-p\n@reward_models\na b\n@model\n"
    chain = head + b'state 0 [1, 2] init "a b"\naction 0\n0 : p\n0 : $0\n'
    return loading("m.drn"), [chain, *exported("drn")]


def either_view(name):
    """Half of the inputs are read with each state shown, which is what reads their variables."""
    views = loading(name), loading(name, observe="state")
    return lambda data, choice: views[choice % 2](data)


def explicit_target():
    """A `.pexp` file goes through the parsers of all the explicit files."""
    chain = b'2 3\n0 0 0.5 a\n0 1 1/2\n1 0 1\n# States\n(x,b)\n0:(0,true)\n1:(1,false)\n# Labels\n0="init"\n0: 0\n'
    chain += b"# Reward structure\n# State rewards\n2 1\n1 2\n# Reward structure\n# Transition rewards\n2 1\n0 1 -1\n"
    storms = b"mdp\n0 0 1 1\n0 1 0 1\n1 0 1 1\n# Labels\n#DECLARATION\ninit a\n#END\n0 init a\n"
    seen = b"1 1 1 1\n- - 0 - 0\n0 0 0 1 0 go\n# Observations\n(o)\n0:(3)\n"
    load = either_view("m.pexp")
    return lambda data: load(data, len(data)), [chain, chain + b"\n", storms, storms + b"\n", seen, *exported("tra")]


def umb_target():
    """Checksums would stop nearly every mutation, so an input is the members, which are archived here."""

    def joined(files):
        return MEMBER.join(name.encode() + b"\n" + content for name, content in files.items())

    def run(data):
        pairs = (member.partition(b"\n")[::2] for member in data.split(MEMBER))
        files = {"m" * (not name) + re.sub(rb"[^\w./-]", b"", name)[:99].decode(): content for name, content in pairs}
        load(archives.archived(files), len(data))

    load, made = either_view("m.umb"), [archives.members(data, 99) for data in exported("umb")]
    index, fields = json.loads(bytes(made[2]["index.json"])), [{"name": "x", "type": {"type": "int", "size": 5}}]
    index["valuations"] = {"states": {"classes": [{"variables": [*fields, {"padding": 3}]}]}}
    index["annotations"] = {"aps": {"a": {"applies-to": ["states"]}}}
    index["transition-system"] |= {"#observations": 0, "#players": 0, "branch-probability-type": {"type": "double"}}
    fractions = np.frombuffer(made[2]["branch-to-probability.bin"], "<i8")
    chain = made[2] | {
        "index.json": json.dumps(index | {"model-data": {}}).encode(),
        "branch-to-probability.bin": (fractions[::2] / fractions[1::2]).tobytes(),
        "valuations/states/valuations.bin": bytes(range(index["transition-system"]["#states"])),
        "annotations/aps/a/states/values.bin": b"\1",
    }
    return run, [*map(joined, [*made, chain]), joined(chain | {"xy": b"z", "z": b""})]


def dot_target():
    labels = "0.5", "go:0.5", "go", "a<br/>b"
    edges = ('a [label="a|x"]; b [label=y]; a -> {a b} [label="%s"]; b -> a [label="%s"]; b -> b [label="%s"]',) * 4
    made = [f"digraph {{ a [color=red]; {x % ((y,) * 3)} }}".encode() for x, y in zip(edges, labels, strict=True)]
    kinds = [loading("m.dot", format=name) for name in READERS if name.startswith("dot")]
    return lambda data: kinds[max(0, len(data) % 12 - 5)](data), made + exported("dot")


def npz_target():
    """Checksums would stop nearly every mutation, so most inputs are members, which are zipped here."""

    def zipped(data):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            members = (member.partition(b"\n")[::2] for member in data.split(MEMBER))
            for name, content in {re.sub(rb"\W", b"", name)[:99]: content for name, content in members}.items():
                archive.writestr(f"{name.decode()}.npy", content)
        return buffer.getvalue()

    def member(name, array):
        np.save(buffer := io.BytesIO(), array)
        return name.encode() + b"\n" + buffer.getvalue()

    even, load = xv.load(ROOT / "models/even.json"), loading("m.npz")
    hmm = {"transition": np.eye(2, dtype="f4"), "emission": [[1], [1]], "initial": ["1/3", "2/3"], "emits": "entering"}
    kinds = xv.to_pomdp(xv.zoo.tiger(), float), hmm, {"array": even.to_array(float), "initial": [1, 0], "name": "even"}
    seeds = [MEMBER.join(member(*item) for item in kind.items()) for kind in kinds]
    return lambda data: load(data if data.startswith(b"PK") else zipped(data)), [*seeds, zipped(seeds[2])]


def compressed_target():
    text, member = (ROOT / "models/even.json").read_bytes(), tarfile.TarInfo("m" * 120)
    member.size = len(text)
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        archive.addfile(member, io.BytesIO(text))

    def load(data):
        suffix = {b"\x1f": "gz", b"\xfd": "xz", b"]": "xz", b"B": "bz2"}.get(data[:1])
        loading(f"m.json.{suffix or 'gz'}")(data if suffix else gzip.compress(data, 1))

    return load, [buffer.getvalue()[:3072], *(module.compress(text) for module in (gzip, lzma, bz2))]


def prism_target():
    more = b"""pomdp const int n = 2; formula f = mod(x + 1, n); observables x endobservables global g : bool;
        module a x : [0..n] init 0; [go] x / 3 < 0.5 -> 1/3 : (x' = f) + 2/3 : (x' = floor(pow(x, 2) / 3)); endmodule
        module b = a [x = y] endmodule observable "o" = y > 0 ? 1 : 0; rewards "r" [go] !g : x / 2; endrewards"""
    return loading("m.prism", observe="state"), [more, *samples("models/*.prism")]


def jani_target():
    def op(name, left, right):
        return {"op": name, "left": left, "right": right}

    element = {"op": "aa", "exp": {"op": "ac", "var": "i", "length": 3, "exp": op("%", "i", "n")}, "index": "x"}
    change = {"ref": "x", "value": {"op": "call", "function": "f", "args": [element]}}
    to = {"location": "l", "probability": {"exp": 0.5}}
    edge = {"location": "l", "guard": {"exp": op("<", op("/", "x", 3), 0.5)}}
    edge["destinations"] = [to, to | {"assignments": [change]}]
    bounded = {"kind": "bounded", "base": "int", "lower-bound": 0, "upper-bound": "n"}
    function = {"name": "f", "type": "int", "parameters": [{"name": "k", "type": "int"}], "body": op("+", "k", 1)}
    model = {"jani-version": 1, "name": "m", "type": "dtmc", "features": ["functions", "arrays"], "actions": []}
    model["constants"], model["functions"] = [{"name": "n", "type": "int", "value": 2}], [function]
    model["variables"] = [{"name": "x", "type": bounded, "initial-value": 0}]
    model["automata"] = [{"name": "a", "locations": [{"name": "l"}], "initial-locations": ["l"], "edges": [edge]}]
    model["system"] = {"elements": [{"automaton": "a"}]}
    return loading("m.jani", observe="state"), [json.dumps(model).encode()]


def history_target():
    outputs = "1,0", "a:b", xv.Rewarded("b", -1), "b c"
    model = xv.Transducer([(0, a, y, 0, "1/4") for a in ("go", "go:a") for y in outputs], 0)
    seeds = b"go:1,0,go,go:b|-1", b"go go:a:1,0\ngo:b c", b'[["go", ["b", "-1"]], ["go:a", null]]'
    return lambda data: histories.parse_history(model, os.fsdecode(data).split("\n")), seeds


def map_target():
    model = xv.zoo.delay()
    seeds = b'{"states": {"0": "1", "1": "0"}, "actions": {"0": "1", "1": "0"}, "outputs": [["0", ["1", "0"]]]}', b"{}"
    return lambda data: xv.homomorphism(model, model, **maps.read_maps(InputFile("map.json", data))), seeds


def log_target():
    """CSV or JSON Lines, by the first byte."""
    model = xv.zoo.tiger()

    def check(data):
        str(conforming.conforms(model, InputFile("log.jsonl" if data[:1] in b"{[" else "log.csv", data)))

    table = b'episode,action,observation,reward\n1,listen,hearL,0\n1,"openL",tiger,0.0\n2,listen,gold,0\n'
    line = b'{"episode": 1, "action": "listen", "observation": "hearL", "reward": 0, "terminated": false}\n'
    return check, [table, table.replace(b",", b";"), 2 * line, b'[["listen", ["hearL", 0]]]']


def system_target():
    """Its parts are inline, or are files that do not exist."""
    tiger, delay = xv.zoo.tiger(), xv.zoo.delay()
    made = xv.cascade(delay, delay), xv.interleave({"a": tiger, "b": delay}), xv.parallel({"a": delay, "b": delay})
    return loading("m.json"), [file_of(system, "m.json") for system in made]


def monitor_target():
    def watch(data):
        str(xv.safety(xv.zoo.tiger(), agents.read_monitor(InputFile("monitor.json", data)), 2))

    rules = [{"from": "start", "output": ["hearL"], "to": "told"}, {"from": "told", "action": "openL", "to": "bad"}]
    return watch, [json.dumps({"format": "exactvat.monitor/1", "rules": rules}).encode()]


def name_target():
    """Of a program. Nothing is imported or run."""
    seeds = b'gym:FrozenLake-v1,desc=["SF","HG"],is_slippery=false', b"py:a/b.py:Name,1,x={'a': (1, -2.5)}", b"gym:m:Id"
    return lambda data: ProgramName.of(os.fsdecode(data)), seeds


def suite_target():
    """Only validation: running a claim would open whatever file or environment a mutation names."""

    def validate(data):
        read = suite.read_suite(stored("suite.toml", data))
        for claim in read.claims:
            with contextlib.suppress(InputError):
                claims.question_of(claim)
                json.dumps(claim.table)  # it holds no dates or numbers too long to print
                for source in (sources.Source.named(name, read, allow_code=False) for name in claim.models):
                    json.dumps(source.options)

    short = b'[models]\nm = {file = "m.drn", set = {p = 0.5}}\n[[claims]]\ncheck = "equiv"\nmodels = ["m", "a.json"]\n'
    return validate, [short + b'rename = {a = "b"}\nlimit = 9', *samples("examples/audit/*.toml")]


def weights_target():
    """An input is the JSON header. Its length and the tensors are added here."""
    with atheris.instrument_imports(include=["exactvat"]):
        from exactvat.neural import weights

    whole = weights.serialised(weights.WorldModel("ab", ["x", xv.Rewarded("y", 2)], latent=1, width=1))
    end = 8 + int.from_bytes(whole[:8], "little")

    def load(data):
        network = weights.from_bytes(len(data).to_bytes(8, "little") + data + whole[end:])
        saved = weights.serialised(network)
        assert weights.serialised(weights.from_bytes(saved)) == saved, "a save and a load change it"

    return load, [whole[8:end]]


TARGETS = {name.removesuffix("_target"): f for name, f in list(globals().items()) if name.endswith("_target")}


def mutated(data, most, seed):
    """Half of the time by whole tokens, which gets past a grammar far more often than bytes do."""
    rng, tokens = random.Random(seed), TOKEN.findall(data)
    if not tokens or rng.random() < 0.5:
        return atheris.Mutate(data, most)
    at, other = rng.randrange(len(tokens)), rng.randrange(len(tokens))
    choices = [rng.choice(AWKWARD)], [tokens[other]], [], tokens[other : other + rng.randint(2, 20)]
    tokens[at : at + rng.choice((0, 1, 1, 1, 5))] = rng.choice(choices)
    return b"".join(tokens)[:most]


def hang(*_):
    raise AssertionError(f"no answer after {CPU_SECONDS} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=float, default=60, help="of the processor")
    parser.add_argument("--findings", type=Path, default=Path("build/findings"))
    options = parser.parse_args()
    (findings := options.findings.absolute()).mkdir(parents=True, exist_ok=True)
    compiled.interpreted_microseconds_left = math.inf  # compiled kernels report no coverage
    programs.LISTING_WORK = 2_000  # uncompiled, a program without end would take an hour to reach the usual limit
    os.chdir((scratch := tempfile.TemporaryDirectory()).name)
    target, seeds = TARGETS[options.target]()
    Path("corpus").mkdir()
    for number, seed in enumerate(seeds):
        stored(f"corpus/{number}", seed)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    signal.signal(signal.SIGVTALRM, hang)
    warnings.simplefilter("error")
    faults, counts, began = set(), {"accepted": 0, "refused": 0, "faulty": 0}, time.process_time()

    def run(data):
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
            target(data)
            counts["accepted"] += 1
        except (InputError, UndecidedError):
            counts["refused"] += 1
        except Exception as error:
            counts["faulty"] += 1
            frames = [x for x in traceback.extract_tb(error.__traceback__) if x.filename.startswith(str(ROOT))]
            frame = [x for x in frames if x.name != "hang"][-1]
            if (fault := f"{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}") not in faults:
                faults.add(fault)
                print(stored(findings / f"{options.target}-{fault}", data), ascii(str(error))[:200], flush=True)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        if (spent := time.process_time() - began) > options.seconds:
            print(f"{options.target}: {sum(counts.values()):,} executions in {spent:.0f} s: {counts}", flush=True)
            scratch.cleanup()
            os._exit(bool(faults))  # libFuzzer never returns, and takes an exception for a crash

    flags = ["-max_len=12000", "-len_control=0", "-mutate_depth=2", "-timeout=30", "-rss_limit_mb=0", "-verbosity=0"]
    flags.append(f"-artifact_prefix={findings / options.target}-")
    atheris.Setup([sys.argv[0], "corpus", *flags], run, custom_mutator=mutated)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
