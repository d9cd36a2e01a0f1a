"""Every `console` block in the README and the manual is run, and must print what it shows.

A block whose language is followed by a file's name, as in "```toml suite.toml", is written to that file first.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT

MANUAL = [ROOT / "proofs" / "README.md", ROOT / "proofs" / "lean" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES = [ROOT / "README.md", *MANUAL]
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def shell(command):
    return subprocess.run(command, shell=True, env=ENVIRONMENT, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("page", [page for page in PAGES if "```console" in page.read_text()], ids=lambda p: p.name)
def test_console_examples(page):
    for folder in ("models", "examples"):
        shutil.copytree(ROOT / folder, folder)
    for name, text in re.findall(r"```\w+ (\S+)\n(.*?)```", page.read_text(), re.DOTALL):
        Path(name).write_text(text)
    for block in re.findall(r"```console\n(.*?)```", page.read_text(), re.DOTALL):
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            result = shell(command)
            printed = result.stdout + result.stderr
            assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), f"$ {command}\n{printed}"


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def links(page):
    """The file and the anchor of each link within the repository. The anchor may be empty."""
    found = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in found]


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert not [file for file, _ in links(page) if not file.exists()]
    assert not [f"{file.name}#{anchor}" for file, anchor in links(page) if anchor and anchor not in anchors(file)]


def test_the_readme_links_to_every_page():
    assert set(MANUAL) <= {file for file, _ in links(ROOT / "README.md")}


def test_the_files_that_the_pages_show():
    shown = dict(re.findall(r"```(json|toml)\n(.*?)```", "".join(page.read_text() for page in PAGES), re.DOTALL))
    Path("suite.toml").write_text(shown["toml"])
    Path("sandbox.json").write_text(shown["json"])
    assert (
        shell(
            "exactvat convert sandbox.json real.json --set p=0.34 --ignore-rewards && exactvat audit suite.toml -o out"
        ).returncode
        == 0
    )


def test_the_first_page_shows_its_example_as_it_is():
    assert f"```python\n{(ROOT / 'examples' / 'store.py').read_text()}```" in (ROOT / "docs/start.md").read_text()


def test_the_walk_through_figure_1():
    result = shell(f"python '{ROOT}/examples/figure_1.py'")
    assert (result.returncode, result.stdout.count("Checked:")) == (0, 5)


def test_the_demo():
    result = shell(f"sh '{ROOT}/examples/demo.sh' demo")
    assert (result.returncode, result.stdout.count("\nVALID")) == (0, 2)


def test_the_four_assumptions():
    result = shell(f"python '{ROOT}/examples/assumptions.py' 150")
    wide, narrow, reward, gap, categorical, same, changed, random, planned = (
        float(x) for x in re.findall(r"-?\d\.\d+", result.stdout)
    )
    assert narrow > 3 * wide and changed > 2 * same and planned > 3 * random
    assert abs(reward) < 0.1 and gap > 0.6 and categorical < 0.02
