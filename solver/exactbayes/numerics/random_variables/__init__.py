"""The algebra of independent random variables, in floats (Springer, "The Algebra of Random Variables", 1979).

A distribution is held as a table of the `log_odds` of its CDF. `convolutions` makes the table of a sum, product, ratio
or maximum from those of its operands, starting from the `named` families or from `integrated` kernels, so any number
of variables costs only integrals in one dimension. `estimates` reads numbers from the tables, each with its
error.
"""
