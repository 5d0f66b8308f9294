"""Tables as LaTeX."""

import re
from collections.abc import Iterable

from gaitray.report.content import Table

_ROWS_A_PAGE = 30
_PROSE = 48  # characters; a column with longer entries wraps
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


def table(content: Table, note: str) -> str:
    """A fragment to `\\input`. It needs booktabs, and longtable if it exceeds a page."""
    text, numeric = content.text, content.numeric
    columns = "".join(
        "r" if number else r"p{0.3\linewidth}" if max(map(len, entries)) > _PROSE else "l"
        for number, entries in zip(numeric, zip(*text, strict=True), strict=True)
    )
    caption = r"\caption{" + escape(f"{content.title}. {note}") + "}"
    head = [r"\toprule", _row(map(escape, content.header)), r"\midrule"]
    body = [
        _row(_number(e) if number else escape(e) for e, number in zip(row, numeric, strict=True))
        for row in text
    ]
    if len(text) > _ROWS_A_PAGE:
        opening = [rf"{{\footnotesize\begin{{longtable}}{{{columns}}}", caption + r"\\"]
        head = [*head, r"\endfirsthead", *head, r"\endhead"]
        closing = [r"\end{longtable}}"]
    else:
        opening = [r"\begin{table}[htbp]\centering\footnotesize", caption + r"\smallskip"]
        opening.append(rf"\begin{{tabular}}{{{columns}}}")
        closing = [r"\end{tabular}", r"\end{table}"]
    return "\n".join([*opening, *head, *body, r"\bottomrule", *closing, ""])


def document(names: Iterable[str]) -> str:
    """Every table, one a page."""
    return "\n".join(
        [
            r"\documentclass{article}",
            r"\usepackage[T1]{fontenc}",
            r"\usepackage[landscape,margin=15mm]{geometry}",
            r"\usepackage{booktabs,longtable}",
            r"\begin{document}",
            *(rf"\input{{{name}.tex}}\clearpage" for name in names),
            r"\end{document}",
            "",
        ]
    )


def _row(entries: Iterable[str]) -> str:
    return " & ".join(entries) + r" \\"


def _number(text: str) -> str:
    return escape(text).replace("-{}", "$-$")


def _character(character: str) -> str:
    if character in _ESCAPES or _IN_PDFLATEX.match(character):
        return _ESCAPES.get(character, character)
    code = f"U+{ord(character):04X}"
    # XeLaTeX and LuaLaTeX can set any script; pdfLaTeX would stop.
    return (
        rf"\ifdefined\Umathcode {character}\else {code}\fi{{}}" if character.isprintable() else code
    )
