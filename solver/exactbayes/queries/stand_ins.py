"""A posterior that is known already, as a variable with no parents that stands in for the real one in a query."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.elementary import sqrt
from exactbayes.algebra.scalars import Scalar
from exactbayes.errors import Mistakes
from exactbayes.inference.conditioned import Conditioned, means_from
from exactbayes.inference.variable_elimination import sums_over_states
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import ZERO, Apply, Const, Expr, evaluate, ref, targets, with_parts
from exactbayes.language.formula.values import STATE
from exactbayes.model.cpds import CPD, Categorical, Deterministic, Parametric
from exactbayes.model.families import FAMILIES
from exactbayes.model.model import Model
from exactbayes.model.namespace import Namespace
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable
from exactbayes.queries.number import reported_number
from exactbayes.queries.query import Query, Takes, Trait
from exactbayes.queries.results import FamilyResult
from exactbayes.queries.subjects import Subject

_OF_TWO_MOMENTS: dict[str, Callable[[Scalar, Scalar], Scalar]] = {
    "mean": lambda mean, _: mean,
    "E": lambda mean, _: mean,
    "variance": lambda _, variance: variance,
    "sd": lambda _, variance: sqrt(variance),
}


class StandIn(NamedTuple):
    """The posterior of a variable: the parameters of a `family` or, with none, the weight of each state.

    The last share of a Dirichlet is no variable of the model, and queries hold its `formula`.
    """

    variable: Variable
    parameters: Sequence[Scalar]
    family: str | None = None
    formula: Expr | None = None

    @property
    def is_approximate(self) -> bool:
        return Approximate in map(type, self.parameters)

    def answer(self, conditioned: Conditioned, query: Query) -> Any:
        """The value of a query that is about this variable alone."""
        [subject, *others] = query.subjects
        is_itself = subject.expr == (self.formula or ref(self.variable)) and not others
        if is_itself and query.kind.name in _OF_TWO_MOMENTS and (moments := self._mean_and_variance()):
            return _OF_TWO_MOMENTS[query.kind.name](*moments)
        if is_itself and self.family == "Normal":
            if query.kind.name == "median":
                return self.parameters[0]
            if query.kind.name == "posterior" and self.is_approximate and self.parameters[1] != 0:
                mean, variance = (reported_number(conditioned, each) for each in self.parameters)
                return FamilyResult(subject.name, "Normal", {"mean": mean, "variance": variance})
        real = self.variable
        if is_itself and real.states and query.kind.name in ("mean", "E") and real.type != STATE:
            return means_from(sums_over_states([subject.expr], StateGrid([real]), list(self.parameters)))[0]
        alone = Variable(real.name, self._cpd, (), real.symbol or real.finite, real.span)
        model = Model(Namespace(Mistakes()), {alone.name: alone})
        marginals = {} if self.family else {alone: list(self.parameters)}
        apart = Conditioned(model, (), conditioned.settings, recorder=conditioned.recorder, marginals=marginals)

        def moved(argument: Subject | list[Subject]) -> Any:
            if isinstance(argument, list):
                return list(map(moved, argument))
            return argument._replace(expr=with_parts(argument.expr, [(self.formula or ref(real), ref(alone))]))

        return query.kind.run(apart.unrecorded(), *map(moved, query.arguments))

    def _mean_and_variance(self) -> Sequence[Scalar]:
        """Empty unless the family has formulas for them."""
        if self.family in (None, "Normal"):
            return self.parameters if self.family else ()
        moments = FAMILIES[self.family].mean_and_variance(list(map(Const, self.parameters)))
        return [evaluate(each, {}) for each in moments or ()]

    @property
    def _cpd(self) -> CPD:
        constants = tuple(map(Const, self.parameters))
        if self.family is None:
            return Categorical(self.variable.finite, constants)
        if self.family == "Normal" and self.parameters[1] == 0:
            return Deterministic(constants[0])
        return Parametric(FAMILIES[self.family], constants)


def sole_element(model: Model, query: Query) -> Expr | None:
    """The element of a series or list, if a query needs nothing but the posterior of one."""
    kind = query.kind
    if kind.takes[:1] != (Takes.NUMBERS,) and not kind.traits & (Trait.READS_MARGINAL | Trait.READS_DISTRIBUTION):
        return None
    formulas = tuple(subject.expr for subject in query.subjects)
    mentioned = targets(formulas)
    if len(mentioned) == 1:
        return ref(mentioned[0]) if isinstance(mentioned[0], Variable) and mentioned[0].name.endswith("]") else None
    last = last_share(model, mentioned[0]) if mentioned else None
    return last if last and not any(targets(with_parts(each, [(last, ZERO)])) for each in formulas) else None


def last_share(model: Model, share: Variable) -> Expr | None:
    """One minus the other shares, if this is a share of a Dirichlet."""
    whole = model.names.built(model.lists[share]) if share in model.lists else None
    return whole.operands[-1] if type(whole) is Apply and whole.operation is op.SIMPLEX else None
