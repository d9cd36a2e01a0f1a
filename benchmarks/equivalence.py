"""`equivalent` against what a user has today: Tzeng's algorithm in fractions or floats, sofic and AALpy."""

import multiprocessing
from fractions import Fraction

import exactvat
from benchmarks import baselines, families
from benchmarks.timing import CORPUS, best_time, heading, ratio, row, seconds, time_ours

CUT_OFF = 120


def with_blend(document):
    return document, families.blend(document, len(document["states"]) // 4, seed=1)


def cases():
    for name in ("gym_hallway", "sarsop_TagAvoid", "paynt_aloha.30"):
        if (path := CORPUS / f"{name}.pomdp").exists():
            yield name.partition("_")[2], with_blend(exactvat.to_document(exactvat.load(path)))
    yield "sparse(2000)", with_blend(families.sparse(2000, seed=1))
    yield "mixing(1000)", with_blend(families.mixing(1000, seed=1))


def _time_baseline(name, documents):
    problem = baselines.joint(*documents)
    return best_time(getattr(baselines, name), lambda: problem)


def baseline(name, documents, truth, ours):
    """In a process of its own, so that it can be stopped."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            theirs, answer = pool.apply_async(_time_baseline, (name, documents)).get(CUT_OFF)
        except multiprocessing.TimeoutError:
            return f"stopped at {CUT_OFF} s"
    return f"{seconds(theirs)} ({ratio(theirs / ours) if answer == truth else 'wrong answer'})"


def against_baselines(title, pairs, truth):
    heading(title, "Models", "exactvat", "Fractions", "Floats")
    for name, documents in pairs:
        ours, decision = time_ours(exactvat.equivalent, *map(exactvat.from_document, documents))
        assert bool(decision) == truth
        assert truth or decision.witness.shortest
        row(name, seconds(ours), *(baseline(f, documents, truth, ours) for f in ("with_fractions", "with_floats")))


def against_sofic():
    from sofic.generators.mealy import MealyHMM

    def hmm(document):
        machine = MealyHMM(initial_distribution={s: float(Fraction(p)) for s, p in document["initial"].items()})
        for state in document["states"]:
            machine.graph.add_state(state)
        for state, _, output, target, p in document["transitions"]:
            machine.add_transition(state, target, output, float(Fraction(p)))
        return machine

    heading("equivalent against sofic", "Models", "exactvat", "is_equal_process")
    documents = with_blend(families.random_world(200, actions=1, outputs=3, branches=4, seed=1))
    ours, decision = time_ours(exactvat.equivalent, *map(exactvat.from_document, documents))
    assert decision
    theirs, answer = best_time(MealyHMM.is_equal_process, lambda: list(map(hmm, documents)))
    row(
        "200-state HMM",
        seconds(ours),
        f"{seconds(theirs)} ({ratio(theirs / ours)}{'' if answer else ', wrong answer'})",
    )


def against_aalpy():
    from aalpy import MealyMachine
    from aalpy.utils import bisimilar

    def mealy(document):
        setup = {state: {} for state in [*document["initial"], *document["states"]]}
        for state, action, output, target, _ in document["transitions"]:
            setup[state][action] = output, target
        return MealyMachine.from_state_setup(setup)

    heading("equivalent against AALpy", "Deterministic Mealy machine", "exactvat", "bisimilar")
    for size in (20, 2000):
        documents = [families.random_world(size, actions=4, outputs=4, branches=1, seed=1)] * 2
        ours, decision = time_ours(exactvat.equivalent, *map(exactvat.from_document, documents))
        theirs, answer = best_time(bisimilar, lambda documents=documents: list(map(mealy, documents)))
        assert decision and answer
        row(f"{size:,} states", seconds(ours), f"{seconds(theirs)} ({ratio(theirs / ours)})")


def run():
    against_baselines("equivalent on blend twins", cases(), truth=True)
    against_sofic()
    against_aalpy()
