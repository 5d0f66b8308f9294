"""Figures as PNG and PDF, in one style."""

import base64
import io
import textwrap
from typing import Any, NamedTuple

from gaitray.report.content import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
_MARKERS = "osD^v"
_CHARACTERS_AN_INCH = 17
_DOTS_AN_INCH = 170
_STYLE: Any = {
    "text.parse_math": False,  # a label with dollar signs stays text
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titley": 1.0,  # placing titles automatically measures every tick again
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.unicode_minus": False,  # it would cost each PDF a second embedded font
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
}


class Picture(NamedTuple):
    files: dict[str, bytes]  # by suffix
    aspect: float  # width over height, without the footer

    @property
    def base64(self) -> str:
        return base64.b64encode(self.files["png"]).decode()


def series_style(number: int) -> dict[str, Any]:
    return {"color": _COLOURS[number % len(_COLOURS)], "marker": _MARKERS[number % len(_MARKERS)]}


def legend(canvas: Any, names: list[str], **changes: Any) -> None:
    """Adds one legend above all panels, for series drawn in `series_style`."""
    from matplotlib.lines import Line2D

    handles = [Line2D([], [], markersize=4, **series_style(i) | changes) for i in range(len(names))]
    fitting = canvas.get_figwidth() * _CHARACTERS_AN_INCH // (max(map(len, names)) + 12)
    columns = max(int(fitting), 1)
    canvas.legend(handles, names, loc="outside upper left", ncols=columns)
    canvas.set_figheight(canvas.get_figheight() + 0.17 * ((len(names) - 1) // columns))


def wrapped(label: str, width: int = 28) -> str:
    return textwrap.fill(label, width)


def render(figure: Figure, caveat: str) -> Picture:
    """Draws a figure. Its title, note and caveat are in its footer, so they travel with it."""
    from matplotlib import style
    from matplotlib.figure import Figure as Canvas
    from matplotlib.text import Text

    width, height = figure.inches
    footer = wrapped(f"{figure.title}. {figure.note} {caveat}", int(width * _CHARACTERS_AN_INCH))
    files = {}
    with style.context(["default", _STYLE]):  # whatever the user's matplotlibrc says
        canvas = Canvas((width, height + 0.11 * footer.count("\n")), layout="constrained")
        figure.draw(canvas)
        label = canvas.supxlabel(footer, x=0.01, ha="left", fontsize=7, color="0.35")
        for text in canvas.findobj(Text):
            text.set_fontfeatures(["-liga"])  # one "ff" makes a PDF embed the font a second time
        # Laid out once, without the trial drawing that each `savefig` would make.
        canvas.get_layout_engine().execute(canvas)  # type: ignore[union-attr]
        canvas.set_layout_engine(None)
        above = 0.997 - label.get_window_extent().y1 / canvas.bbox.height
        for suffix, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
            buffer = io.BytesIO()
            canvas.savefig(buffer, format=suffix, dpi=_DOTS_AN_INCH, metadata=metadata)
            files[suffix] = buffer.getvalue()
    return Picture(files, canvas.get_figwidth() / (canvas.get_figheight() * above))
