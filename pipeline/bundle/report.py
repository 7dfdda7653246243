"""report.html: one page, with its data and its script inside."""

from pathlib import Path

from markupsafe import Markup

from ..base.manifest import Manifest
from ..prompts.templating import Templates
from .contents import Contents
from .report_data import data_elements

_DATA = Markup("<!-- data -->")


def write_report(
    folder: Path, manifest: Manifest, contents: Contents, templates: Templates
) -> None:
    page = templates.render(
        "report/report.html.j2",
        manifest=manifest,
        figures=manifest["statistics"],
        script=lambda name: Markup(templates.source(f"report/{name}.js")),
        data=_DATA,
    )
    # The data is most of the page, and goes to the file without becoming a Python string.
    before, wants_data, after = page.partition(_DATA)
    with (folder / "report.html").open("wb") as file:
        file.write(before.encode())
        if wants_data:
            file.writelines(data_elements(manifest, contents))
        file.write(after.encode())
