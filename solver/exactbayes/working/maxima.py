"""The values at which a posterior or a likelihood is highest."""

from collections.abc import Sequence
from typing import Any

from exactbayes.algebra.approximate import is_exact
from exactbayes.algebra.functions import E
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.scalars import Scalar, derivative, divide, substitute, total
from exactbayes.formula.tree import ref, targets
from exactbayes.model.variable import Variable
from exactbayes.queries.modes import unobserved
from exactbayes.queries.query import Subject, flattened
from exactbayes.results import notation as n
from exactbayes.results.kinds import Family, States
from exactbayes.results.maths import Math
from exactbayes.results.number import Number
from exactbayes.results.steps import Equation, Part, Prose, Step, forms_of
from exactbayes.working import kernels, setting_out
from exactbayes.working.case import Case, how_found
from exactbayes.working.conjugate import likelihood_step
from exactbayes.working.expressions import few
from exactbayes.working.integrals import family_fact
from exactbayes.working.pen import formula
from exactbayes.working.scene import Scene, cell_count
from exactbayes.working.shares import Column, Shares

_JOINT_STATES = 400
_MOST_SLOPES = 4
_TIES_SHOWN = 4


def mode(case: Case, subjects: Sequence[Subject]) -> list[Step]:
    parts = flattened(subjects) or [Subject(each.name, ref(each)) for each in unobserved(case.inquiry)]
    variables = list(dict.fromkeys(map(case.inquiry.variable, parts)))
    if len(variables) > 1 and (cell_count(variables) > _JOINT_STATES or len(variables) > _MOST_SLOPES * 2):
        scene = Scene(case.inquiry, variables)
        how = Prose(
            "The joint table is too large to write out. What is not asked about is summed out first. Each other ",
            "variable is then removed by taking the largest product in place of the sum, with a note of the value ",
            "that gave it. Reading those notes backward gives the most probable values.",
        )
        opening = [*setting_out.cuts(scene), *setting_out.pruning(scene), setting_out.factorisation(scene)]
        return [*opening, Step("Maximise", [how, *_conclusion(case, "The probability is highest at ")])]
    derivation = case.derive(variables)
    scene, outcome, belief = derivation.scene, derivation.outcome, derivation.belief
    found: list[Part] = []
    peak = _peak(case)
    if len(variables) == 1 and peak and isinstance(outcome.law, Family) and _is_inside(variables, peak):
        found = family_fact(outcome.law, "mode", "mode", peak[0])
    elif belief and not derivation.rest and set(belief.variables) == set(variables):
        found = _slopes(scene, variables, belief.kernel, peak, scene.chance(variables, scene.given))
    ending = (
        []
        if found and len(variables) == 1 and isinstance(outcome.law, Family)
        else _conclusion(case, "The posterior is highest at ")
    )
    return [*outcome.steps, Step("The mode", [*found, *ending])]


def mle(case: Case, subjects: Sequence[Subject]) -> list[Step]:
    parts = flattened(subjects)
    variables = targets(tuple(part.expr for part in parts))
    scene = Scene(case.inquiry, variables, flat=variables)
    label = scene.likelihood([few(list(map(scene.names, variables)))], [each for each in scene.factors if each.is_data])
    how = Prose("Maximum likelihood ignores the prior, and asks which value makes the data most probable.")
    ending = _conclusion(case, "The likelihood is highest at ")
    is_direct = bool(scene.wanted) and all(each.is_data for each in scene.factors) and bool(scene.factors)
    if (
        is_direct
        and all(each.states for each in scene.wanted)
        and (len(variables) == 1 or cell_count(variables) <= _JOINT_STATES)
    ):
        cells = scene.weighed(scene.factors, scene.wanted).cells
        shares = Shares(scene, scene.wanted, cells, scene.pen(cells), [Column(label, cells)])
        table = shares.grid(shares.shown, [(label, shares.pen.column([cells[row] for row in shares.shown]))])
        return [Step("Maximum likelihood", [how, *setting_out.the_data(scene), table, *shares.pen.remark(), *ending])]
    kernel = kernels.multiplied([table for each in scene.factors for table in each.folded]) if is_direct else None
    if kernel is None:
        return [
            *([setting_out.factorisation(scene)] if scene.factors else []),
            Step("Maximum likelihood", [how, *ending]),
        ]
    return [
        likelihood_step(scene, scene.wanted, scene.factors, kernel),
        Step("Maximum likelihood", [how, *_slopes(scene, variables, kernel, _peak(case), label), *ending]),
    ]


def _peak(case: Case) -> list[Number]:
    """The one place of the maximum, if there is just one and it is made of real numbers."""
    assert isinstance(case.result, States)
    values = list(case.result.ties[0].values()) if len(case.result.ties) == 1 else []
    numbers = [each for each in values if isinstance(each, Number)]
    return numbers if len(numbers) == len(values) else []


def _is_inside(variables: Sequence[Variable], peak: Sequence[Number]) -> bool:
    return all(
        each.unknown and at.scalar not in each.unknown.range[:2] for each, at in zip(variables, peak, strict=True)
    )


def _slopes(
    scene: Scene, variables: Sequence[Variable], kernel: Kernel, peak: Sequence[Number], label: Math
) -> list[Part]:
    """The equations that say that the logarithm is level, if the maximum is at such a place."""
    if (
        len(kernel.terms) != 1
        or len(peak) != len(variables)
        or len(peak) > _MOST_SLOPES
        or not _is_inside(variables, peak)
    ):
        return []
    [term] = kernel.terms
    place = {each.unknown: at.scalar for each, at in zip(variables, peak, strict=True)}
    lines: list[Part] = []
    for variable in variables:
        x = variable.unknown
        assert x
        if any(x in form.unknowns for form, _ in term.bounds) or any(
            base != E and derivative(power, x) != 0 for base, power in term.powers
        ):
            return []
        terms: list[Scalar] = [
            derivative(power, x) if base == E else power * divide(derivative(base, x), base)
            for base, power in term.powers
        ]
        terms = [each for each in terms if each != 0]
        if all(is_exact(each.scalar) for each in peak) and len(terms) <= 8 and not _is_level(total(terms), place):
            return []
        written = [formula(each, 60) for each in terms] if len(terms) <= _MOST_SLOPES else [None]
        slope = n.derivative(n.worded("ln ", label), scene.names(variable))
        lines.append(Equation(slope, *([n.plus(*written)] if all(written) else []), 0))
    return [Prose("At the top, the slope of the logarithm is 0:"), *lines]


def _is_level(slope: Scalar, place: dict[Any, Scalar]) -> bool:
    try:
        return bool(substitute(slope, place) == 0)
    except ArithmeticError:
        return False


def _conclusion(case: Case, opening: str) -> list[Part]:
    assert isinstance(case.result, States)
    ties = case.result.ties

    def assigned(name: str, state: str | Number) -> Math:
        forms = [("=", state)] if isinstance(state, str) else forms_of(state)
        return n.related(n.name(name), *(part for form in forms for part in form))

    places = [few([assigned(*pair) for pair in tie.items()], 8) for tie in ties[:_TIES_SHOWN]]
    words = [part for place in places for part in (", and equally at ", place)][1:]
    more = f", and at {len(ties) - _TIES_SHOWN:,} more places" * (len(ties) > _TIES_SHOWN)
    numbers = [each for each in ties[0].values() if isinstance(each, Number)]
    return [Prose(opening, *words, f"{more}."), *how_found(numbers, "the maximum was found numerically")]
