"""The manual's examples run, and its tables keep up with the code."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from helpers import COMMAND
from pydantic import BaseModel

import osseo
from osseo.campaign.api.init import templates
from osseo.campaign.spec.config import Config, validate
from osseo.campaign.spec.plan import make_plan
from osseo.solver import models

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text() for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}
QUICKER = """
[mesh]
density = 3
check_cases = 1
[surrogate]
models = ["gaussian-process"]
repeats = 1
"""


def blocks(text, kinds):
    return re.findall(rf"```({kinds})\n(.*?)```", text, re.DOTALL)


def test_the_tutorial_on_a_coarse_mesh(here):
    environment = os.environ | {"PATH": f"{COMMAND.parent}:{os.environ['PATH']}"}
    for kind, code in blocks(PAGES[ROOT / "docs/tutorial.md"], "console|python"):
        for step in (
            [[sys.executable, "-c", code]]
            if kind == "python"
            else [["sh", "-c", line[2:]] for line in code.splitlines()]
        ):
            done = subprocess.run(step, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, (step, done.stderr)
            if step[-1] == "osseo init quickstart":
                (here / "quickstart.toml").write_text((here / "quickstart.toml").read_text() + QUICKER)
    assert osseo.open_store("runs/quickstart")["run_number"].values.tolist() == [1] * 40 + [2] * 5
    assert len(list(here.glob("runs/*/report.html"))) == 3


def test_campaign_snippets_are_valid():
    snippets = [tomllib.loads(code) for text in PAGES.values() for _, code in blocks(text, "toml")]
    base = next(one for one in snippets if "model" in one)
    for snippet in snippets:
        assert len(make_plan(validate(Config, base | snippet), ROOT).groups[""]) == 100


def test_links_lead_somewhere():
    for path, text in PAGES.items():
        for target in re.findall(r"\]\((?!http)([^)#]+)", text):
            assert (path.parent / target).exists(), (path, target)


@pytest.mark.parametrize("kind", ["keys", "names", "parameters"])
def test_everything_is_documented(kind):
    sections = [
        one
        for field in Config.model_fields.values()
        for one in getattr(field.annotation, "__args__", [field.annotation])
    ]
    names = {
        "keys": [
            key for one in sections if isinstance(one, type) and issubclass(one, BaseModel) for key in one.model_fields
        ],
        "names": [*osseo.__all__, *templates()],
        "parameters": [
            re.sub(r"^(cortical|trabecular|implant|bar)(?=_modulus|_poisson)", "PART", re.sub(r"_\d$", "_N", one.name))
            for name in models.names()
            for one in models.get(name).parameters
        ],
    }[kind]
    words = set(re.findall(r"[\w-]+", " ".join(PAGES.values())))
    assert set(names) - words == set()
