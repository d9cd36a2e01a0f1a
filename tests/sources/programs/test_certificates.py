"""Every question about a program has a certificate that passes, also against the program."""

import pytest

from tests.cli.test_cli import run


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
