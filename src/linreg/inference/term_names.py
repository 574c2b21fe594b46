"""Finding a term by its name, as people write it."""

from linreg.design.columns import Term
from linreg.design.design import Design


def term_named(design: Design, text: str) -> Term | None:
    """``u:g`` also names ``g:u``, and ``g`` names ``C(g)``. The closest spelling wins."""
    for spelling in (str, _parts, _unspaced_parts):
        wanted = spelling(text)
        for term in design.terms:
            if wanted == spelling(term.label):
                return term
    for term in design.terms:
        first = design.columns[term.columns.start]
        plain = ":".join(design.sources.categories[code.category].name for code in first.codes)
        if first.codes and not first.powers and _unspaced_parts(text) == _unspaced_parts(plain):
            return term
    return None


def _parts(text: str) -> list[str]:
    return sorted(part.strip() for part in text.replace("`", "").split(":"))


def _unspaced_parts(text: str) -> list[str]:
    return _parts("".join(text.split()))
