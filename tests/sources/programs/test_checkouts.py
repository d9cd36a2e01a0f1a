"""The gate for a pull request: the earlier commit's program sees that commit's files, and no others."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT

PROGRAM = """
import sys
{head}
class Shop:
    actions = ["ask"]
    def __init__(self):
        self.price = {price}
    def step(self, action):
        return self.price
"""
FILES = "prices.py", "libs/costs.py"


def commit(folder):
    for step in "init", "add .", "-c user.name=test -c user.email=test@example.invalid commit -m first":
        subprocess.run(["git", *step.split()], cwd=folder, check=True)


def gate(head, price, new="PRICE = 2", program="py:shop.service:Shop", more=(), **variables):
    for folder in "shop", "libs":
        Path(folder).mkdir()
    Path("shop/service.py").write_text(PROGRAM.format(head=head, price=price))
    Path(".gitattributes").write_text("prices.py export-ignore")
    for file in FILES:
        Path(file).write_text("PRICE = 1")
    commit(".")
    for file in FILES:
        Path(file).write_text(new)
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["sh", ROOT / "examples" / "gate.sh", "HEAD", program, *more]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=False)
    assert len(subprocess.check_output(["git", "worktree", "list"]).splitlines()) == 1
    return result


def test_a_change_that_never_shows_passes():
    more = "--horizon", "2", "--certificate", "proof.json"
    assert gate("import prices", "prices.PRICE", "PRICE = 2 - 1", more=more).returncode == 0
    assert Path("proof.json").exists()


@pytest.mark.parametrize(
    "head, price, options",
    [
        ("import prices", "prices.PRICE", {}),
        ("import prices", "prices.PRICE", {"program": "py:shop/service.py:Shop"}),
        ("import pathlib", "pathlib.Path('prices.py').read_text()", {}),
        ("import costs", "costs.PRICE", {"PYTHONPATH": "libs"}),
        ("sys.path.insert(0, 'libs'); import costs", "costs.PRICE", {}),
    ],
)
def test_a_change_fails_wherever_it_is(head, price, options):
    result = gate(head, price, **options)
    assert (result.returncode, result.stdout[:14]) == (1, "Not equivalent")


@pytest.mark.parametrize(
    "head, price",
    [
        ("sys.path.insert(0, HERE + '/libs'); import costs", "costs.PRICE"),
        ("import os", "os.listdir(HERE + '/libs')"),
        ("import pathlib", "pathlib.Path(HERE, 'libs/costs.py').read_text()"),
    ],
)
def test_a_file_of_the_new_checkout_is_refused_to_the_earlier_one(head, price):
    result = gate(f"HERE = {str(Path.cwd())!r}; {head}", price)
    assert result.returncode == 2 and "libs" in result.stderr and "compared with itself" in result.stderr


def test_an_installed_copy_of_the_project_is_refused(tmp_path_factory):
    (installed := tmp_path_factory.mktemp("environment") / "site-packages").mkdir()
    (installed / "costs.py").write_text("PRICE = 2")
    result = gate("import costs", "costs.PRICE", PYTHONPATH=str(installed))
    assert result.returncode == 2 and f"takes costs from {installed}" in result.stderr


def test_a_submodule_is_there_in_the_earlier_checkout(tmp_path_factory):
    (levels := tmp_path_factory.mktemp("levels") / "first.txt").touch()
    commit(levels.parent)
    subprocess.run(["git", "init"], check=True)
    subprocess.run(["git", "-c", "protocol.file.allow=always", "submodule", "add", levels.parent, "levels"], check=True)
    assert gate("import os", "sorted(os.listdir('levels'))", GIT_ALLOW_PROTOCOL="file").returncode == 0
