"""The cross-check can fail and can pass, on networks whose errors are known; and short training runs."""

import hashlib
import json
import math
import pickle
from fractions import Fraction
from pathlib import Path

import matplotlib.image
import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given, settings
from torch import nn

import exactvat as xv
from exactvat import neural, testing, zoo
from exactvat.cli.running import run
from exactvat.neural.episodes import seeded
from exactvat.neural.reference import Reference
from tests.auditing.test_audit import suite
from tests.conftest import ROOT, stand_alone

TIGER, PAYING = zoo.tiger(), xv.load(ROOT / "models" / "tiger.pomdp")


class Filter(nn.Module):
    """The exact Bayes filter, wired by hand."""

    def __init__(self, model):
        super().__init__()
        self.register_buffer("kernel", torch.tensor(model.to_array(float)))
        self.register_buffer(
            "start", torch.tensor([float(model.initial.get(s, 0)) for s in model.states], dtype=torch.float64)
        )

    def initial_state(self, batch):
        return self.start.expand(batch, -1)

    def predict(self, belief, action):
        return torch.einsum("bs,byst->by", belief, self.kernel[action])

    def update(self, belief, action, output):
        belief = torch.einsum("bs,bst->bt", belief, self.kernel[action, output])
        return belief / belief.sum(1, keepdim=True)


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


class Transformer(nn.Module):
    def __init__(self, model, causal=True, shifted=True):
        super().__init__()
        self.causal, self.shifted = causal, shifted
        self.action, self.output = nn.Embedding(len(model.actions), 16), nn.Embedding(len(model.outputs) + 1, 16)
        self.layer, self.head = (
            nn.TransformerEncoderLayer(16, 2, 16, batch_first=True),
            nn.Linear(16, len(model.outputs)),
        )

    def hidden(self, actions, outputs):
        mask = nn.Transformer.generate_square_subsequent_mask(actions.shape[1]) if self.causal else None
        return self.layer(self.action(actions) + self.output(outputs), src_mask=mask)

    def predict_sequence(self, actions, outputs):
        before = nn.functional.pad(outputs + 1, (1, -1)) if self.shifted else outputs
        return self.head(self.hidden(actions, before)).softmax(-1)

    def latents(self, actions, outputs):
        return self.hidden(actions, outputs + 1)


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


@pytest.mark.parametrize(
    ("options", "what"),
    [({}, None), ({"causal": False}, "later actions"), ({"shifted": False}, "its own or later outputs")],
)
def test_a_transformer_that_sees_the_future(options, what):
    with seeded(0):
        network = Transformer(TIGER, **options)
    result = neural.crosscheck(network, TIGER, tolerance=1, depth=4, search_depth=5, horizon=2)
    assert network.training and bool(result) == (what is None) and ("it anticipates" in str(result)) == bool(what)
    if leak := result.anticipation:
        assert leak.what == what and leak.left[: leak.step - 1] == leak.right[: leak.step - 1]
        assert leak.left[leak.step - 1][0] == leak.right[leak.step - 1][0]
        words = [
            [[TIGER.actions.index(a), TIGER.outputs.index(y)] for a, y in word] for word in (leak.left, leak.right)
        ]
        left, right = network.eval().predict_sequence(*torch.tensor(words).unbind(2))[:, leak.step - 1]
        assert (left - right).abs().sum().item() / 2 == pytest.approx(leak.change, rel=1e-3)


class Tossing:
    """A fair coin, but for what `change` does to its predictions."""

    def __init__(self, change):
        self.change = change

    def predict_sequence(self, actions, outputs):
        return self.change(torch.full((*actions.shape, 2), 0.5), nn.functional.one_hot(outputs, 2).float())


COIN = xv.Transducer([("s", "-", y, "s", "1/2") for y in "01"], "s")


@pytest.mark.parametrize(
    ("change", "what"),
    [
        (
            lambda p, seen: torch.cat([p[:, :20], torch.where(seen[..., 1:] > 0, seen, p)[:, 20:]], 1),
            "own or later outputs",
        ),
        (lambda p, seen: torch.cat([p[:, :-1] * torch.tensor([2, 0]), p[:, -1:]], 1), "how many steps follow"),
    ],
)
def test_leaks_that_the_last_position_hides(change, what):
    result = neural.crosscheck(Tossing(change), COIN, tolerance=0)
    assert result.worst_error == 0 and not result and what in result.anticipation.what
    assert "no weights to hash" in xv.check(result.certificate).statement


def test_networks_that_contradict_themselves():
    with pytest.raises(xv.InputError, match="two answers"):
        neural.crosscheck(Tossing(lambda p, seen: torch.rand_like(p).softmax(-1)), COIN)
    both = Filter(COIN)
    both.predict_sequence = Tossing(lambda p, seen: p * torch.tensor([2, 0])).predict_sequence
    with pytest.raises(xv.InputError, match="predict and predict_sequence differ"):
        neural.crosscheck(both, COIN)


def test_no_sequence_is_longer_than_the_search():
    network, lengths = Transformer(TIGER), []
    network.action.register_forward_hook(lambda module, inputs, result: lengths.append(result.shape[1]))
    network.latent, network.count = 16, nn.Parameter(torch.tensor(1), requires_grad=False)
    assert "extraction" in str(neural.crosscheck(network, TIGER, search_depth=3)) and max(lengths) == 3


class Positioned(Transformer):
    def __init__(self, model, context):
        super().__init__(model)
        self.position = nn.Embedding(context, 16)

    def hidden(self, actions, outputs):
        return super().hidden(actions, outputs) + self.position(torch.arange(actions.shape[1]))


def test_a_transformer_with_a_short_context():
    network = Positioned(TIGER, 3)
    result = neural.crosscheck(network, TIGER)
    assert (result.depth, result.search_depth, result.context) == (3, 3, 3)
    assert "fails on more than 3 steps" in str(result)
    with pytest.raises(xv.InputError, match=r"takes 3 steps .*IndexError.* search_depth=3"):
        neural.crosscheck(network, TIGER, depth=2, search_depth=10)
    assert neural.crosscheck(network, TIGER, depth=2, search_depth=3).context is None
    with pytest.raises(xv.InputError, match="takes 3 steps"):
        neural.extract(network, TIGER)
    with pytest.raises((IndexError, RuntimeError)):
        neural.crosscheck(Positioned(TIGER, 0), TIGER)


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


@pytest.mark.parametrize("model", [TIGER, zoo.even(), zoo.mess3()], ids=repr)
def test_the_probes_picture_shows_its_points(model):
    neural.crosscheck(Filter(model), model, depth=2).geometry.plot("probe.png")
    pixels = matplotlib.image.imread("probe.png")[..., :3]
    rows, columns = np.nonzero(np.ptp(pixels, axis=2) > 0.3)
    assert np.ptp(rows) > len(pixels) / 3 and np.ptp(columns) > pixels.shape[1] / 2


def test_imagining_in_place_changes_nothing():
    class Drifting:
        def __init__(self, imagine):
            self.imagine = imagine

        def initial_state(self, batch):
            return torch.zeros(batch, 2, dtype=torch.float64)

        def predict(self, state, action):
            return state

        def update(self, state, action, output):
            return (state + output) / 2

    first, second = (neural.crosscheck(Drifting(add), neural.Puck()) for add in (torch.add, torch.Tensor.add_))
    assert (first.ratio, first.imagination) == (second.ratio, second.imagination)


@pytest.mark.parametrize(
    ("method", "damage", "message"),
    [
        ("predict", lambda x: x * math.nan, "NaN or an infinity for 'listen' after"),
        ("predict", lambda x: x[:, :3], r"shape \[1, 3\], not \[1, 4\]"),
        ("predict", lambda x: x[:, None], r"shape \[1, 1, 4\]"),
        ("predict", lambda x: (x + 1e-9).log(), "not logits"),
        ("predict", lambda x: x.tolist(), "not a tensor"),
        ("update", lambda x: x.T, r"update gave the shape \[2, 6\]"),
        ("update", lambda x: x * math.inf, "NaN or an infinity for 'listen' after listen:hearL"),
        ("initial_state", lambda x: [x], "initial_state gave"),
    ],
)
def test_bad_networks(method, damage, message):
    network = Filter(TIGER)
    sound = getattr(network, method)
    setattr(network, method, lambda *arguments: damage(sound(*arguments)))
    with pytest.raises(xv.InputError, match=message):
        neural.crosscheck(network, TIGER, depth=3)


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


def test_extraction_recovers_a_machine_and_shows_a_wrong_one():
    assert neural.crosscheck(Filter(zoo.rrxor()), zoo.rrxor()).extraction.equivalence
    found = neural.crosscheck(Filter(zoo.golden_mean("2/5")), zoo.golden_mean()).extraction
    assert xv.equivalent(found.model, zoo.golden_mean("2/5")) and not found.equivalence
    assert found.distance.upper == xv.distance(zoo.golden_mean("2/5"), zoo.golden_mean(), 5).upper


def test_the_probe_can_fail():
    network = Filter(zoo.mess3())
    network.latent = lambda belief: torch.rand(len(belief), 8)
    assert neural.crosscheck(network, zoo.mess3()).geometry.r_squared < 0.01


def test_sampled_episodes_have_the_models_law():
    with seeded(0):
        actions, outputs, rewards, _ = Reference(PAYING).episodes(100_000, 2)
    steps, counts = torch.stack([actions, outputs], 2).flatten(1).unique(dim=0, return_counts=True)
    for (a, y, b, z), count in zip(steps.tolist(), counts.tolist(), strict=True):
        word = [(PAYING.actions[a], PAYING.outputs[y]), (PAYING.actions[b], PAYING.outputs[z])]
        expected = 100_000 * PAYING.probability(word) / 9
        assert abs(count - expected) < 5 * math.sqrt(expected)
    assert set(rewards.flatten().tolist()) == {-100, -1, 10}


def test_the_kalman_filter_is_exact_and_optimal():
    puck = neural.Puck()
    with seeded(0):
        forces, seen, rewards, _ = (part.numpy() for part in puck.episodes(40_000, 6))
    positions, expected_rewards = puck.filtered(forces, seen)
    misses = seen - positions
    assert (misses**2).sum(2).mean(0) == pytest.approx(np.array(puck.optimal_errors(6), float), rel=0.03)
    assert (rewards - expected_rewards).mean(0) == pytest.approx(0, abs=0.01)
    # What the best predictor misses has nothing in common with what it knew.
    assert np.abs(np.corrcoef(np.c_[misses[:, 5, 0], seen[:, :5, 0], forces[:, :, 0]].T)[0, 1:]).max() < 0.02
    exact = puck.best_predictions(forces[0], seen[0])
    assert isinstance(exact[5][0], Fraction) and np.array(exact, float) == pytest.approx(positions[0])


def test_memory_finds_the_pucks_velocity():
    recurrent, memoryless = (
        neural.crosscheck(neural.train(neural.Puck(), steps=400, batch=64, memory=memory), neural.Puck(), tolerance=2)
        for memory in (True, False)
    )
    assert recurrent and not memoryless and 1 < recurrent.ratio < memoryless.ratio / 2
    assert recurrent.geometry.r_squared > 0.9 > memoryless.geometry.r_squared
    assert recurrent.mean_error == pytest.approx(recurrent.ratio * recurrent.optimum, rel=0.03)


def test_training_is_seeded_and_learns():
    before, lines = torch.get_rng_state(), []
    with xv.reporting(lines.append):
        first, again, other = (neural.train(TIGER, steps=3, seed=seed).state_dict() for seed in (1, 1, 2))
    assert torch.equal(before, torch.get_rng_state()) and lines[-1].done == 1
    assert all(map(torch.equal, first.values(), again.values())) and not torch.equal(first["start"], other["start"])
    model = zoo.even()
    recurrent, memoryless = (
        neural.crosscheck(neural.train(model, steps=300, batch=64, memory=memory, imagination=3), model)
        for memory in (True, False)
    )
    assert recurrent.mean_error < 0.02 < 0.08 < memoryless.mean_error and max(recurrent.imagination.by_step[:3]) < 0.05
    assert recurrent.geometry.r_squared > 0.99 and recurrent.extraction.distance.upper < 0.05


@pytest.fixture
def trained():
    xv.save(PAYING, "tiger.json")
    assert run(["train", "tiger.json", "-o", "w.safetensors", "--steps", "5"]) == 0


def test_weights_round_trip_and_names_match_in_any_order(trained):
    network = neural.load("w.safetensors")
    neural.save(network, "again.safetensors")
    assert Path("again.safetensors").read_bytes() == Path("w.safetensors").read_bytes()
    turned = xv.Transducer(
        PAYING.transitions, PAYING.initial, actions=PAYING.actions[::-1], outputs=PAYING.outputs[::-1]
    )
    ours, theirs = (neural.crosscheck(network, model, depth=3, search_depth=0) for model in (PAYING, turned))
    assert ours.mean_error == pytest.approx(theirs.mean_error)
    network.start.data += 1
    with pytest.raises(xv.InputError, match="have changed"):
        _ = ours.certificate


def test_bad_weights(trained):
    data = Path("w.safetensors").read_bytes()
    torch.save(neural.load("w.safetensors").state_dict(), "pickled")
    for content, message in [
        (Path("pickled").read_bytes(), "not a whole safetensors"),
        (data[:-10], "not a whole safetensors"),
        (b"", "not a whole safetensors"),
        (safetensors.torch.save({"x": torch.ones(1)}), "not the weights of"),
        (data.replace(b"weights/1", b"weights/2"), "this release reads"),
        (data.replace(b'latent\\": 32', b'latent\\": 99'), "does not fit"),
        (data.replace(b'latent\\": 32', b'lament\\": 32'), "does not fit"),
    ]:
        Path("bad").write_bytes(content)
        with pytest.raises(xv.InputError, match=f"^bad: .*{message}"):
            neural.load("bad")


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


def test_the_puck_from_the_shell(capsys):
    assert run(["train", "puck", "-o", "w", "--steps", "2", "--set", "noise=1/10"]) == 0
    assert run(["crosscheck", "w", "puck", "--tolerance", "0.1", "--json", "--plot", "probe.svg"]) == 1
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["ratio"] > 10
    assert run(["crosscheck", "w", "puck", "--depth", "3"]) == run(["train", "puck", "-o", "no/w"]) == 2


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
