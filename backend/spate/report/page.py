"""The report: one HTML file that needs no network."""

import base64
import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from spate.io.runs.summary import PictureFile, Summary
from spate.progress import Progress

_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": "cycler(color=['#0072b2', '#d55e00', '#009e73', '#cc79a7'])",
    "legend.frameon": False,
    "text.parse_math": False,  # a name with dollar signs is text
}


@dataclass(frozen=True)
class Picture:
    caption: str
    draw: Callable[[], Figure]
    key: bool = False  # whether it is one of the few to show beside the headline

    def render_png(self) -> bytes:
        png = io.BytesIO()
        with mpl.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # missing glyphs
            self.draw().savefig(png, format="png", dpi=120, pil_kwargs={"compress_level": 3})
        return png.getvalue()


@dataclass(frozen=True)
class Table:
    caption: str
    frame: pd.DataFrame
    formats: str | Mapping[str, str] = ""  # for all the columns, or for each
    collapsed: bool = False

    def render_html(self) -> str:
        columns = self.frame.columns
        specs = (
            dict.fromkeys(columns, self.formats) if isinstance(self.formats, str) else self.formats
        )
        formatters: Any = {name: f"{{:{specs.get(name, '')}}}".format for name in columns}
        return self.frame.to_html(formatters=formatters, border=0, index_names=False, na_rep="")


type Block = str | Picture | Table


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block] = field(default_factory=list)


def write_report(
    directory: Path, summary: Summary, sections: Sequence[Section], study: str, progress: Progress
) -> list[PictureFile]:
    """Write report.html, and each of its pictures as a file too, for slides and for QGIS."""
    pictures = [
        block for section in sections for block in section.blocks if isinstance(block, Picture)
    ]
    images, files = {}, []
    for number, picture in enumerate(progress.track(pictures, len(pictures)), start=1):
        png, path = picture.render_png(), f"pictures/{number:02}.png"
        (directory / "pictures").mkdir(exist_ok=True)
        (directory / path).write_bytes(png)
        images[picture] = base64.b64encode(png).decode()
        files.append(PictureFile(path=path, caption=picture.caption, key=picture.key))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("spate.report", "."), autoescape=True
    )
    page = environment.get_template("page.html").render(
        title=summary.title,
        headline=summary.headline,
        warnings=progress.warnings,
        sections=sections,
        images=images,
        study=study,
        version=version("spate-gis"),
    )
    (directory / "report.html").write_text(page, encoding="utf-8")
    return files
