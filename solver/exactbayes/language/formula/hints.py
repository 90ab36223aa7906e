"""Cures for what people write in the notation of a book or of another language."""

from exactbayes.language.formula.tokens import KEYWORDS, Token

_COMPARISONS = "the comparisons are `=`, `!=`, `<`, `<=`, `>` and `>=`"
_REMAINDER = "a remainder is `mod(a, b)`"
_CHOICE = "a choice is written `a if test else b`"
_RANGE = "a range is written `1..6`, or `0..1 by 0.1`"
_SIGNS = {
    "!": "write `not` for a negation, and `factorial(n)` for n!",
    "~": "write `not`; a law is written `X: Normal(0, 1)`",
    "&": "write `and`",
    "|": "`|` stands once in a query, as in `P(A | B, C)`; for alternatives write `or`",
    "%": f"{_REMAINDER}, and a percentage has no space: `30%`",
    ",": "a list goes in `[...]`; a number has a decimal point and no thousands separator: `0.5`, `1200` or `1_200`",
    "'": "close the quote",
    '"': "close the quote",
    "`": "close the backtick",
    "{": "a list is written `[a, b]`",
    "?": _CHOICE,
    "if": _CHOICE,
    **dict.fromkeys(["...", "…"], _RANGE),
    **dict.fromkeys(["=", "<>", "=<", "=>"], _COMPARISONS),
}
_WORDS = {
    "mod": _REMAINDER,
    "given": "write `|` for given, as in `P(A | B)`",
    "is": _COMPARISONS,
    "then": _CHOICE,
    "to": _RANGE,
    "step": _RANGE,
}

FOREIGN_NAMES = {
    "e": "write `exp(x)` for a power of e",
    **dict.fromkeys(["infinity", "Inf", "oo"], "infinity is written `inf`"),
}
FOREIGN_CALLS = {
    "ln": "`log` is the natural logarithm",
    "log2": "write `log(x) / log(2)`",
    "log10": "write `log(x) / log(10)`",
    "pow": "write `a^b`",
    **dict.fromkeys(["Phi", "pnorm", "probit"], "write `normal_cdf(z)`"),
    **dict.fromkeys(["erf", "erfc"], "write `2 * normal_cdf(x * sqrt(2)) - 1` for erf(x)"),
    "range": _RANGE,
    **dict.fromkeys(["C", "comb", "nCr"], "write `choose(n, k)`"),
    **dict.fromkeys(["Pr", "Prob", "prob"], "under `ask`, a probability is written `P(...)`"),
}

CALLED_ELSEWHERE: dict[str, tuple[str, str]] = {}
"""What only one part of a spec may call, with what it is and the cure. Each such part enters its own names."""


def cure_for(token: Token, previous: Token | None) -> str | None:
    """What was probably meant by a token that cannot stand where it does."""
    if token.kind in _SIGNS:
        return _SIGNS[token.kind]
    if token.kind in KEYWORDS:
        return f"`{token.text}` is a word of the language; put it in quotes as a state, or in backticks as a name"
    for word in (each.text for each in (token, previous) if each and each.kind == "word"):
        if word.lower() in KEYWORDS:
            return f"write `{word.lower()}` in lower case"
    if token.kind == "word" and token.text in _WORDS:
        return _WORDS[token.text]
    if token.kind in ("number", "word", "name", "state", "("):
        return "write `*` for a product; a name with spaces goes in backticks, and such a state in quotes"
    if previous and previous.kind in ("+", "-", "=", "!="):
        return "a state that is not a plain word goes in quotes, as in `X = 'A+'`"
    return None
