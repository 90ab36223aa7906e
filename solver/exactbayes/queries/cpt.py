"""The conditional probability table of a variable."""

from itertools import product

from exactbayes import limits
from exactbayes.algebra.scalars import Scalar
from exactbayes.errors import InputError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.derivation.gate_tables import gate_table
from exactbayes.inference.lowering.cpd_factors import cpd_factors
from exactbayes.inference.lowering.grid_factors import ones_over
from exactbayes.inference.symbolic import marginalise
from exactbayes.model.cpds import Deterministic, Gate, leaves
from exactbayes.model.state_grid import require_cells
from exactbayes.model.variable import Variable
from exactbayes.queries.number import reported_number
from exactbayes.queries.results import TableResult
from exactbayes.runtime import Settings


def is_drawn(variable: Variable) -> bool:
    """Whether a variable is more than a formula of its parents."""
    return any(not isinstance(leaf, Deterministic) for part in variable.own_parts for _, leaf in leaves(part.cpd))


def conditional_table(variable: Variable, settings: Settings) -> tuple[list[Variable], list[Scalar]]:
    """The named parents and then the variable, and P(variable | parents) with the last changing fastest."""
    family = [*variable.named_parents, variable]
    for member in family:
        if member.states is None:
            raise InputError(f"`{variable.name}` has no table, since `{member.name}` is not finite", member.span)
    require_cells(family, limits.ANSWER_ROWS)
    factors = [factor for part in variable.own_parts for factor in cpd_factors(part, {})]
    factors += map(ones_over, family[:-1])
    hidden = [part.symbol for part in variable.own_parts if part.symbol]
    return family, marginalise(factors, {}, family, settings, variables=hidden).cells


def cpt(conditioned: Conditioned, variable: Variable) -> TableResult:
    if conditioned.evidence:
        raise InputError(
            "a variable's table does not depend on evidence", cure=f"ask for `posterior({variable.name} | ...)`"
        )
    family, cells = conditional_table(variable, conditioned.settings)
    if conditioned.recorder.textbook and isinstance(variable.cpd, Gate):
        conditioned.recorder.add(gate_table(variable, variable.cpd, {}))
    rows = product(*(member.finite.labels for member in family))
    return TableResult(
        tuple(member.name for member in family),
        dict(zip(rows, [reported_number(conditioned, each) for each in cells], strict=True)),
    )
