"""The commands about models, on other people's files and environments, at the usual size and at about ten times
it. It lists the worst ratios to the time of loading, and any fault.

`python -m benchmarks.real_files [SECONDS [ROWS.jsonl [PART OF A NAME ...]]]`. Times are the processor's, with the
report and the certificate. A run is stopped after so many seconds, and so is the check of its certificate. Each is
added to the file of rows, with the place where it was stopped, and what is there already is not measured again.
"""

import gc
import json
import multiprocessing
import os
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import defaultdict
from contextlib import suppress
from itertools import islice
from pathlib import Path

from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import exactvat as xv
from benchmarks.everything import classify
from benchmarks.timing import CORPUS, heading, ratio, row, seconds
from exactvat.exact import compiled
from exactvat.theory.minimal.smallest import smallest

SHARED = CORPUS.parents[1]
STARTING = 0.15
"""Seconds that every command takes, which count as loading."""
HORIZON = 8
CONSTANTS = {"prism_network2.prism": {"K": "2", "T": "3"}, "storm_refuel.prism": {"N": "6"}}
"""For the programs that expected.json does not list."""
LARGER = {
    "prism_network2.prism": {"K": "8", "T": "7"},
    "storm_refuel.prism": {"N": "14"},
    "prism_brp.pm": {"N": "40"},
    "prism_firewire.nm": {"delay": "15"},
    "prism_zeroconf.nm": {"K": "24"},
    "prism_guess-multi.prism": {"N": "30"},
    "qvbs_beb.3-4.jani": {"N": "6"},
    "qvbs_brp.jani": {"N": "160"},
    "qvbs_consensus.2.jani": {"K": "20"},
    "qvbs_crowds.jani": {"TotalRuns": "6"},
    "qvbs_eajs.2.jani": {"energy_capacity": "700"},
    "qvbs_firewire_dl.jani": {"deadline": "500"},
    "qvbs_resource-gathering.jani": {"GOLD_TO_COLLECT": "2", "GEM_TO_COLLECT": "2"},
}
"""Constants that give about ten times the states."""
ENVIRONMENTS = {
    "FrozenLake 4x4": "FrozenLake-v1",
    "FrozenLake 8x8": "FrozenLake8x8-v1",
    "FrozenLake 25x25": f"FrozenLake-v1,desc={json.dumps(generate_random_map(25, seed=0))}",
    "CliffWalking": "CliffWalking-v1",
    "CliffWalking, slippery": "CliffWalking-v1,is_slippery=true",
    "Taxi": "Taxi-v4",
    "Taxi, rainy": "Taxi-v4,is_rainy=true",
}
INCLUDES = {"minimize": ["minimize --to linear", "minimize --to epsilon"]}
INCLUDES |= {"minimize --to nonnegative": ["minimize --to linear"]}
"""A command is not run if a part of it was stopped."""


def sources():
    """A name, what to load, its constants, and the name at the usual size."""
    listed = json.loads((SHARED / "prism" / "expected.json").read_text())
    constants = CONSTANTS | {Path(name).name: entry["set"] for name, entry in listed.items()}
    for path in sorted([*SHARED.glob("corpus/*/*"), *SHARED.glob("prism/*/*")]):
        yield path.name, path, (usual := constants.get(path.name, {})), None
        if path.name in LARGER:
            yield f"{path.name}, larger", path, usual | LARGER[path.name], path.name
    for name, environment in ENVIRONMENTS.items():
        yield name, f"gym:{environment}", {}, None


def loaded(source, constants):
    """The model and its time, under the first options that the file allows."""
    for options in ({}, {"observe": "labels"}, {"observe": "state"}):
        for more in ({}, {"start": "uniform"}, {"number_choices": True, "start": "uniform", "ignore_rewards": True}):
            begin = time.process_time()
            with suppress(xv.InputError):
                if (model := xv.load(source, set=constants, **options, **more)).states:
                    return model, time.process_time() - begin
    return None, 0


def changed(model):
    """A tenth of an early transition goes to another output."""
    document = xv.to_document(model)
    transitions, outputs = document["transitions"], document["outputs"]
    *_, early = islice((entry for entry in transitions if entry[0] != document.get("reset")), 10)
    state, action, _, target, weight = early
    taken = [y for s, a, y, t, _ in transitions if (s, a, t) == (state, action, target)]
    if not (others := [y for y in outputs if y not in taken]):
        outputs += (others := ["another"])
    early[-1] = f"({weight})*9/10"
    transitions.append([state, action, others[0], target, f"({weight})/10"])
    return xv.from_document(document)


def at_random(model):
    """An agent that makes a process of the model, unless it is one."""
    chance, seen = f"1/{len(model.actions)}", ["(start)", *model.observations]
    choices = [("-", y, action, "-", chance) for y in seen for action in model.actions]
    return xv.Transducer(choices, "-") if len(model.actions) > 1 else None


def questions(model, folder):
    other, rng = changed(model), random.Random(0)
    yield "equiv, changed", lambda: xv.equivalent(model, other)  # whose check does little but read the models
    yield "equiv", lambda: xv.equivalent(model, model)
    yield "bisim", lambda: xv.bisimilar(model, model)
    yield "homomorphism", lambda: xv.homomorphism(model, model)
    yield "distance", lambda: xv.distance(model, other, HORIZON)
    yield "safety", lambda: xv.safety(model, [rng.choice(model.outputs)], HORIZON)
    yield "value", lambda: xv.value(model, HORIZON)
    yield "measures", lambda: xv.measures(model, agent=at_random(model))
    for kind in ("quotient", "linear", "epsilon", "nonnegative"):
        yield f"minimize --to {kind}", lambda kind=kind: smallest(model, to=kind)
    yield "minimize", lambda: smallest(model)
    yield "beliefs", lambda: xv.belief_transducer(model)
    yield "classify", lambda: classify(model)
    yield "reversible", lambda: xv.reversible(model)
    yield "anticipation --reversed", lambda: xv.anticipation_free(model, reversed=True)
    yield "valid", lambda: xv.valid(model)
    yield "retrodict", lambda: xv.retrodict(model, [(rng.choice(model.actions), None) for _ in range(10)])
    yield "conforms", lambda: xv.conforms(model, [model.sample(steps=10, seed=seed) for seed in range(20)])
    yield "convert --to table", lambda: xv.InterfaceTable.of(model, 2)
    yield "draw", lambda: xv.draw(model, folder / "picture.svg")
    for suffix in ("json", "pomdp", "drn", "dot", "umb", "tra"):
        yield f"convert to .{suffix}", lambda suffix=suffix: xv.save(model, folder / f"model.{suffix}")


def answered(question, proof):
    str(result := question())
    if hasattr(type(result), "certificate"):
        result.certificate.save(proof)


def timed(task, cap):
    """In a process of its own: its time, its outcome, and the message or the place where it was stopped."""
    receiving, sending = multiprocessing.Pipe(duplex=False)

    def finish(outcome, detail=""):
        sending.send((time.process_time() + sum(os.times()[2:4]), outcome, detail[-600:]))
        os._exit(0)

    def stop(_, frame):
        ours = (call for call in traceback.extract_stack(frame) if call.filename.startswith(xv.__path__[0]))
        finish("stopped", " ".join(f"{Path(call.filename).stem}.{call.name}" for call in ours))

    def attempt():
        signal.signal(signal.SIGPROF, stop)
        signal.setitimer(signal.ITIMER_PROF, cap)
        resource.setrlimit(resource.RLIMIT_CPU, (cap + 1, cap + 1))  # compiled code is deaf to the timer
        try:
            task()
        except (xv.InputError, xv.UndecidedError) as error:
            finish("refused" if isinstance(error, xv.InputError) else "unknown", str(error))
        except Exception:
            finish("fault", traceback.format_exc())
        finish("done")

    (process := multiprocessing.get_context("fork").Process(target=attempt)).start()
    process.join()
    if receiving.poll():
        return receiving.recv()
    return (cap, "stopped", "") if process.exitcode == -signal.SIGKILL else (0, "fault", f"exit {process.exitcode}")


def measured(name, source, constants, usual, rows, cap, folder):
    """The rows that are still missing for one source."""
    model, loading = loaded(source, constants)
    if model is None:
        return
    about = {"name": name, "states": len(model.states), "transitions": model.transition_count, "loading": loading}
    proof = folder / "proof.json"

    def result(command, task):
        return about | dict(zip(("command", "time", "outcome", "detail"), (command, *timed(task, cap)), strict=True))

    def hopeless(*commands):
        keys = [(place, command) for place in (name, usual) for command in commands]
        return any(rows[key]["outcome"] == "stopped" for key in keys if key in rows)

    for command, question in questions(model, folder):
        if (name, command) in rows or hopeless(command, *INCLUDES.get(command, ())):
            continue
        gc.freeze()  # or each child would walk, and so copy, this process's memory
        proof.unlink(missing_ok=True)
        yield result(command, lambda question=question: answered(question, proof))
        if proof.exists() and not hopeless(f"check after {command}", "check after equiv, changed"):
            yield result(f"check after {command}", lambda: xv.check(proof))


def warm_up(folder):
    """Import and compile what the commands need."""
    compiled.interpreted_microseconds_left = -1
    for model in xv.zoo.gridworld_early_slip(), xv.zoo.tiger("p"), xv.zoo.even():
        for _, question in questions(model, folder):
            with suppress(xv.InputError, xv.UndecidedError):
                answered(question, folder / "proof.json")
                xv.check(folder / "proof.json")
    for name in "model.drn", "model.pomdp", "model.dot":
        xv.load(folder / name)
    xv.load(SHARED / "corpus" / "prism" / "storm_die.pm", observe="state")


def report(rows, cap):
    commands = defaultdict(list)
    for entry in rows:
        commands[entry["command"]].append((entry["time"] / (STARTING + entry["loading"]), entry["name"], entry))
    title = f"{len(rows):,} runs on {len({entry['name'] for entry in rows})} models"
    heading(title, "Command", "Runs", f"Stopped at {cap} s", "Median over loading", "Worst", "On", "Time")
    for command, runs in sorted(commands.items(), key=lambda item: -sum(over for over, *_ in item[1])):
        runs.sort()
        (over, name, worst), stopped = runs[-1], sum(entry["outcome"] == "stopped" for *_, entry in runs)
        spent = "stopped" if worst["outcome"] == "stopped" else seconds(worst["time"])
        row(command, len(runs), stopped, ratio(runs[len(runs) // 2][0]), ratio(over), name, spent)
    faults = [f"{x['command']} on {x['name']}: {x['detail']}" for x in rows if x["outcome"] == "fault"]
    assert not faults, "\n".join(faults)


def run(cap=1, file=None, *parts):
    with tempfile.TemporaryDirectory() as temporary, warnings.catch_warnings(action="ignore"):
        warm_up(folder := Path(temporary))
        with Path(file or folder / "rows.jsonl").open("a+", buffering=1) as log:
            log.seek(0)
            rows = {(entry["name"], entry["command"]): entry for entry in map(json.loads, log)}
            for source in sources():
                if not parts or any(part in f"{source[1]} {source[0]}" for part in parts):
                    for entry in measured(*source, rows, int(cap), folder):
                        rows[entry["name"], entry["command"]] = entry
                        print(json.dumps(entry), file=log)
    report(list(rows.values()), cap)


if __name__ == "__main__":
    run(*sys.argv[1:])
