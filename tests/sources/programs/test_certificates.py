"""Every question about a program has a certificate that passes, also against the program."""

import pytest

import exactvat as xv
from tests.cli.test_cli import run
from tests.model.execution.support import module_of


@pytest.mark.parametrize("source", ["py:coin.py:Coin", """'gym:FrozenLake-v1,desc=["SF","HG"]'"""])
@pytest.mark.parametrize(
    "command",
    [
        "classify {}",
        "minimize {} --to quotient",
        "minimize {} --to epsilon",
        "minimize {} --to linear",
        "minimize {} --to nonnegative",
        "beliefs {}",
        "valid {}",
        "anticipation {}",
        "reversible {}",
        "bisim {0} {0}",
        "distance {0} {0} --horizon 3",
    ],
)
def test_the_certificate_passes(command, source):
    result = run(f"{command.format(source)} --certificate proof.json")
    assert (result.exit_code in (0, 1), result.stderr) == (True, "")
    assert run(f"check proof.json {source} {source * ('{0}' in command)}").exit_code == 0


LATE_SET = """
class Program:
    actions = ["go"]
    def __init__(self):
        self.trail, self.met = "", ()
    def step(self, action):
        self.trail += str(random.randrange(4))
        if len(self.trail) == 30:
            self.meet()
        return int(self.trail[-1]), len(self.met)
    def meet(self):
        self.met = {1, 2}
"""


def test_a_model_that_has_been_led_further_since_still_confirms_its_certificate():
    model = xv.from_program(module_of(LATE_SET).Program)
    certificate = xv.equivalent(model, model, horizon=2).certificate
    assert model.probability([("go", "(0, 0)")] * 29 + [("go", "(0, 2)")]) > 0
    assert "inside its sets" in str(xv.equivalent(model, model, horizon=2))
    assert "inside its sets" not in str(xv.check(certificate, model, model))


def test_a_state_is_named_by_its_containers_too():
    source = LATE_SET.replace("self.trail += str(random.randrange(4))", 'self.trail, self.met = "0", {1: [2]}')
    assert xv.from_program(module_of(source).Program).states[1] == "met={1: [2]} trail=0"
