"""Drawing the figures, and filling in the page."""

import base64
from collections.abc import Callable
from typing import Any

from osseo.campaign.runtime.driver import Driver
from osseo.campaign.runtime.status import status
from osseo.campaign.stages.train import digest
from osseo.campaign.store import zarr_store
from osseo.campaign.store.report_files import FIGURES, MANIFEST, PAGE, TABLES, remove_report
from osseo.campaign.store.surrogate_folder import read_metrics
from osseo.errors import InputError
from osseo.files import replacing

_GIVEN = ("convergence", "audit_meshes", "reference")
"""Tables that earlier stages leave for the report"""


def write_report(driver: Driver, again: bool = False) -> None:
    """Unless the page that is there was made from the same results and settings."""
    folder, page = driver.folder, driver.folder / PAGE
    state = (zarr_store.Store(folder).attrs, status(folder).failures) if zarr_store.exists(folder) else None
    given = [digest(path.read_bytes()) for name in _GIVEN for path in folder.glob(f"{TABLES}/{name}.csv")]
    fingerprint = digest([state, (read_metrics(folder) or {}).get("fingerprint"), given])
    if not again and page.exists() and fingerprint.encode() in page.read_bytes()[:500]:
        return
    import jinja2

    from osseo.campaign.tabular.write import write_table

    from .blocks import Figure
    from .contents import contents
    from .sources import Material

    material = Material.read(folder)
    sections = {title: blocks for title, write in contents().items() if (blocks := list(write(material)))}
    figures = [block for blocks in sections.values() for block in blocks if isinstance(block, Figure)]
    tables = {f"{TABLES}/{name}.csv": table for name, table in material.made.items()}
    remove_report(folder)
    names = [*(f"{FIGURES}/{one.name}.{kind}" for one in figures for kind in ("png", "pdf")), *tables]
    if in_the_way := [name for name in (PAGE, *names) if (folder / name).exists()]:
        raise InputError(f"{folder / in_the_way[0]} is not Osseo's, and the report needs that name: move it")
    (folder / MANIFEST).write_text("\n".join(names))
    images, drawn = {}, driver.map("figures", _render, [one.draw for one in figures], light=True) if figures else ()
    for figure, files in zip(figures, drawn, strict=True):
        images[figure.name] = base64.b64encode(files["png"]).decode()
        for kind, content in files.items():
            with replacing(folder / FIGURES / f"{figure.name}.{kind}") as temporary:
                temporary.write_bytes(content)
    for name, table in tables.items():
        write_table(table, folder / name)
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    text = pages.get_template("page.html").render(
        title=material.title, sections=sections, images=images, fingerprint=fingerprint
    )
    with replacing(page) as temporary:
        temporary.write_text(text, encoding="utf-8")


def _render(draw: Callable[[], Any]) -> dict[str, bytes]:
    from .figures.style import rendered

    return rendered(draw)
