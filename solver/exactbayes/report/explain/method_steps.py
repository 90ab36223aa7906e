"""The steps of methods that have no table to show, and are told in words: nodes, many hypotheses, and EM."""

from math import prod

from exactbayes.errors import listing
from exactbayes.inference.many_hypotheses import WeighedHypotheses
from exactbayes.inference.multilevel.node_record import SummedOverNodes
from exactbayes.queries.results import Result
from exactbayes.report.explain.abridging import (
    MOST_CASES,
)
from exactbayes.report.steps import Code, Part, Prose, Step

_REASONS = {
    "concave": "Its logarithm is concave, so it has one peak, and nothing lies far from that.",
    "scanned": "For each value of the spread it has one peak, and a scan of the spread bounds what lies between.",
    "bounded": "Given the two spreads it has one peak, and bounds over boxes of spreads show where its mass lies.",
    "covered": "Bounds over boxes that cover all their values show where its mass lies.",
}


def summed_over_nodes(record: SummedOverNodes) -> list[Step]:
    names = listing(record.shared) if len(record.shared) <= MOST_CASES else f"the {len(record.shared)} coefficients"
    steps = []
    if record.groups:
        how = (
            f"Given {names}, the {record.groups:,} groups are independent. So the likelihood is a product with one "
            "factor for each group: the integral of its prior times the likelihood of its own data."
        )
        steps.append(Step("Integrate out each group", [Prose(how)]))
    posterior = f"The posterior of {names} is the prior times the likelihood. {_REASONS[record.reason]}"
    nodes = (
        "It is taken at the nodes of ever finer lattices, and only the digits on which they agree are kept."
        if record.is_lattice
        else "It is taken at several sets of quasi-random nodes, and only the digits on which they agree are kept."
    )
    summing = "The answer is a sum over the nodes, each weighted by the posterior there."
    return [*steps, Step("Weigh the nodes", [Prose(posterior), Prose(nodes, " ", summing)])]


def weighed_hypotheses(record: WeighedHypotheses) -> list[Step]:
    names = Code(", ".join(each.name for each in record.variables))
    count = prod(each.finite.size for each in record.variables)
    each: list[Part] = [Prose(f"There are {count:,} values of ", names, ". One formula gives the answer under each.")]
    if record.is_switch:
        each.append(
            Prose(
                "The data on each side of the switch matter only through running sums, from which the unknowns of "
                "that side are integrated out."
            )
        )
    average = Prose("By the law of total probability, each hypothesis counts in proportion to its posterior.")
    return [Step("Take each hypothesis in turn", each), Step("Average over the hypotheses", [average])]


def em_steps(query: str, result: Result) -> list[Step]:
    """The long fractions of tables that EM fitted would only mislead."""
    fitting = [
        Prose(
            "Some cells are missing, so the tables cannot simply be counted. EM guesses them, and repeats two steps."
        ),
        Prose("Expectation: share each row among the ways to fill its gaps, by their probabilities under the tables."),
        Prose("Maximisation: count those shares, add the smoothing, and divide each row of a table by its total."),
    ]
    comparing = Prose(
        "EM is run from several starts. ",
        Code(query),
        " is worked out under the runs that fit the data best, and the digits that they share are kept."
        " The error is estimated, not proved.",
    )
    return [Step("Fit the tables by EM", fitting), Step("The answer", [comparing], result)]
