"""Names in any script pass through pdfLaTeX, and spaces of any kind stay spaces."""

import shutil
import subprocess
import unicodedata

import pytest

import linreg as lr
from linreg.report.tex import escape, with_letters

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
NAMES = [
    "Αθήνα",
    "Ώρα ΐ ᾶ",
    "Wałęsa",
    "Việt",
    "Đà Nẵng ở Huế",
    "Þórður",
    "«Łódź»",
    "CO₂",
    "x̄",
    "Ș ǚ",
]


def table_of(names):
    data = {"g": [" base", *names] * 2, "y": range(2 * len(names) + 2)}
    return lr.table(lr.ols("y ~ C(g)", data))


def compiles(body, folder, preamble=""):
    source = f"\\documentclass{{article}}{preamble}\\begin{{document}}\n{body}\\end{{document}}"
    (folder / "report.tex").write_text(source, "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "report.tex"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout[-2000:]
    return "Missing character" not in (folder / "report.log").read_text(errors="replace")


@needs_latex
@pytest.mark.parametrize("preamble", ["", r"\usepackage[T1]{fontenc}\usepackage{booktabs}"])
def test_accented_latin_and_greek_names_compile(preamble, tmp_path):
    assert compiles(table_of(NAMES).to_latex(), tmp_path, preamble)


def test_greek_and_vietnamese_have_their_letters_and_other_scripts_a_code():
    assert "U+" not in table_of(NAMES).to_latex()
    source = table_of(["東京"]).to_latex()
    assert "{[U+6771]}" in source
    assert "東京" in source.partition("tabular")[2]


@needs_latex
def test_no_character_stops_pdflatex(tmp_path):
    letters = [chr(code) for code in [*range(0x700), *range(0x1E00, 0x2800), 0x6771, 0x1F600]]
    words = (escape(f"a{letter}") for letter in letters if unicodedata.category(letter) != "Cn")
    assert compiles(with_letters("\n\n".join(words)), tmp_path)


def test_western_names_need_no_definitions():
    assert "csname" not in table_of(["año", "größe (m²)"]).to_latex()


@pytest.mark.parametrize("name", ["New\xa0York", "10\u202f000", "می\u200cشود"])
def test_a_no_break_space_or_a_joiner_is_not_spelled_out(name):
    report = table_of([name])
    assert name in report.to_markdown()
    assert name in report.to_text()
    assert "textbackslash" not in report.to_latex()
