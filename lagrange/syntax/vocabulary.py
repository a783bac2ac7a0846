"""Words that mean something without being reserved, and the words that other languages have for them."""

from __future__ import annotations

from lagrange.atoms import FUNCTIONS
from lagrange.errors import LagrangeError, Place

ATTRIBUTE_WORDS = ("integer", "binary", "symmetric", "psd", "pd")
ATTRIBUTE_SYNONYMS = {
    **dict.fromkeys(("nonneg", "nonnegative"), ">="),
    **dict.fromkeys(("nonpos", "nonpositive"), "<="),
    **dict.fromkeys(("free", "real", "unrestricted", "urs", "continuous", "symbolic"), ""),
    **dict.fromkeys(("boolean", "bool"), "binary"),
    **dict.fromkeys(("semidefinite", "PSD", "spsd", "SPSD"), "psd"),
    **dict.fromkeys(("PD", "spd", "SPD", "posdef"), "pd"),
    "positive": ">",
    "negative": "<",
    "sym": "symmetric",
    "int": "integer",
}
"""Each word has the kind of its attribute: a relation is a bound of 0, and "" is no attribute."""
ATTRIBUTE_PHRASES = {
    ("non", "negative"): "nonnegative",
    ("non", "positive"): "nonpositive",
    ("semi", "definite"): "semidefinite",
    ("strictly", "positive"): "positive",
    ("strictly", "negative"): "negative",
}
NORM_ORDERS = {
    **dict.fromkeys(("F", "fro", "frobenius", "Frobenius"), "fro"),
    **dict.fromkeys(("*", "nuc", "nuclear"), "nuc"),
}

FUNCTION_SYNONYMS = {
    **dict.fromkeys(("tr", "Tr"), "trace"),
    **dict.fromkeys(("logsumexp", "lse"), "log_sum_exp"),
    **dict.fromkeys(("norm_nuc", "nuclear_norm"), "normNuc"),
    **dict.fromkeys(("sumsquares", "sumsqr"), "sum_squares"),
    "ln": "log",
    "logdet": "log_det",
    "trace_inv": "tr_inv",
    "geomean": "geo_mean",
    "norm2": "norm",
    "norminf": "norm_inf",
    "relu": "pos",
    "softplus": "logistic",
    "inner": "dot",
    "Diag": "diag",
    "identity": "eye",
}
COLUMN = "vertcat"
"""This is MATLAB's name for [a; b], which is a vector or a matrix as a and b are."""
INFINITY_SYNONYMS = ("Inf", "infty", "infinity", "Infinity")
COMPLEX_WORDS = ("complex", "hermitian", "Hermitian", "conj", "real", "imag", "Re", "Im", "ctranspose", "ℂ")

_PROSE = frozenset(
    {"over", "where", "with", "such", "subject", "st", "to", "all", "each", "every", "else", "then", "is"}
)


def is_attribute(word: str) -> bool:
    return word in ATTRIBUTE_WORDS or word in ATTRIBUTE_SYNONYMS


def is_function(word: str) -> bool:
    return word in FUNCTIONS or word in FUNCTION_SYNONYMS


def is_prose(word: str) -> bool:
    """Return whether the word, next to a name, is more likely a keyword of another language than a factor."""
    return word in _PROSE or (word.startswith(("sum_", "max_", "min_")) and word not in FUNCTIONS)


def complex_refusal(place: Place | None = None) -> LagrangeError:
    mend = "write the real and the imaginary part as two real arrays"
    return LagrangeError("complex numbers are not supported", mend, place)
