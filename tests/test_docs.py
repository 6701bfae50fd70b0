"""The manual's examples run, its links lead somewhere, and its reference pages keep up with the code."""

import os
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from collections import namedtuple
from functools import cache
from pathlib import Path
from typing import get_args

import helpers
import pytest
from pydantic import BaseModel

import osseo
from osseo.campaign.api.init import templates
from osseo.campaign.spec.config import Config, validate
from osseo.campaign.spec.design import Range
from osseo.campaign.spec.plan import make_plan
from osseo.solver import models
from osseo.solver.user.mesh_file.settings import MeshFileSettings
from osseo.solver.user.program.command import CommandSettings
from osseo.surrogate.settings import ScreeningSettings

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
REFERENCE = DOCS / "reference"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]

QUICK_SETTINGS = """
[mesh]
density = 3
check_cases = 1
[surrogate]
models = ["gaussian-process"]
repeats = 1
"""

CodeBlock = namedtuple("CodeBlock", "language code")
FENCED_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
HEADING = re.compile(r"^(#+) (.+)$", re.MULTILINE)


def page_id(page):
    return str(page.relative_to(ROOT))


def code_blocks(page, *languages):
    """Return the page's fenced blocks in these languages, in order."""
    blocks = map(CodeBlock._make, FENCED_BLOCK.findall(page.read_text()))
    return [block for block in blocks if block.language in languages]


def shell_lines(block):
    return [line.removeprefix("$ ") for line in block.code.splitlines()]


def prose(page):
    """Return the page without its fenced blocks, in which a `#` starts no heading."""
    return FENCED_BLOCK.sub("", page.read_text())


def anchors(page):
    """Return the anchors that GitHub gives the page's headings."""
    titles = [title for _, title in HEADING.findall(prose(page))]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def link_targets(page):
    """Return the targets of the page's links and images, except those on the web."""
    text = re.sub(r"`[^`]*`", "", prose(page))
    return re.findall(r"\]\((?!https?:)([^)]+)\)", text)


def section(page, title):
    """Return the part of a page under this heading, with its subsections."""
    text = prose(page)
    heading = re.search(rf"^(#+) {re.escape(title)}$", text, re.MULTILINE)
    assert heading, f"{page_id(page)} has no section {title}"
    end = re.compile(rf"^#{{1,{len(heading[1])}}} ", re.MULTILINE).search(text, heading.end())
    return text[heading.end() : end.start() if end else None]


def entries(page_name, title):
    """Return what a section of a reference page documents: the code in its subheadings and its rows' first cells."""
    text = section(REFERENCE / page_name, title)
    places = re.findall(r"^\|([^|]*)\|", text, re.MULTILINE) + [title for _, title in HEADING.findall(text)]
    return {code for place in places for code in re.findall(r"`([^`]+)`", place)}


def documented_keys(page_name, title):
    """Return a section's keys as dotted paths. `outputs.NAME.unit` documents both `outputs` and `outputs.unit`."""
    keys = set()
    for entry in entries(page_name, title):
        parts = [part for part in entry.split(".") if not part.isupper()]
        keys.update(".".join(parts[:length]) for length in range(1, len(parts) + 1))
    return keys


def keys_of(annotation):
    """Return the dotted keys of all the settings tables within a type."""
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return {key for argument in get_args(annotation) for key in keys_of(argument)}
    keys = set(annotation.model_fields)
    for name, field in annotation.model_fields.items():
        keys.update(f"{name}.{key}" for key in keys_of(field.annotation))
    return keys


@cache
def help_text(*command):
    return helpers.command(*command, "--help", env=os.environ | {"COLUMNS": "200"}).stdout


def commands():
    """Return the commands that `osseo --help` lists."""
    found = re.findall(r"^│ ([a-z]+) ", help_text(), re.MULTILINE)
    assert "run" in found
    return found


def options_of(command):
    """Return the options that a command's help lists."""
    return set(re.findall(r"--[a-z][a-z-]*", help_text(command)))


def test_the_tutorial_runs_on_a_coarse_mesh(here):
    environment = os.environ | {"PATH": f"{helpers.COMMAND.parent}:{os.environ['PATH']}"}

    def run(*command):
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, (command, done.stderr)

    for block in code_blocks(DOCS / "tutorial.md", "console", "python"):
        if block.language == "python":
            run(sys.executable, "-c", block.code)
            continue
        for line in shell_lines(block):
            run("sh", "-c", line)
            if line == "osseo init quickstart":
                with (here / "quickstart.toml").open("a") as campaign_file:
                    campaign_file.write(QUICK_SETTINGS)
    assert osseo.open_store("runs/quickstart")["run_number"].values.tolist() == [1] * 40 + [2] * 5
    assert len(list(here.glob("runs/*/report.html"))) == 3


@pytest.mark.parametrize("page", [page for page in PAGES if code_blocks(page, "toml")], ids=page_id)
def test_toml_examples_are_valid(page):
    """An example with a `[model]` is a whole campaign file. Any other is added to the reference's first example."""
    first_example = tomllib.loads(code_blocks(REFERENCE / "campaign-file.md", "toml")[0].code)
    for block in code_blocks(page, "toml"):
        content = tomllib.loads(block.code)
        if "model" not in content:
            content = first_example | content
        config = validate(Config, content)
        if "results" in content["model"]:
            header = (ROOT / "jobs" / content["model"]["results"]).read_text().splitlines()[0]
            assert {*content["model"]["inputs"], *content["model"]["outputs"]} <= set(header.split(","))
        else:
            assert len(make_plan(config, ROOT / "jobs").groups[""]) == content["design"]["cases"]


@pytest.mark.parametrize("page", [page for page in PAGES if code_blocks(page, "console")], ids=page_id)
def test_shell_examples_use_real_commands_and_options(page):
    lines = [line for block in code_blocks(page, "console") for line in shell_lines(block)]
    for line in lines:
        program, command, *arguments = shlex.split(line)
        if program == "osseo":
            assert command in commands(), line
            assert {word for word in arguments if word.startswith("--")} <= options_of(command), line


def test_links_and_images_lead_somewhere():
    broken = []
    for page in PAGES:
        for target in link_targets(page):
            path, _, anchor = target.partition("#")
            destination = page.parent / path if path else page
            if not destination.is_file() or (anchor and anchor not in anchors(destination)):
                broken.append(f"{page_id(page)}: {target}")
    assert not broken, "\n".join(broken)


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    listed = {DOCS / target.partition("#")[0] for target in link_targets(index)}
    assert set(DOCS.rglob("*.md")) - listed == {index}


@pytest.mark.parametrize("table", sorted(Config.model_fields.keys() - {"model", "screening"}))
def test_every_key_of_a_table_is_documented(table):
    page_name = "cluster.md" if table == "cluster" else "campaign-file.md"
    keys = keys_of(Config.model_fields[table].annotation)
    assert keys
    assert keys - documented_keys(page_name, f"`[{table}]`") == set()


def test_every_key_of_the_model_table_is_documented():
    general = documented_keys("campaign-file.md", "`[model]`")
    of_meshes = documented_keys("mesh-models.md", "Keys of `[model]`")
    of_programs = documented_keys("program-models.md", "Keys of `[model]`")
    assert keys_of(Config.model_fields["model"].annotation) - general - of_meshes - of_programs == set()
    assert keys_of(MeshFileSettings) == of_meshes
    assert keys_of(CommandSettings) == of_programs


def test_every_key_of_screening_and_of_a_range_is_documented():
    assert keys_of(ScreeningSettings) | {"enabled"} == documented_keys("campaign-file.md", "`[screening]`")
    assert keys_of(Range) == documented_keys("campaign-file.md", "Ranges")


@pytest.mark.parametrize("model", models.names())
def test_every_parameter_is_documented(model):
    names = {re.sub(r"_\d$", "_N", parameter.name) for parameter in models.get(model).parameters}
    assert names == entries(f"{model}.md", "Parameters")


@pytest.mark.parametrize("model", models.names())
def test_every_output_is_documented(model):
    names = {re.sub(r".+_by_load_case$", "NAME_by_load_case", output.name) for output in models.get(model).outputs}
    documented = entries(f"{model}.md", "Outputs")
    if model == "full-arch":  # its page lists only what it adds
        documented |= {name for name in entries("all-on-4.md", "Outputs") if not name.startswith("paper_")}
    assert names == documented


def test_every_command_and_option_is_documented():
    for command in commands():
        words = {entry.split()[0] for entry in entries("commands.md", f"`osseo {command}`")}
        assert options_of(command) == {word for word in words if word.startswith("--")}, command


def test_every_template_is_documented():
    assert set(templates()) - entries("commands.md", "`osseo init`") == set()


def test_the_python_reference_is_what_the_docstrings_say():
    pages = runpy.run_path(ROOT / "scripts" / "write_reference.py")["pages"]()
    assert len(pages) == 2
    for path, text in pages.items():
        assert path.read_text() == text, "Run `make reference`."


def test_the_architecture_page_names_real_files():
    text = prose(DOCS / "architecture.md")
    paths = re.findall(r"`((?:campaign|solver|surrogate|cluster|osseo|tests)/[\w/.]*)`", text)
    assert paths
    assert [path for path in paths if "NAME" not in path and not (ROOT / path).exists()] == []
