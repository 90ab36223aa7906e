"""The language of formulas, as a small compiler.

`tokens` and `parser` turn the user's text into a `syntax` tree. The `resolver` looks up its names and checks its
types, with the help of `reader`, `calls` and `comparisons`. The result is an expression (`tree`), which applies
`operations` to `values`. `linear_forms` reads one as a sum of terms.
"""
