import hashlib
import json
import pickle
from fractions import Fraction
from pathlib import Path

import pytest
import torch
from hypothesis import given, settings
from torch import nn

import exactvat as xv
from exactvat import neural, testing, zoo
from exactvat.cli.running import run
from tests.auditing.test_audit import suite
from tests.conftest import ROOT, stand_alone
from tests.neural.networks import PAYING, TIGER, Filter


class Planted(Filter):
    """It goes wrong after one history only. Its state is a tuple: the belief, and how much of that history matched."""

    def __init__(self, model, history):
        super().__init__(model)
        self.steps = torch.tensor([[model.actions.index(a), model.outputs.index(y)] for a, y in history] + [[-1, -1]])

    def initial_state(self, batch):
        return super().initial_state(batch), torch.zeros(batch, dtype=torch.int64)

    def predict(self, state, action):
        law = super().predict(state[0], action)
        return torch.where((state[1] == len(self.steps) - 1)[:, None], 0.9 * law + 0.1 * law.roll(1, 1), law)

    def update(self, state, action, output):
        on_track = (state[1] >= 0) & (self.steps[state[1]] == torch.stack([action, output], 1)).all(1)
        return super().update(state[0], action, output), torch.where(on_track, state[1] + 1, -1)


@pytest.mark.parametrize("model", [TIGER, PAYING, zoo.rrxor(), zoo.mess3()], ids=repr)
def test_the_exact_filter_scores_zero(model):
    result = testing.assert_crosscheck(Filter(model), model, 1e-12, depth=4, search_depth=12, horizon=3)
    errors = result.accuracy
    assert errors.impossible.worst.error == 0 and errors.reward.worst.error < 1e-12 and result.anticipation is None
    assert max(result.imagination.by_step) < 1e-12 and len(result.imagination.by_step) >= 4
    assert result.advantage.exact and result.advantage.upper < 1e-14
    assert result.geometry.r_squared > 1 - 1e-9 and result.geometry.control_r_squared is None
    assert "Within the tolerance" in str(result)


@settings(max_examples=settings.default.max_examples // 6)
@given(
    testing.transducers(max_states=3, actions="ab", outputs="01"),
    testing.transducers(max_states=2, actions="ab", outputs="01"),
)
def test_the_figures_against_their_definitions(model, other):
    rows = [(*row[:4], row[4] / 2) for row in other.transitions]
    rows += [(s, a, y, s, "1/4") for s in other.states for a in "ab" for y in "01"]  # so that nothing surprises it
    believed = xv.Transducer(rows, other.initial, actions=model.actions, outputs=model.outputs)

    def law(world, history, action):
        return [world.probability([*history, (action, y)]) / world.probability(history) for y in model.outputs]

    def error(history, action):
        return (
            sum(abs(p - q) for p, q in zip(law(model, history, action), law(believed, history, action), strict=True))
            / 2
        )

    result, layer, means, worst = neural.crosscheck(Filter(believed), model, depth=3, search_depth=0), [()], [], 0
    for step in range(3):
        means.append(sum(model.probability(h) * error(h, a) for h in layer for a in "ab") / 2 ** (step + 1))
        worst = max(worst, *(error(h, a) for h in layer for a in "ab"))
        layer = [w for h in layer for a in "ab" for y in model.outputs if model.probability(w := (*h, (a, y)))]
    assert result.accuracy.total_variation.by_step == pytest.approx(means)
    assert result.worst_error == pytest.approx(worst) == error(result.worst_history, result.worst_action)
    assert result.advantage.upper == pytest.approx(xv.distance(believed, model, 3).upper)


def test_a_fault_on_one_rare_history_is_caught():
    history = [("listen", "hearL"), ("listen", "hearL"), ("openL", "gold")] * 2
    assert TIGER.probability(history) < 1e-3 and TIGER.probability(history) / 3**6 < 1e-6
    result = neural.crosscheck(Planted(TIGER, history), TIGER, tolerance=0.01, depth=7, search_depth=0)
    assert not result and result.mean_error < 1e-7
    assert (list(result.worst_history), result.accuracy.total_variation.worst.found_by) == (history, "exhaustive")
    assert result.accuracy.impossible.worst.error == pytest.approx(0.05)
    with pytest.raises(AssertionError, match="after listen:hearL listen:hearL openL:gold listen:hearL"):
        testing.assert_crosscheck(Planted(TIGER, history), TIGER, 0.01, depth=7, search_depth=0)
    assert neural.crosscheck(Planted(TIGER, history), TIGER, tolerance=0.01, measure="mean", depth=7, search_depth=0)


def test_the_search_finds_a_fault_beyond_the_depth():
    model = zoo.golden_mean("1/10")
    history = [("-", "1")] * 25
    assert model.probability(history) < 1e-6
    result = neural.crosscheck(Planted(model, history), model)
    worst = result.accuracy.total_variation.worst
    assert (list(worst.history), worst.found_by) == (history, "search")
    assert result.accuracy.total_variation.exhaustive.error < 1e-12


def test_what_is_too_rare_for_a_float_is_still_possible():
    rare = Fraction(1, 10**400)
    model = xv.Transducer(
        [("s", "-", "usual", "s", 1 - rare), ("s", "-", "rare", "t", rare), ("t", "-", "rare", "t", 1)], "s"
    )

    class Usual:
        def predict_sequence(self, actions, outputs):
            return torch.tensor([1.0, 0]).expand(*actions.shape, 2)

    result = neural.crosscheck(Usual(), model, depth=3)
    assert (result.worst_error, result.worst_history[-1], result.mean_error < 1e-100) == (1, ("-", "rare"), True)
    assert result.geometry is None and result.extraction is None and "none found" in str(result)


def test_results_can_be_pickled():
    result = neural.crosscheck(Filter(zoo.even()), zoo.even(), tolerance=1e-9, depth=3, horizon=2)
    unmeasured, text = pickle.loads(pickle.dumps(result)), str(result)
    assert unmeasured and str(unmeasured) == text == str(copy := pickle.loads(pickle.dumps(result)))
    assert xv.check(copy.certificate) and copy.extraction.equivalence
    puck = neural.crosscheck(neural.train(neural.Puck(), steps=0, latent=2, width=2), neural.Puck())
    for part in (result.geometry, result.extraction, puck):
        assert str(pickle.loads(pickle.dumps(part))) == str(part)


def test_the_report_counts_steps_in_words():
    door = xv.load(ROOT / "models" / "door.drn")
    with_reset, without = (neural.crosscheck(Filter(x), x, depth=2, search_depth=0).summary() for x in (door, TIGER))
    assert "the first 2 steps" in without and "reset" not in without and "the reset is the first" in with_reset


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: neural.crosscheck(nn.Linear(1, 1), TIGER), "needs initial_state"),
        (lambda: neural.crosscheck(neural.train(TIGER, steps=0), PAYING), "the network has the actions"),
        (lambda: neural.crosscheck(neural.train(TIGER, steps=0), neural.Puck()), "predicts a position"),
        (lambda: neural.crosscheck(neural.train(neural.Puck(), steps=0), TIGER), "continuous outputs"),
        (lambda: neural.crosscheck(Filter(TIGER), TIGER, tolerance=-1), "negative"),
        (lambda: neural.crosscheck(Filter(TIGER), TIGER, policy=lambda history: "jump"), "unknown action"),
        (lambda: neural.crosscheck(Filter(TIGER), TIGER, policy=lambda history: {"listen": 2}), "no distribution"),
        (lambda: neural.train(zoo.tiger("p")), "substitute"),
        (lambda: neural.train(TIGER, latent=10**6), "over the limit"),
        (lambda: neural.train(TIGER, device="abacus"), "device"),
        (lambda: neural.planner(Filter(TIGER), TIGER), "gives rewards"),
    ],
)
def test_bad_requests(call, message):
    with pytest.raises(xv.InputError, match=message):
        call()


def test_limits():
    with pytest.raises(xv.UndecidedError, match="max_histories=, or use depth=8"):
        neural.crosscheck(Filter(TIGER), TIGER, depth=30)
    with pytest.raises(xv.UndecidedError, match="horizon=7"):
        neural.tabulate(Filter(TIGER), TIGER, 30)
    result = neural.crosscheck(Filter(TIGER), TIGER, max_histories=43, search_depth=0)
    assert (result.depth, result.accuracy.histories) == (3, 1 + 6 + 36)


def test_means_follow_the_policy():
    wrong, options = Filter(zoo.tiger("4/5")), {"depth": 4, "search_depth": 0}
    opening = neural.crosscheck(wrong, TIGER, policy=lambda history: {"openL": 0.5, "openR": 0.5}, **options)
    listening = neural.crosscheck(wrong, TIGER, policy=lambda history: "listen", **options)
    assert opening.mean_error == 0 and opening.worst_error == listening.worst_error
    assert listening.accuracy.total_variation.by_step[:2] == pytest.approx([0, 0.065])
    plan, heard = neural.planner(Filter(PAYING), PAYING), PAYING.sample(["listen"], seed=0)
    greedy = neural.planner(Filter(PAYING), PAYING, lookahead=1)
    assert (greedy(heard), greedy(heard * 2)[:4], plan(heard * 2)) == ("listen", "open", "listen")


def test_the_shell_and_its_certificate(trained, capsys):
    command = ["crosscheck", "w.safetensors", "tiger.json", "--depth", "3", "--search-depth", "4", "--horizon", "2"]
    assert run([*command, "--tolerance", "1", "--planner", "2"]) == 0
    capsys.readouterr()
    files = ["--certificate", "proof.json", "--plot", "probe.png", "-o", "extracted.json"]
    assert run([*command, "--tolerance", "0.01", "--json", *files]) == 1
    found = json.loads(capsys.readouterr().out)
    assert found["verdict"] == "fails" and 0.01 < found["mean_error"] <= found["worst_error"]
    assert PAYING.probability((a, xv.Rewarded(*y)) for a, y in found["worst_history"]) > 0
    assert len(xv.load("extracted.json").states) == found["extraction"]["states"]
    assert Path("probe.png").read_bytes().startswith(b"\x89PNG")
    digest, checked = hashlib.sha256(Path("w.safetensors").read_bytes()).hexdigest(), stand_alone("proof.json")
    assert checked.returncode == 0 and digest in checked.stdout and "about that table, not about" in checked.stdout
    assert not xv.check("proof.json", "w.safetensors", "tiger.json").sources_verified
    with pytest.raises(xv.InvalidCertificateError, match="hash of the weights"):
        xv.check("proof.json", "extracted.json", "tiger.json")
    assert run([*command, "--certificate", "w.safetensors"]) == 2


def test_the_table_holds_the_floats_exactly(trained):
    network = neural.load("w.safetensors")
    floats = [Fraction(x) for x in network.predict(network.initial_state(1), torch.tensor([0]))[0].tolist()]
    table = neural.tabulate(network, PAYING, 1)
    assert [table.probability([("listen", y)]) for y in PAYING.outputs] == [x / sum(floats) for x in floats]


def test_a_claim_of_an_audit(trained):
    Path("tiger.json").rename("paying.json")
    claim = {"check": "crosscheck", "models": "paying.json", "weights": "w.safetensors", "depth": 2, "search_depth": 0}
    path = suite(
        claim | {"tolerance": 1}, claim | {"tolerance": 0.01}, claim | {"tolerance": 1, "weights": "paying.json"}
    )
    answers = [entry.answer for entry in xv.audit(path, "out").entries]
    assert [(x.verdict, x.rests_on) for x in answers] == [("holds", "sampling"), ("fails", "sampling"), ("error", None)]
    assert xv.audit(path, "out").entries[0].reused
    neural.save(neural.train(PAYING, steps=1), "w.safetensors")
    assert not xv.audit(path, "out").entries[0].reused


class Clipped(Filter):
    """It never trusts one side more than 12 hearings do. That shows only after as many of the other side."""

    def update(self, belief, action, output):
        return super().update(belief, action, output).clamp(min=(3 / 17) ** 12)

    def predict(self, belief, action):
        return super().predict(belief / belief.sum(1, keepdim=True), action)


def test_the_search_finds_a_fault_that_builds_up_unseen():
    result = neural.crosscheck(Clipped(TIGER), TIGER, depth=2, search_depth=26)
    assert result.worst_error == pytest.approx(0.35, abs=1e-6) and len(result.worst_history) >= 24
