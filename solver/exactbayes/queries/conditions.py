"""The assumptions of an answer with symbols. Wherever they hold, its formula has a value and that value is right."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from exactbayes.algebra.approximate import all_atoms
from exactbayes.algebra.atoms import Assumption, Guarantee
from exactbayes.algebra.definedness import needed_for_value, nonzero, positive
from exactbayes.algebra.implication import is_implied, signs_given
from exactbayes.algebra.kernel import Cell, Kernel, Term
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, call_of, is_random, symbols_of
from exactbayes.algebra.signs import sign
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import ExactBayesError, UndecidedError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.lowering.sufficient_statistics import holds_for_all_draws
from exactbayes.language.formula.operations import DIVIDE
from exactbayes.language.formula.tree import Apply, Const, evaluate, targets, walk
from exactbayes.model.model import Model
from exactbayes.model.variable import Variable, ancestors
from exactbayes.queries.subjects import subjects_in


def _of_possible_evidence(conditioned: Conditioned) -> list[Assumption]:
    """That the evidence has a probability above 0. Its factors may have cancelled from the answer.

    Where no value of the symbols makes a cell 0, that is guaranteed, and its factors may divide freely.
    """
    if len(conditioned.evidence) == len(conditioned.interventions):
        return []
    try:
        total, _ = conditioned.aside(lambda run: simplify(run.total().cells[0]))
        factors = conditioned.lower((), scaled=True).factors if nonzero(total) else []
    except ExactBayesError:
        # Only a part that the answer does not depend on can have no formula.
        return []
    needs = list(needed_for_value(total)) if factors else []
    cells = (cell for factor in factors if not factor.is_rational for cell in factor.cells().flat)
    # Where the total is 0/0, its numerator is 0 although the evidence is possible.
    if needs or any(map(_may_vanish, cells)):
        return [*nonzero(total), *needs]
    return [Guarantee(each.positive, each.strict) for each in nonzero(total)]


def of_query(conditioned: Conditioned, arguments: Sequence[Any]) -> list[Assumption]:
    """That a query has a meaning: its evidence is possible, and neither it nor a CPD behind it divides by 0."""
    formulas = tuple(each.expr for each in subjects_in(arguments))
    mentioned = [each for each in targets(formulas) if isinstance(each, Variable)]
    mentioned += [variable for each in conditioned.evidence for variable in each.variables]
    # The validity of a CPD is a condition of every answer, and that is stated with its divisors multiplied out.
    cpds = tuple(variable.cpd for variable in ancestors([*mentioned, *conditioned.model.faulty]))
    constants = (
        part.value for part in walk(tuple(each.cpd for each in conditioned.model.faulty)) if type(part) is Const
    )
    needs = [need for each in constants if isinstance(each, RationalFunction) for need in needed_for_value(each)]
    return [
        *needs,
        *of_divisors((formulas, cpds), {}),
        *_of_possible_evidence(conditioned),
        *_of_chain(conditioned.model),
    ]


def _of_chain(model: Model) -> list[Assumption]:
    """That each move of an endless chain can happen, since which ones can decides the long run."""
    moves = model.names.endless.chain.known_moves.values() if model.names.endless else ()
    chances = {chance: None for row in moves for chance in row.values() if not is_random(chance)}
    return [need for chance in chances for need in positive(chance, strict=True)]


def of_divisors(formulas: Any, values: Mapping[Any, Any]) -> list[Assumption]:
    """That no divisor is 0, even one that cancels. Those that hold more than symbols and `values` are passed over."""
    written = [part.operands[1] for part in walk(formulas) if type(part) is Apply and part.operation is DIVIDE]
    divisors = [evaluate(each, values) for each in written if all(target in values for target in targets(each))]
    return [need for each in divisors if isinstance(each, RationalFunction) for need in nonzero(each)]


def _may_vanish(cell: Cell) -> bool:
    """Whether the places at which a cell is 0 may depend on the symbols."""
    if not isinstance(cell, Kernel):
        return _is_open(cell) and 0 in signs_given(cell, ())
    if len({sign(coefficient) for coefficient in cell.terms.values()}) > 1:
        return _may_vanish(cell.scalar())
    return any(
        any(not symbol.random for symbol in Term(bounds=term.bounds).symbols)
        or _may_vanish(coefficient)
        or any(_may_vanish(base) or _is_pole(base, exponent) for base, exponent in term.powers)
        for term, coefficient in cell.terms.items()
    )


def _is_pole(base: Scalar, exponent: Scalar) -> bool:
    """Whether a power is one over a gamma function that may be infinite."""
    call = call_of(base, "gamma")
    return call is not None and sign(exponent) != 1 and _may_vanish(call.arguments[0])


def _is_open(value: Scalar) -> bool:
    return any(not symbol.random for symbol in symbols_of(value))


def fewest(assumptions: Iterable[Assumption]) -> list[Assumption]:
    """The conditions to state: the assumptions and what gives them a value, without those that the rest imply."""
    found = [each for each in dict.fromkeys(assumptions) if each.positive.symbols]
    known = [each for each in found if isinstance(each, Guarantee) or holds_for_all_draws(each)]
    kept = [each for each in found if each not in known]
    kept += [need for each in kept for need in needed_for_value(each.positive)]
    kept = list(dict.fromkeys(kept))
    for place, each in enumerate(kept):
        kept[place] = _one_sided(each, [*kept[:place], *kept[place + 1 :], *known])
    kept = list(dict.fromkeys(part for each in kept for part in positive(each.positive, each.strict)))
    # Of two that imply each other, the plainer stays, or else the earlier.
    for each in sorted(kept, key=_complexity)[::-1]:
        others = [other for other in kept if other is not each]
        if _is_guaranteed(each, known) or is_implied(each, [*others, *known]):
            kept = others
        elif is_implied(Assumption(-each.positive, not each.strict), others):
            # Different parts of the formula hold for different values of the symbols.
            raise UndecidedError
    return kept


def _complexity(assumption: Assumption) -> int:
    return int(assumption.positive.top.total_degree()) + len(all_atoms(assumption.positive))


def _one_sided(assumption: Assumption, others: Sequence[Assumption]) -> Assumption:
    """`a > b` for `a != b`, where a cannot be below b."""
    call = call_of(assumption.positive, "abs")
    if call and isinstance(value := call.arguments[0], RationalFunction):
        signs = signs_given(value, others)
        if not {-1, 1} <= signs:
            return Assumption(-value if -1 in signs else value, assumption.strict)
    return assumption


def _is_guaranteed(assumption: Assumption, known: Sequence[Assumption]) -> bool:
    call = call_of(assumption.positive, "abs")
    value = call.arguments[0] if call else assumption.positive
    assert isinstance(value, RationalFunction)
    sides = [Assumption(side, assumption.strict) for side in ((value, -value) if call else (value,))]
    return any(map(holds_for_all_draws, sides)) or any(each.positive == assumption.positive for each in known)
