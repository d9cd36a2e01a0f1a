import json
import pickle
from fractions import Fraction
from pathlib import Path

import pytest
import torch
from torch import nn

import exactvat as xv
from exactvat import neural, zoo
from exactvat.cli.running import run
from exactvat.neural.episodes import seeded
from tests.neural.certifying.by_formula import GOLDEN, MURKY, coin, golden
from tests.neural.networks import TIGER

LEAK = 1 / (1 + torch.e**6)  # what `golden` gives to a second 0


def test_the_bound_is_tight_and_the_verdict_turns_at_it():
    yes, no = (neural.certify(golden(), GOLDEN, tolerance) for tolerance in ("0.0026", "0.0024"))
    assert yes and LEAK < yes.bound < LEAK + 1e-4 and yes.boxes == 2 and str(yes).startswith("Certified")
    assert not no and no.witness.history == (("-", "0"),) and 0.0024 < no.witness.error <= LEAK
    assert no.witness.exact == {"0": 0, "1": 1} and str(no).startswith("Refuted")
    assert xv.check(pickle.loads(pickle.dumps(yes)).certificate, GOLDEN).claim == "network-error-at-most"
    assert xv.check(no.certificate).claim == "not-network-error-at-most"


def test_a_fault_after_a_thousand_steps_is_found():
    assert neural.crosscheck(golden(1000), GOLDEN, tolerance=0.01)
    result = neural.certify(golden(1000), GOLDEN, 0.01)
    assert not result and 1000 < len(result.witness.history) < 1100


@pytest.mark.parametrize("network", [golden(1000, only_in_a_run=True), golden(10**6)])
def test_a_fault_that_is_not_found_is_not_certified(network):
    result = neural.certify(network, GOLDEN, 0.01, max_boxes=16, search_depth=8)
    assert result.verdict == "unknown" and result.bound is None and "max_boxes" in result.reason
    with pytest.raises(xv.UndecidedError):
        _ = result.certificate


def test_infinitely_many_beliefs_are_put_in_boxes():
    assert xv.epsilon_transducer(MURKY).states == "infinite"
    result = neural.certify(coin(MURKY), MURKY, 0.02, search_depth=2)
    assert result and 0.01 <= result.bound < 0.0102  # at the start, a 1 has the chance 0.49
    assert not neural.certify(coin(MURKY), MURKY, 0.009)


def test_finitely_many_epsilon_states_are_enough():
    hidden = xv.Transducer([(s, "-", y, t, f"1/2 * {2 + (s == t)}/5") for s in (0, 1) for y in "01" for t in (0, 1)], 0)
    result = neural.certify(coin(hidden), hidden, 1e-4)
    assert result and result.boxes == 1 and result.certificate["proof"]["mixtures"]


def test_a_world_that_never_forgets_is_refuted_by_a_history():
    result = neural.certify(neural.WorldModel(TIGER.actions, TIGER.outputs, latent=1, width=1), TIGER, 0.45)
    assert not result and TIGER.probability(result.witness.history) > 0


def test_training_for_a_proof():
    result = neural.certify(neural.train(zoo.rrxor(), steps=150, certifiable=True), zoo.rrxor(), 0.05)
    assert result and result.boxes > 5  # several to a state
    unwired = neural.train(GOLDEN, steps=130, certifiable=True, latent=2, width=32)
    assert neural.certify(unwired, GOLDEN, 0.1, search_depth=2, max_boxes=50)


def test_a_network_that_its_weights_do_not_describe_is_refused():
    class Sly(neural.WorldModel):
        pass

    hooked, patched, rebuilt, half, broken = (neural.WorldModel(["-"], "01", latent=2, width=2) for _ in range(5))
    hooked.decoder.register_forward_hook(lambda *_: None)
    patched.predict, rebuilt.decoder[1] = lambda *_: None, nn.ReLU()
    broken.start.data[0] = torch.nan
    for network, message in [
        (Sly(["-"], "01"), "needs a WorldModel or a PlainGRU"),
        (nn.GRU(2, 2), "give your nn.GRU"),
        (hooked, "'decoder' was replaced, patched or given a hook"),
        (patched, "the network was replaced"),
        (rebuilt, "'decoder.1' was replaced"),
        (half.half(), "convert with .float"),
        (broken, "'start' has a huge entry, or NaN"),
        (neural.WorldModel(["-"], "ab"), "has the outputs"),
    ]:
        with pytest.raises(xv.InputError, match=message):
            neural.certify(network, GOLDEN, 1)
    for model, message in [(zoo.golden_mean("p"), "values for the parameters"), (neural.Puck(), "not the puck")]:
        with pytest.raises(xv.InputError, match=message):
            neural.certify(golden(), model, 1)
    assert "limit" in neural.certify(golden(), GOLDEN, 1, limit=10).reason


def test_a_plain_gru_is_the_users_gru():
    with seeded(0):
        gru, embedding = nn.GRU(3, 4, 2, batch_first=True), nn.Embedding(4, 3)
        head = nn.Sequential(nn.Linear(4, 5), nn.Dropout(), nn.Sequential(nn.Tanh(), nn.Linear(5, 4))).eval()
    neural.save(neural.PlainGRU(gru, head, "ab", "xy", embedding=embedding), "w")
    network, tokens = neural.load("w"), torch.tensor([[3, 0, 2]])
    state = network.initial_state(1)
    for token in tokens.T:
        state = network.update(state, token // 2, token % 2)
    expected = head(gru(embedding(tokens))[0][:, -1])[:, 2:].softmax(1)
    assert torch.allclose(network.predict(state, torch.tensor([1])), expected)
    for parts, message in [
        ((nn.GRU(4, 4, bidirectional=True), head), "one way"),
        ((gru, head), r"embedding in the shape \[4, 3\]"),
        ((nn.GRU(4, 4), nn.Linear(4, 3)), "4 numbers to 4 or 6 numbers to 2, not 4 to 3"),
        ((nn.GRU(4, 4), nn.Sequential(nn.Linear(4, 4), nn.GELU())), "cannot have GELU"),
    ]:
        with pytest.raises(xv.InputError, match=message):
            neural.PlainGRU(*parts, "ab", "xy")


def test_a_plain_gru_never_drops_out_and_takes_no_transposed_start():
    with seeded(0):
        parts = nn.GRU(2, 3, 2, dropout=0.5), nn.Linear(3, 2), ["-"], "01"
        network, zeros = neural.PlainGRU(*parts), torch.zeros(50, dtype=torch.int64)
        after = network.update(network.initial_state(50), zeros, zeros)
    assert network.gru.training and torch.equal(after, network.eval().update(network.initial_state(50), zeros, zeros))
    start = torch.arange(6.0)
    for shape in (6,), (2, 3), (2, 1, 3):
        assert torch.equal(neural.PlainGRU(*parts, start=start.view(shape)).start, start)
    with pytest.raises(xv.InputError, match=r"shape \[2, 3\], not \[3, 2\]"):
        neural.PlainGRU(*parts, start=start.view(3, 2))


def test_the_shell_and_a_suite(capsys):
    xv.save(GOLDEN, "m.json")
    neural.save(golden(), "w")
    neural.save(coin(GOLDEN), "other")
    assert run(["certify", "w", "m.json", "--tolerance", "0.01", "--certificate", "c.json", "--json"]) == 0
    assert Fraction(json.loads(capsys.readouterr().out)["bound"]) < 0.003
    assert run(["certify", "other", "m.json", "--tolerance", "0.01", "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["witness"]["history"] == [["-", "0"]]
    assert [run(["check", "c.json", weights, "m.json"]) for weights in ("w", "other")] == [0, 1]
    assert xv.check("c.json", "w", "m.json").sources_verified and not xv.check("c.json", "m.json").sources_verified
    claim = '[[claims]]\ncheck = "certify"\nmodels = "m.json"\ntolerance = 0.01\n'
    Path("suite.toml").write_text(f'{claim}weights = "w"\n{claim}weights = "other"\nexpect = "fails"\n')
    assert xv.check_bundle(xv.audit("suite.toml", "out").folder, "m.json", "w", "other")
    neural.save(golden(1000), "w")
    with pytest.raises(xv.InvalidCertificateError, match="not the file of weights"):
        xv.check_bundle("out", "m.json", "w", "other")


def test_a_filter_is_trained_on_cells_of_beliefs(monkeypatch):
    monkeypatch.setattr("exactvat.neural.certifying.training.MOST_MOVES", 150)
    model = zoo.mess3("1/5", "3/5")
    assert xv.next_output_laws(model, "aa")["-"]["a"] > 1 / 3 + 0.04  # so no constant is near enough
    network = neural.train(model, steps=130, certifiable=True, latent=3)
    assert neural.certify(network, model, 0.04, search_depth=2, max_boxes=200)


def test_a_hook_on_all_modules_is_refused():
    network = neural.WorldModel(["-"], "01", latent=2, width=2)
    hook = nn.modules.module.register_module_forward_hook(lambda *_: None)
    with hook, pytest.raises(xv.InputError, match="given a hook"):
        neural.certify(network, GOLDEN, 1)
