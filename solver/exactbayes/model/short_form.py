"""The short form: one unknown and its data, rewritten as two variables."""

from collections.abc import Callable
from dataclasses import replace

from exactbayes.errors import InputError, Span, placed
from exactbayes.formula import operations as op
from exactbayes.formula.text import Text
from exactbayes.formula.tokens import tokenise
from exactbayes.formula.tree import ZERO, Expr, Ref, apply
from exactbayes.formula.values import Progression, States
from exactbayes.model import weights
from exactbayes.model.declared import Ends, declared_values
from exactbayes.model.law_formulas import has_draw
from exactbayes.model.law_sections import define, read_law, table_law
from exactbayes.model.laws import Chance, Listed, Weighted
from exactbayes.model.owner import Owner
from exactbayes.model.rows import ELSE
from exactbayes.model.variable import Variable
from exactbayes.spec.models import Law, Likelihood, Spec

DEFAULT_UNKNOWN = "H"


def unknown_name(spec: Spec, span: Span) -> Text:
    return spec.unknown or Text(DEFAULT_UNKNOWN, span)


def define_unknown(spec: Spec, owner: Owner) -> Expr:
    """The unknown, from `hypotheses` and `prior`."""
    prior, hypotheses = spec.prior, spec.hypotheses
    if hypotheses is None and prior is None:
        if not isinstance(spec.likelihood, dict):
            raise InputError(f"nothing says what `{owner.name}` can be", cure="give its `hypotheses`, or a `prior`")
        hypotheses = list(spec.likelihood)
    if hypotheses is None:
        assert prior is not None
        return define(prior, owner)
    values = declared_values(hypotheses, owner)
    if (
        isinstance(hypotheses, Text)
        and " by " not in hypotheses
        and getattr(values, "values", None) == Progression(0, 1, 2)
    ):
        cure = "write `[0, 1]` for two points, `0..1 by 0.01` for a grid, or `prior: Uniform(0, 1)` for the interval"
        raise hypotheses.error(f"`{hypotheses}` could mean two points, a grid or an interval", cure)
    if prior is None or (isinstance(prior, Text) and prior.lower() == "uniform" and prior not in owner.names):
        return owner.define(weights.equally_likely(values, owner))
    if isinstance(prior, Law):
        if prior.values is not None or prior.range is not None:
            raise InputError("the values of the unknown are given twice", cure="leave out `hypotheses`")
        return define(prior.model_copy(update={"values": hypotheses}), owner)
    if isinstance(prior, Text):
        return owner.define(_on_hypotheses(prior, values, owner))
    if not isinstance(values, States):
        raise InputError("the hypotheses are not a fixed list", cure="give the prior as `{weight: formula}`")
    return define(prior, replace(owner, declared=values))


def _on_hypotheses(prior: Text, values: States | Ends, owner: Owner) -> Weighted | Listed:
    """A family as the prior of listed hypotheses weighs each by its density there."""
    law = read_law(prior, owner) if has_draw(prior) else None
    if not isinstance(law, Chance):
        raise prior.error(
            "beside `hypotheses`, a formula for the prior must be one family",
            f"for weights write `{{weight: {prior}}}`",
        )
    inside, density = law.family.bound((law.family.support, law.family.density), law.arguments)
    with placed(prior.span):
        return weights.weighted_law(apply(op.IF, inside, density, ZERO), values, owner)


def _by_hypothesis(likelihood: dict[Text, object], unknown: Variable, observed: bool) -> bool:
    """Whether the keys of a mapping of plain formulas are the hypotheses, and not the states of one draw."""
    if unknown.states is None:
        return False
    places = [key == ELSE or unknown.states.position(unknown.states.find(key)) is not None for key in likelihood]
    mentions_unknown = any(token.text == unknown.name for text in likelihood.values() for token in tokenise(str(text)))
    return all(places) and not observed if mentions_unknown else any(places) or not observed


def draw_recipe(likelihood: Likelihood, unknown: Expr, observed: bool) -> Callable[[Owner], Expr] | None:
    """What defines one draw, or None when nothing in the likelihood is random."""
    if isinstance(likelihood, list) or (isinstance(likelihood, Text) and not has_draw(likelihood)):
        return None
    if isinstance(likelihood, dict) and type(unknown) is Ref:
        if any(not isinstance(row, Text) or has_draw(row) for row in likelihood.values()):
            if unknown.target.states is None:
                raise InputError(f"`{unknown.target.name}` is not finite, so the likelihood must be one law")
            return lambda owner: owner.define(table_law([unknown.target], likelihood, owner))
        if _by_hypothesis(dict(likelihood), unknown.target, observed):
            return None
    return lambda owner: define(likelihood, owner)  # type: ignore[arg-type]
