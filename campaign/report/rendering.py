"""This module turns the report's sections into files: the page, the figures and the tables."""

import base64
from collections.abc import Sequence
from pathlib import Path

import jinja2

from osseo.campaign.runtime.driver import Driver
from osseo.campaign.store.files.report_files import remove_report
from osseo.campaign.store.layout import FIGURES, REPORT, REPORT_MANIFEST
from osseo.campaign.tabular.write import write_table
from osseo.errors import InputError
from osseo.files import replacing

from .blocks import Figure, Table
from .contents import SECTIONS
from .figures.style import RESOLUTIONS, rendered
from .sources import Sources


def render(driver: Driver, fingerprint: str) -> None:
    """Replace the report in the driver's folder. The page comes last, so that it exists only if the rest does."""
    folder = driver.folder
    sources = Sources.read(folder)
    written = {title: list(write(sources)) for title, write in SECTIONS.items()}
    sections = {title: blocks for title, blocks in written.items() if blocks}
    blocks = [block for section in sections.values() for block in section]
    figures = [block for block in blocks if isinstance(block, Figure)]
    tables = {block.file: block.to_save for block in blocks if isinstance(block, Table) and block.to_save is not None}

    remove_report(folder)
    figure_files = [_figure_file(figure, suffix) for figure in figures for suffix in RESOLUTIONS]
    _claim_names(folder, [*figure_files, *tables])
    images = _write_figures(driver, figures)
    for file, table in tables.items():
        write_table(table, folder / file)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    text = templates.get_template("page.html").render(
        title=folder.name, sections=sections, images=images, fingerprint=fingerprint
    )
    with replacing(folder / REPORT) as temporary:
        temporary.write_text(text, encoding="utf-8")


def _figure_file(figure: Figure, suffix: str) -> str:
    return f"{FIGURES}/{figure.name}.{suffix}"


def _claim_names(folder: Path, files: Sequence[str]) -> None:
    """List the report's files in its manifest. Raise if a file of the user's has one of their names, or the page's."""
    for file in (REPORT, *files):
        if (folder / file).exists():
            raise InputError(f"{folder / file} is not Osseo's, and the report needs that name: move it")
    (folder / REPORT_MANIFEST).write_text("\n".join(files))


def _write_figures(driver: Driver, figures: Sequence[Figure]) -> dict[str, str]:
    """Draw and save the figures. Return the PNG of each in Base64, for the page to embed."""
    if not figures:
        return {}
    images = {}
    drawn = driver.map("figures", rendered, [figure.draw for figure in figures], light=True)
    for figure, contents in zip(figures, drawn, strict=True):
        images[figure.name] = base64.b64encode(contents["png"]).decode()
        for suffix, content in contents.items():
            with replacing(driver.folder / _figure_file(figure, suffix)) as temporary:
                temporary.write_bytes(content)
    return images
