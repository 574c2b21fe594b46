"""Any text as LaTeX that shows it and needs no package, for tables and plots."""

import re
import unicodedata

_SPELLED = {
    "\\": "textbackslash",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
    "^": "textasciicircum",
    "`": "textasciigrave",
    "'": "textquotesingle",
}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho"
_GREEK += " varsigma sigma tau upsilon phi chi psi omega"
_GREEK_CAPITALS = "A B Gamma Delta E Z H Theta I K Lambda M N Xi O Pi P - Sigma T Upsilon Phi X Psi"
_GREEK_CAPITALS += " Omega"
_MATH = {
    **{
        chr(first + i): f"\\{name}" if name[1:] else name if name == "o" else f"\\mathrm{{{name}}}"
        for first, names in ((0x3B1, _GREEK), (0x391, _GREEK_CAPITALS))
        for i, name in enumerate(names.split())
    },
    "~": r"\sim",
    "\u2212": "-",
    "≤": r"\le",
    "≥": r"\ge",
    "≠": r"\ne",
    "≈": r"\approx",
    "∞": r"\infty",
    "√": r"\surd",
}
_ESCAPES = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    **{letter: f"\\{name}{{}}" for letter, name in _SPELLED.items()},
    # After a row's \\, these would be read as its options.
    **{letter: f"{{{letter}}}" for letter in "[*"},
    **{letter: f"${math}$" for letter, math in _MATH.items()},
    **dict.fromkeys(map(chr, [*range(32), 127]), " "),
    "\xa0": r"\nobreakspace{}",
}
# Accents above a letter are those of mathematics, since only they can be stacked.
_ABOVE = {
    "\u0300": r"\grave",
    "\u0301": r"\acute",
    "\u0302": r"\hat",
    "\u0303": r"\tilde",
    "\u0304": r"\bar",
    "\u0306": r"\breve",
    "\u0307": r"\dot",
    "\u0308": r"\ddot",
    "\u0309": r"\mathaccent28711",  # a raised comma
    "\u030a": r"\mathring",
    "\u030c": r"\check",
    "\u0313": r"\mathaccent28711",
    "\u0314": r"\mathaccent28768",  # a turned one
    "\u0342": r"\tilde",
}
_BELOW = {
    "\u0323": r"\d",
    "\u0326": r"\textcommabelow",
    "\u0327": r"\c",
    "\u0328": r"\k",
    "\u0331": r"\b",
    "\u0345": r"\c",
}
_HORN = "\u031b"
# What pdfLaTeX sets as it comes: the letters of Western Europe but Icelandic's, and common signs.
_BEYOND_PDFLATEX = re.compile("[^\0-\x7f¡-ª¬-º¼-ÏÑ-Ýß-ïñ-ýÿ\u2013\u2014\u2018\u2019\u201c\u201d…€]")
_IN_WIDER_FONT = "ÐðÞþĐđŁłŊŋŒœ«»„"
_WIDER_FONT = (
    r"\edef\linregfont{\encodingdefault}\def\linregold{OT1}"
    r"\ifx\linregfont\linregold\fontencoding{T1}\selectfont\fi"
)


def escape(text: str) -> str:
    """LaTeX for the text. What holds it must pass through `with_letters`."""
    pieces = re.findall(".[\u0300-\u036f]*", unicodedata.normalize("NFC", text), re.DOTALL)
    return re.sub("-(?=-)", "-{}", "".join(map(_escaped, pieces)))


def with_letters(source: str, separator: str = "\n") -> str:
    """The source in a group that defines, for pdfLaTeX, each of its letters that is undefined.

    So the source stays readable, and XeLaTeX, LuaLaTeX or a language's package use their own.
    """
    if not (letters := dict.fromkeys(_BEYOND_PDFLATEX.findall(source))):
        return source
    definitions = (
        rf"\expandafter\providecommand\csname u8:\detokenize{{{letter}}}\endcsname"
        f"{{{_built(letter) or f'[U+{ord(letter):04X}]'}}}"
        for letter in letters
        if letter not in _IN_WIDER_FONT
    )
    return separator.join([r"\begingroup" + _WIDER_FONT, *definitions, source, r"\endgroup"])


def _escaped(piece: str) -> str:
    """One letter with any accents that follow it."""
    is_greek = unicodedata.normalize("NFD", piece)[0] in _MATH and piece not in _ESCAPES
    if (is_greek or len(piece) > 1) and (built := _built(piece)):
        return built
    return "".join(_ESCAPES.get(letter, letter) for letter in piece)


def _built(piece: str) -> str:
    """A letter put together from a plain one and its accents; "" if that cannot be done."""
    base, *marks = list(unicodedata.normalize("NFKD", piece))
    if not (base in _MATH or base.isascii()) or not {*marks} <= {*_ABOVE, *_BELOW, _HORN}:
        return ""
    if position := re.match("<(sub|super)>", unicodedata.decomposition(piece[0])):
        return f"\\text{position[1]}script{{{_escaped(base)}}}"
    above = [_ABOVE[mark] for mark in marks if mark in _ABOVE]
    built = r"\i" if base == "i" and above else _escaped(base)
    if above:
        built = _MATH.get(base) or f"\\mbox{{{built}}}"
        for accent in above:
            built = f"{accent}{{{built}}}"
        built = f"${built}$"
    for accent in filter(None, map(_BELOW.get, marks)):
        built = f"{accent}{{{built}}}"
    return built + r"\kern-.1em{'}" * (_HORN in marks)
