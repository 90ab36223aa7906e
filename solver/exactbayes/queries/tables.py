"""The conditional probability table of a variable."""

from itertools import product

from exactbayes import limits
from exactbayes.algebra.scalars import Scalar
from exactbayes.calculus import weigh
from exactbayes.errors import InputError
from exactbayes.inference.cells import ones_over
from exactbayes.inference.tabulation import law_tables
from exactbayes.model.grid import require_cells
from exactbayes.model.variable import Variable
from exactbayes.queries.query import Inquiry
from exactbayes.results.kinds import Tabulation
from exactbayes.settings import Settings


def conditional_table(variable: Variable, settings: Settings) -> tuple[list[Variable], list[Scalar]]:
    """The named parents and then the variable, and P(variable | parents) with the last changing fastest."""
    family = [*variable.named_parents, variable]
    for member in family:
        if member.states is None:
            raise InputError(f"`{variable.name}` has no table, since `{member.name}` is not finite", member.span)
    require_cells(family, limits.ANSWER_ROWS)
    tables = [table for part in variable.own_parts for table in law_tables(part, {})]
    tables += map(ones_over, family[:-1])
    hidden = [part.unknown for part in variable.own_parts if part.unknown]
    return family, weigh(tables, {}, family, settings, variables=hidden).cells


def cpt(inquiry: Inquiry, variable: Variable) -> Tabulation:
    if inquiry.task.evidence:
        raise InputError(
            "a variable's table does not depend on evidence", cure=f"ask for `posterior({variable.name} | ...)`"
        )
    family, cells = conditional_table(variable, inquiry.task.settings)
    rows = product(*(member.finite.labels for member in family))
    return Tabulation(tuple(member.name for member in family), dict(zip(rows, map(inquiry.number, cells), strict=True)))
