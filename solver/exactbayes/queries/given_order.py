"""Reading the `order` of an item of `ask`: the variables that its steps sum out, in turn."""

from collections.abc import Sequence

from exactbayes.errors import listing, suggest
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.tree import Expr, targets
from exactbayes.model.evidence import Observation
from exactbayes.model.model import Model
from exactbayes.model.variable import Variable
from exactbayes.queries.query import Query, queries_in

_BY_SUMMING_OUT = (
    "P", "posterior", "odds", "evidence", "mean", "E", "variance", "sd", "covariance",
    "median", "quantile", "interval", "hdi", "entropy",
)  # fmt: skip


def read_order(names: Sequence[Text], question: Expr, model: Model) -> list[Variable]:
    """The variables that are named. It need not be all of them, but each must be one that can be summed out."""
    queries = queries_in(question)
    if model.is_coupled:
        cause = "a model with a cycle, an endless chain or a joint density is not summed out one variable at a time"
        raise names[0].error(cause, "remove `order`")
    if not any(each.kind.name in _BY_SUMMING_OUT for each in queries):
        cure = f"remove `order`, or ask for one of {listing(_BY_SUMMING_OUT[:5])}"
        raise names[0].error("the steps of this query have no order of summing out to follow", cure)
    order: list[Variable] = []
    for name in names:
        if (variable := model.variables.get(name)) is None:
            if elements := [each for each in model.variables if each.startswith(f"{name}[")]:
                cure = f'name each in its turn, as in `"{elements[0]}"`'
                raise name.error(f"`{name}` is a list of variables", cure)
            raise name.error(f"there is no variable `{name}`", suggest(name, model.variables, "variables"))
        if variable in order:
            raise name.error(f"`{name}` stands twice in `order`", "once it is summed out it is gone, so name it once")
        if all(variable in _fixed(each, model) for each in queries):
            cause = f"the value of `{name}` is known, so it is put into the factors and not summed out"
            raise name.error(cause, "take it out of `order`")
        if all(variable in _asked(each) for each in queries):
            cause = f"`{name}` is what the query asks about, so it is kept and not summed out"
            raise name.error(cause, "take it out of `order`")
        order.append(variable)
    return order


def _fixed(query: Query, model: Model) -> list[Variable]:
    evidence = [*query.given, *(each for found in model.evidence.values() for each in found)]
    return [each.variable for each in evidence if isinstance(each, Observation)]


def _asked(query: Query) -> list[Variable]:
    return targets(tuple(each.expr for each in query.subjects))
