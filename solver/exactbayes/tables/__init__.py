"""Planned variable elimination over finite tables."""

from exactbayes.tables.table import Axis, Table, contract, multiply, sum_out

__all__ = ["Axis", "Table", "contract", "multiply", "sum_out"]
