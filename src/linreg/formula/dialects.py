"""What to write in place of the syntax of R's packages, fixest, patsy and Stata.

Each function gives the advice for an error, or "" if it does not know what was meant.
"""

import re
from collections.abc import Collection

import numpy as np

from linreg.formula.syntax import (
    PRECEDENCE,
    Call,
    Chain,
    Name,
    Node,
    Number,
    Text,
    quote,
    render,
    walk,
)

PARTS = (
    "The parts of a formula are y ~ x | absorbed factors | endogenous ~ instruments, in that "
    "order, and either of the last two may be left out."
)
_NO_MIXED_MODELS = "linreg has no mixed models."
_LAGS = (
    "A formula does not know the order of the rows. Make the lag or difference a column first, "
    "with pandas' shift() or diff(), after groupby() in a panel."
)

# {x} and {second} are the arguments; {base} and {exponent} are the same, bracketed for a power,
# and {factors} is the first with each name in C().
_FOR_FUNCTIONS = {
    "cbind c mvbind": "A model has one response: for several, use ols_each(). Join terms by +.",
    "Q": "Put the name between backticks: {quoted}.",
    "as.factor as.character as.ordered ordered Categorical pd.Categorical": "Write C({x}).",
    "as.numeric as.integer as.double float int": (
        "Numbers and booleans need no conversion. Convert text first, with pandas.to_numeric."
    ),
    "relevel fct_relevel": "Write C({x}, ref={second}).",
    "i": "Write C({x}) for a factor, C({x}, ref=...) to set its reference, or x:C({x}) for slopes.",
    "interaction": "Write C({x}):C({second}).",
    "power pow": "Write I({base}^{exponent}).",
    "square": "Write I({base}^2).",
    "ln": "Write log({x}).",
    "standardize zscore": "Write scale({x}).",
    "std": "Write sd({x}).",
    "s te ti lo pspline": "linreg has no penalised smooths. For a spline, write ns({x}, df=4).",
    "cr rcs": "For a natural cubic spline, write ns({x}, df=4).",
    "pol polym": "Write poly({x}, degree=2).",
    "ifelse where": "A comparison is 0 or 1, so write I({x}), or I(({x}) * a + (!({x})) * b).",
    "cut pd.cut qcut pd.qcut": "Make the bins a column first, with pandas.cut.",
    "lag lead diff shift L l d f": _LAGS,
    "min fmin": "Row by row, write pmin({x}, {second}). Write a column's minimum as a number.",
    "max fmax": "Row by row, write pmax({x}, {second}). Write a column's maximum as a number.",
    "clip": "Write pmin(pmax({x}, lowest), highest).",
    "Error": (
        f"{_NO_MIXED_MODELS} For the strata as fixed effects, write + {{factors}}. Every F then "
        "uses the error within them, so test a treatment of whole strata on their means."
    ),
    "absorb fe": "Write fixed effects as factors: + {factors}.",
    "cluster vce": "Clusters are no term. Pass cov=Cluster(name).",
    "weights": "Weights are no term. Pass weights=.",
    "sw sw0 csw csw0": "Fit each model alone, and set them side by side with table().",
}
# For a token that cannot stand where it does.
FOR_SYMBOLS = {
    "=": "Write ~ between the response and the terms, as in y ~ x + z; to compare, write ==.",
    "~": PARTS,
    "#": "Write a:b for Stata's a#b, a * b for a##b, and C(g) for i.g.",
    ",": "Join terms with +. Options, such as cov='HC1', are arguments of the call.",
    "$": "Name the column alone, and pass its table as the data.",
    "{": "Arithmetic goes inside I(), as in I(x^2).",
    "|": f"For 'or', write one |. If (x || g) is a random effect: {_NO_MIXED_MODELS}",
    "&": "For 'and', write one &.",
    ":": "A function takes no package's name, and an interaction has one colon.",
    "%": "There is no remainder or matrix product. Make it a column first.",
    "and": "Write & for 'and'.",
    "or": "Write | for 'or'.",
}
_JOINS = {"+": " + ", "*": " * ", "/": "/", ":": ":", "^": ":"}
_CONTRASTS = ("treatment", "sum", "helmert", "poly")


def _short(node: Node, inside: int = 0) -> str:
    return render(node, inside)[:40]


def for_function(call: Call) -> str:
    """For a function that is not built in."""
    name = call.function.removeprefix("np.").removeprefix("numpy.")
    if name.endswith((".shift", ".diff")):
        return _LAGS
    given = [*call.arguments, *(value for _, value in call.keywords)]
    first = given[0] if given else Name(0, "x")
    if isinstance(first, Call) and first.function in ("C", "factor", "as.factor"):
        first = first.arguments[0] if first.arguments else first
    second, power = given[1] if len(given) > 1 else Name(0, "..."), PRECEDENCE["^"]
    blanks = {
        "x": _short(first),
        "second": _short(second),
        "base": _short(first, power),
        "exponent": _short(second, power),
        "factors": _as_factors(first) or f"C({_short(first)})",
        "quoted": quote(first.value[:40]) if isinstance(first, Text) else "`a b`",
    }
    for names, advice in _FOR_FUNCTIONS.items():
        if name in names.split():
            return advice.format(**blanks)
    if (name != call.function and "." not in name) or isinstance(vars(np).get(name), np.ufunc):
        return f"Pass functions={{{name!r}: np.{name}}}, and write {name}({_short(first)})."
    return ""


def for_coding(call: Call) -> str:
    """For a ``C()`` whose options are patsy's ``Treatment("a")`` or R's ``contr.sum``."""
    if not call.arguments:
        return ""
    factor = _short(call.arguments[0])
    if "levels" in dict(call.keywords):
        return f"Write C({factor}, ref=...), or order the levels in a pandas Categorical."
    for node in (*call.arguments[1:], *(value for _, value in call.keywords)):
        name = node.function if isinstance(node, Call) else _short(node)
        if (contrast := name.lower().removeprefix("contr.")) in _CONTRASTS:
            levels = [each for each in walk(node) if isinstance(each, Text | Number)]
            # To patsy and R a number is a position, and here it would be a level.
            refs = [f"ref={_short(n) if isinstance(n, Text) else '<the level>'}" for n in levels]
            options = [] if contrast == "treatment" else [f"contrast={contrast!r}"]
            return f"Write C({', '.join([factor, *refs[:1], *options])})."
    return ""


def for_name(name: str, columns: Collection[str]) -> str:
    """For a name that is no column, such as Stata's ``i.g``."""
    if name in ("EntityEffects", "TimeEffects", "FixedEffects"):
        return "Write fixed effects as factors, such as + C(firm) + C(year)."
    prefix, _, column = name.partition(".")
    if column not in columns:
        return ""
    if base := re.fullmatch(r"i|i?b(\d+)", prefix):
        return f"Write C({quote(column)}{f', ref={base[1]}' if base[1] else ''})."
    if prefix == "c":
        return f"Write {quote(column)} alone: a column of numbers is continuous."
    return _LAGS if re.fullmatch(r"[LFDlfd]\d*", prefix) else ""


def for_term(node: Node) -> str:
    """For what is not a term. A bar within brackets is lme4's."""
    if isinstance(node, Text):
        return f"A column's name goes between backticks, not quotes: `{node.value[:40]}`."
    if isinstance(node, Number) and node.text == "pi":
        return "The data have no column 'pi', so it is the number."
    if not isinstance(node, Chain) or node.operators[0] != "|":
        return ""
    if not (factors := _as_factors(node.operands[1])):
        return ""
    return (
        f"{_NO_MIXED_MODELS} For fixed effects in place of random ones, write + {factors}; "
        "for errors that allow for the groups, pass cov=Cluster(name)."
    )


def _as_factors(node: Node, inside: int = 0) -> str:
    """``a + b^c`` as ``C(a) + C(b):C(c)``; "" unless it is made of names alone."""
    if isinstance(node, Name):
        return f"C({_short(node)})"
    if isinstance(node, Call) and node.function in ("C", "factor"):
        return _short(node)
    if not isinstance(node, Chain) or not {*node.operators} <= _JOINS.keys():
        return ""
    precedence = PRECEDENCE[node.operators[0].replace("^", ":")]
    parts = [_as_factors(operand, precedence) for operand in node.operands[:6]]
    joins = ["", *(_JOINS[symbol] for symbol in node.operators)]
    text = "".join(map(str.__add__, joins, parts)) if all(parts) else ""
    return f"({text})" if text and precedence <= inside else text
