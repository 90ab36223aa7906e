"""What is known outright: a formula of fixed variables is fixed too."""

from collections.abc import Iterable

from exactbayes.formula.tree import evaluate
from exactbayes.formula.values import Undefined, Value, as_key
from exactbayes.model.laws import Point
from exactbayes.model.variable import Variable


def propagate(variables: Iterable[Variable], fixed: dict[Variable, Value]) -> list[Variable]:
    """Add to `fixed` what follows from it, and return the variables that still need their law. Parents come first."""
    remaining = []
    for variable in variables:
        if type(variable.law) is Point and variable not in fixed and all(each in fixed for each in variable.parents):
            value = evaluate(variable.law.value, fixed)
            if type(value) is not Undefined and (
                variable.states is None or variable.states.position(value) is not None
            ):
                fixed[variable] = as_key(value)
                continue
        remaining.append(variable)
    return remaining
