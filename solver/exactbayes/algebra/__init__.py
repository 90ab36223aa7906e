"""Exact arithmetic beyond the rationals.

A *scalar* is a rational, a `Ratio` of polynomials in *atoms* (symbols, variables, `exp(-2)`), or an `Approximate`
that is known only as a ball. A `Kernel` is a sum of products of powers: the form in which densities are multiplied
and integrated. None of this uses SymPy, which only receives the finished formulas.
"""
