"""SymPy's general integration."""

from functools import partial

import sympy

_POINT = {"m": 3, "s": 5, "v": 7, "y": 11}


def at_a_point(formula):
    return str(formula.subs({symbol: _POINT[symbol.name] for symbol in formula.free_symbols}))


def normal_mean(scales):
    (mu, m, y), (s, v) = sympy.symbols("mu m y", real=True), sympy.symbols("s v", positive=True)

    def mean(scale):
        kernel = sympy.exp(-((mu - m) ** 2) / (2 * s) - (y - mu) ** 2 / (2 * scale * v))
        moment, total = (sympy.integrate(each, (mu, -sympy.oo, sympy.oo)) for each in (mu * kernel, kernel))
        return partial(at_a_point, sympy.simplify(moment / total))

    return (partial(mean, scale) for scale in scales)
