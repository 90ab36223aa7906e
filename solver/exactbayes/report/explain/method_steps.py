"""The steps of methods that have no table to show: nodes, many hypotheses, EM and generating functions."""

from exactbayes.errors import listing
from exactbayes.inference.derivation.factor_graph import cell_count
from exactbayes.inference.generating.count_record import CountsSummedOut
from exactbayes.inference.many_hypotheses import WeighedHypotheses
from exactbayes.inference.multilevel.node_record import SummedOverNodes
from exactbayes.queries.results import Result
from exactbayes.report.explain.abridging import MOST_CASES
from exactbayes.report.notation import builders as n
from exactbayes.report.steps import Code, Equation, Part, Prose, Step

_REASONS = {
    "concave": "Its logarithm is concave, so it has one peak, and nothing lies far from that.",
    "scanned": "For each value of the spread it has one peak, and a scan of the spread bounds what lies between.",
    "bounded": "Given the two spreads it has one peak, and bounds over boxes of spreads show where its mass lies.",
    "covered": "Bounds over boxes that cover all their values show where its mass lies.",
    "filtered": "A forward pass along the chain gives the likelihood, and bounds over boxes show where the mass lies.",
}
_S, _N, _P, _K, _R = map(n.name, "snpkr")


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
    count = cell_count(record.variables)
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


def counts_summed_out(record: CountsSummedOut) -> list[Step]:
    names = record.counts
    counts = listing(names) if len(names) <= MOST_CASES else f"the {len(names):,} counts {names[0]} to {names[-1]}"
    return _labels(record, counts) if record.method == "labels" else _chain(record, counts)


def _chain(record: CountsSummedOut, counts: str) -> list[Step]:
    definition = Equation(n.call("G", _S), n.big("∑", n.times(n.chance(_N), n.power(_S, _N)), _N))
    thinned = n.call("G", n.plus(n.minus(1, _P), n.times(_P, _S)))
    arrivals = n.call("exp", n.times(_R, n.bracketed(n.minus(_S, 1))))
    idea: list[Part] = [
        Prose(f"The values of {counts} cannot be listed. A generating function holds all those of a count at once:"),
        definition,
        Prose(
            *("Keeping each individual with chance ", _P, " turns it into ", thinned, ". Poisson arrivals at rate "),
            *(_R, " multiply it by ", arrivals, ". Offspring put their own generating function in place of ", _S, "."),
        ),
    ]
    if record.switches:
        idea.append(Prose("A finite switch gives a weighted sum, with one such function for each of its states."))
    work = [
        Prose(
            "Probabilities are Taylor coefficients of the generating function at 0, and moments come from those at 1. ",
            "Working back from the last count to the first, each step needs only finitely many from the step before.",
        )
    ]
    if record.observations:
        data = (
            "the observed count" if record.observations == 1 else f"each of the {record.observations:,} observed counts"
        )
        work.append(Prose(f"For {data}, a value of ", _K, " takes ", _K, " more derivatives."))
    if record.method == "truncated chain":
        cut = "The switches would double the terms at each step, so very large counts are left out."
        work.append(Prose(cut, " Markov's inequality bounds their weight, and the digits given allow for it."))
    return [Step("Use generating functions", idea), Step("Read off the coefficients", work)]


def _labels(record: CountsSummedOut, counts: str) -> list[Step]:
    weight = n.times(n.power(_R, _K), n.call("exp", n.negated(n.times(n.name("a"), _R))))
    labels = Prose(
        *("The Poisson data that are assigned to a rate ", _R, " weigh it by ", weight, ", where ", _K),
        *(" is their total and ", n.name("a"), " their exposure. Only these sufficient statistics matter, so the "),
        f"{record.switches:,} labels are summed out one by one, and assignments with the same statistics are merged.",
    )
    rates = Prose(
        f"That leaves a polynomial in {counts} and their exponentials. The prior mean of each term is a derivative of ",
        "a moment generating function, so no infinite sum is needed.",
    )
    return [Step("Sum out the labels", [labels]), Step("Average over the rates", [rates])]
