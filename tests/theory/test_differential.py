"""A short differential run, and that the run notices wrong answers."""

import pytest

import exactvat as xv
from benchmarks import families
from tests import oracle
from trials import differential


def test_thirty_seeds_agree(capsys):
    assert len(differential.SCHEDULE) <= 30  # so every question is asked
    assert differential.main(["--count", "30"]) == 0
    assert "30 models" in capsys.readouterr().out


def test_a_true_proof_about_other_models_is_a_disagreement(monkeypatch, capsys):
    fair = xv.bisimilar
    monkeypatch.setattr(xv, "bisimilar", lambda left, right: fair(left, left))
    assert differential.main(["--count", "6"]) == 1
    assert "DISAGREEMENT at seed" in capsys.readouterr().out


def test_an_interrupted_run_reports_how_far_it_got(monkeypatch, capsys):
    fair = differential.Case

    def case(seed):
        if seed == 2:
            raise KeyboardInterrupt
        return fair(seed)

    monkeypatch.setattr(differential, "Case", case)
    assert differential.main([]) == 130
    assert "2 models" in capsys.readouterr().out


def test_storms_chain_keeps_outputs_and_successors_together():
    """P and Q agree on the law of the output and on that of the next block, but not jointly."""
    rows = {
        ("P", "-"): {("0", "Z"): "1/2", ("1", "Q"): "1/2"},
        ("Q", "-"): {("0", "P"): "1/2", ("1", "Z"): "1/2"},
        ("Z", "-"): {("0", "Z"): 1},
    }
    model = families.document(rows, {"P": "1"})
    assert differential.storm_blocks(model, families.split(model, 0)) == (1, 3)
    assert differential.storm_blocks(model, families.nudge(model, 0))[0] == 2


@pytest.mark.parametrize("enumerated", [None, 1, 3])
def test_elimination_in_the_oracle_loses_no_late_difference(enumerated):
    left, right = families.corridor(7), families.corridor(7, "1/3")
    assert oracle.shortest_difference(left, right, enumerated) == 7
    assert oracle.shortest_difference(left, families.split(left, 0), enumerated) is None
