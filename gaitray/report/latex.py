"""Tables as LaTeX, to fit a portrait A4 page."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from math import ceil

from gaitray.report import layout
from gaitray.report.content import Table

_ROWS_A_PAGE = 30
_LINES_A_PAGE = 50
_STYLE = r"\footnotesize\setlength{\tabcolsep}{0.45em}"
_STATED = r"\gaitraycaveatstated"  # defined by a document that states the caveat itself
_ESCAPES = {
    **{symbol: "\\" + symbol for symbol in "&%$#_{}"},
    # Braced, or they would be read as options of the line break before them.
    **{symbol: "{" + symbol + "}" for symbol in "[]*`"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "-": "-{}",
}
_OPENING_QUOTE = re.compile(r"(?<!\S)'(?=\w[^']*')")
_IN_PDFLATEX = re.compile("[ -~À-ž](?<![ĦħĸĿŀŉŦŧ])")


def escape(text: str) -> str:
    typeset = _OPENING_QUOTE.sub("`", " ".join(text.split()))
    return "".join(map(_character, typeset))


def table(content: Table, name: str, caveat: str) -> str:
    """Writes a fragment to `\\input`, labelled `tab:NAME`. A table too wide comes in parts.

    It needs booktabs, and longtable if it exceeds a page.
    """
    caption = escape(f"{content.title}. {content.note}")
    caption += rf"\ifdefined{_STATED}\else{{}} {escape(caveat)}\fi" if caveat else ""
    first, *rest = layout.parts(content)
    continued = escape(f"{content.title}, continued.")
    more = (_part(part, continued, f"{name}:{n}") for n, part in enumerate(rest, 2))
    return "".join([_part(first, caption, name), *more])


def document(names: Iterable[str], caveat: str) -> str:
    """Writes a document of every table."""
    return "\n".join(
        [
            r"\documentclass{article}",
            r"\usepackage[T1]{fontenc}",
            r"\usepackage[a4paper,margin=25mm]{geometry}",
            r"\usepackage{booktabs,longtable}",
            rf"\def{_STATED}{{}}",
            r"\begin{document}",
            rf"\noindent {escape(caveat)}",
            *(rf"\input{{{name}.tex}}\clearpage" for name in names),
            r"\end{document}",
            "",
        ]
    )


def _part(content: Table, caption: str, name: str) -> str:
    text, numeric, widths = content.text, content.numeric, layout.widths(content)

    def row(entries: Sequence[str], place: str) -> str:
        columns = zip(entries, widths, numeric, strict=True)
        return " & ".join(_entry(*column, place) for column in columns) + r" \\"

    columns = "@{}" + "".join("r" if number else "l" for number in numeric) + "@{}"
    caption = rf"\caption{{{caption}}}\label{{tab:{name}}}"
    head = [r"\toprule", row(content.header, "b"), r"\midrule"]
    body = [*(row(entries, "t") for entries in text), r"\bottomrule"]
    lines = (max(ceil(layout.ems(e) / w) for e, w in zip(r, widths, strict=True)) for r in text)
    # Either kind stays centred, and so on the page, in a text block narrower than itself.
    if len(text) > _ROWS_A_PAGE or sum(lines) > _LINES_A_PAGE:
        opening = "{" + _STYLE + r"\LTleft=0pt plus 1fil minus 1fil \LTright=\LTleft"
        first = [rf"\begin{{longtable}}{{{columns}}}", caption + r"\\", *head, r"\endfirsthead"]
        return "\n".join([opening, *first, *head, r"\endhead", *body, r"\end{longtable}}", ""])
    opening = r"\begin{table}[htbp]" + _STYLE
    first = [caption + r"\smallskip", rf"\centerline{{\begin{{tabular}}{{{columns}}}"]
    return "\n".join([opening, *first, *head, *body, r"\end{tabular}}", r"\end{table}", ""])


@lru_cache(maxsize=4096)
def _entry(text: str, width: float, numeric: bool, place: str) -> str:
    """Wraps what is wider than its column, and lets a word break if it alone is."""
    words = (
        r"\allowbreak{}".join(map(escape, word)) if layout.ems(word) > width else escape(word)
        for word in text.split()
    )
    wraps = layout.ems(text) > width
    typeset = " ".join(words) if wraps else escape(text)
    if numeric and place == "t":
        typeset = typeset.replace("-{}", "$-$").replace(" to ", "~to~" if wraps else " to ")
    side = r"\raggedleft" if numeric else r"\raggedright"
    return (
        rf"\parbox[{place}]{{{width:.1f}em}}{{{side}\strut {typeset}\strut}}" if wraps else typeset
    )


@cache
def _character(character: str) -> str:
    if character in _ESCAPES or _IN_PDFLATEX.match(character):
        return _ESCAPES.get(character, character)
    code = f"U+{ord(character):04X}"
    # XeLaTeX and LuaLaTeX can set any script; pdfLaTeX would stop.
    return (
        rf"\ifdefined\Umathcode {character}\else {code}\fi{{}}" if character.isprintable() else code
    )
