"""The short form of a spec, with a prior and a likelihood, rewritten as two variables: the unknown and one draw."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from exactbayes.errors import InputError, Span, placed
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.tokens import tokenise
from exactbayes.language.formula.tree import ZERO, Expr, apply, targets
from exactbayes.language.formula.values import Progression, States
from exactbayes.language.spec.sections import Law, Likelihood, Row, Spec, Terms, texts_in
from exactbayes.language.spec.validation import DEFAULT_UNKNOWN, DRAW
from exactbayes.model.build import weighted_cpds
from exactbayes.model.build.cpd_formulas import has_draw
from exactbayes.model.build.cpd_sections import define, read_cpd, table_cpd
from exactbayes.model.build.declared_values import Ends, declared_values
from exactbayes.model.build.definition_context import Declarations, DefinitionContext, Recipe
from exactbayes.model.build.observations import likelihood_of
from exactbayes.model.build.table_rows import ELSE
from exactbayes.model.cpds import Leaf, Parametric, places_of
from exactbayes.model.evidence import Weighting
from exactbayes.model.variable import Variable


class Data(NamedTuple):
    """How the data enter: as past draws of the variable `drawn`, or as a `likelihood` that is given outright."""

    drawn: str | None
    likelihood: Weighting | None


def declare(spec: Spec, declarations: Declarations, span: Span) -> Data:
    """Declare the unknown and, if the likelihood is a CPD, one draw of the data."""
    place = next((text.span for text in texts_in([spec.prior, spec.hypotheses, spec.unknown])), span)
    name = spec.unknown or Text(DEFAULT_UNKNOWN, place)
    if name == DRAW:
        raise name.error(f"`{DRAW}` is the name of one draw of the data", "give the unknown another name")
    declarations.declare(name, partial(_unknown, spec), place)
    declarations.names.seal()
    if isinstance(spec.likelihood, Text):
        declarations.names.laws[DRAW] = spec.likelihood, {}
    observed = next((key for key in spec.observe or () if key == DRAW), None)
    if spec.likelihood is None:
        if observed and DRAW not in declarations.names:
            raise observed.error("something is observed, but no `likelihood` says how the data arise")
        return Data(None, None)
    place = next((text.span for text in texts_in(spec.likelihood)), span)
    with declarations.mistakes.gather(place):
        [unknown, *_] = targets(declarations.names[name])
        if recipe := _draw_recipe(spec.likelihood, unknown, observed is not None):
            declarations.declare(DRAW, recipe, place)
            return Data(DRAW, None)
        if observed:
            cause = "this `likelihood` has nothing random in it, so it is P(data | hypothesis) and holds the data"
            raise InputError(cause, cure="remove `observe`, or give the law of one draw, such as `Bernoulli(p)`")
        chances: Any = spec.likelihood
        context = declarations.context("likelihood", place)
        return Data(None, likelihood_of(unknown, chances, context, "the data in the likelihood"))
    declarations.names.declare_broken(DRAW)
    return Data(None, None)


def _unknown(spec: Spec, context: DefinitionContext) -> Expr:
    if spec.hypotheses is not None:
        return _among(spec.hypotheses, spec.prior, context)
    if spec.prior is not None:
        return define(spec.prior, context)
    if isinstance(spec.likelihood, dict):
        return _among(list(spec.likelihood), None, context)
    raise InputError(f"nothing says what `{context.name}` can be", cure="give its `hypotheses`, or a `prior`")


def _among(hypotheses: Terms, prior: Row | None, context: DefinitionContext) -> Expr:
    values = declared_values(hypotheses, context)
    is_zero_to_one = isinstance(values, States) and values.values == Progression.between(0, 1)
    if is_zero_to_one and isinstance(hypotheses, Text) and " by " not in hypotheses:
        cure = "write `[0, 1]` for two points, `0..1 by 0.01` for a grid, or `prior: Uniform(0, 1)` for the interval"
        raise hypotheses.error(f"`{hypotheses}` could mean two points, a grid or an interval", cure)
    if prior is None or (isinstance(prior, Text) and prior.lower() == "uniform" and prior not in context.names):
        return context.define(weighted_cpds.equally_likely(values, context))
    if isinstance(prior, Law):
        if prior.values is not None or prior.range is not None:
            raise InputError("the values of the unknown are given twice", cure="leave out `hypotheses`")
        return define(prior.model_copy(update={"values": hypotheses}), context)
    if isinstance(prior, Text) and prior not in context.names.lists:
        return context.define(_weighed_by_family(prior, values, context))
    if not isinstance(values, States):
        raise InputError("the hypotheses are not a fixed list", cure="give the prior as `{weight: formula}`")
    return define(prior, replace(context, declared=values))


def _weighed_by_family(prior: Text, values: States | Ends, context: DefinitionContext) -> Leaf:
    """A family as the prior of listed hypotheses weighs each by its density there."""
    cpd = read_cpd(prior, context) if has_draw(prior) else None
    if not isinstance(cpd, Parametric):
        cure = f"for weights write `{{weight: {prior}}}`"
        raise prior.error("beside `hypotheses`, a formula for the prior must be one family", cure)
    inside, density = cpd.family.bound((cpd.family.support, cpd.family.density), cpd.arguments)
    with placed(prior.span):
        return weighted_cpds.weighted_cpd(apply(op.IF, inside, density, ZERO), values, context)


def _draw_recipe(likelihood: Likelihood, unknown: Variable, observed: bool) -> Recipe | None:
    """What defines one draw, or None when nothing in the likelihood is random."""
    if isinstance(likelihood, list) or (isinstance(likelihood, Text) and not has_draw(likelihood)):
        return None
    if not isinstance(likelihood, dict):
        return partial(define, likelihood)
    formulas = {key: row for key, row in likelihood.items() if isinstance(row, Text) and not has_draw(row)}
    if len(formulas) == len(likelihood):
        return None if _are_hypotheses(formulas, unknown, observed) else partial(define, formulas)
    if unknown.states is None:
        raise InputError(f"`{unknown.name}` is not finite, so the likelihood must be one law")
    return lambda context: context.define(table_cpd([unknown], likelihood, context))


def _are_hypotheses(formulas: dict[Text, Text], unknown: Variable, observed: bool) -> bool:
    """Whether the keys of a mapping of plain formulas are the hypotheses, and not the states of one draw."""
    states = unknown.states
    if states is None:
        return False
    matches = [key == ELSE or place >= 0 for key, place in zip(formulas, places_of(formulas, states), strict=True)]
    if any(token.text == unknown.name for text in formulas.values() for token in tokenise(text)):
        return all(matches) and not observed
    return any(matches) or not observed
