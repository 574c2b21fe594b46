"""Finding a term or a coefficient by its name, as people write it."""

import re
from collections.abc import Sequence

from linreg.design.columns import Term
from linreg.design.design import Design
from linreg.formula.calls import standard_spelling

# Up to the next colon, but for one within a level's brackets.
_PART = r"(?:\[[^\[]*\]|[^:])"


def parts_of(design: Design, name: str) -> list[str]:
    """What a name is a product of: ``x`` and ``g[10:30]`` for ``x:g[10:30]``."""
    if ":" not in name:
        return [name]
    whole = sorted((own for own, _ in design.model.predictors if ":" in own), key=len, reverse=True)
    columns = "".join(rf"\s*{re.escape(own)}(?![^\s:\[]){_PART}*|" for own in whole)
    return re.findall(f"{columns}{_PART}+", name)


def meaning_of(design: Design, name: str) -> tuple[str, ...]:
    """A key that is equal for ``x:z`` and ``z:x``, and for ``log(x)`` and ``np.log(x)``."""
    own = design.sources.scope.functions
    parts = parts_of(design, name.replace("`", ""))
    return tuple(sorted(standard_spelling(part.strip(), own) for part in parts))


def term_named(design: Design, text: str) -> Term | None:
    """The term spelled most like the text: ``u:g`` also names ``g:u``, and ``g`` ``C(g)``."""
    labels = [term.label for term in design.terms]
    if (label := _closest(design, text, labels)) is not None:
        return design.terms[labels.index(label)]
    for term in design.terms:
        first = design.columns[term.columns.start]
        plain = ":".join(design.sources.categories[code.category].name for code in first.codes)
        if first.codes and not first.powers and _closest(design, text, [plain]):
            return term
    return None


def coefficient_named(design: Design, text: str) -> str | None:
    """The design's own name for the coefficient that the text spells, if there is just one."""
    if text in (names := design.names):
        return text
    wanted = meaning_of(design, text)
    found = [name for name in names if meaning_of(design, name) == wanted]
    return found[0] if len(found) == 1 else None


def shared_names(designs: Sequence[Design]) -> dict[str, str]:
    """For each coefficient's name, the first spelling that any of the designs gives it."""
    spellings: dict[tuple[str, ...], dict[str, None]] = {}
    for design in designs:
        for name in design.names:
            spellings.setdefault(meaning_of(design, name), {})[name] = None
    each_has = [set(design.names) for design in designs]
    shared: dict[str, str] = {}
    for names in spellings.values():
        are_distinct = len(names) > 1 and any(len(own.intersection(names)) > 1 for own in each_has)
        for name in names:
            shared.setdefault(name, name if are_distinct else next(iter(names)))
    return shared


def _closest(design: Design, text: str, labels: list[str]) -> str | None:
    def spaced(name: str) -> tuple[str, ...]:
        return meaning_of(design, name)

    def unspaced(name: str) -> list[str]:
        return sorted("".join(part.split()) for part in spaced(name))

    for spelling in (str, spaced, unspaced):
        wanted = spelling(text)
        for label in labels:
            if wanted == spelling(label):
                return label
    return None
