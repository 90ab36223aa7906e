"""The steps behind an answer. The solver leaves records under its textbook policy, and this package only formats them.

`explaining` finds the formatter of each query and record. `derivation_steps` writes the way to a posterior, and each
query's own formatter adds the steps that read its answer from that posterior. They share `names`, `model_notation`,
`graph_notation` and `kernel_notation` for formulas, `number_format` for numbers, `state_tables` for tables, and
`abridging` for what is too long.
"""
