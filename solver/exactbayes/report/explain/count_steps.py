"""The steps of an answer that was found through generating functions."""

from exactbayes.errors import listing
from exactbayes.inference.generating.count_record import CountsSummedOut
from exactbayes.report.explain.abridging import (
    MOST_CASES,
)
from exactbayes.report.notation import builders as n
from exactbayes.report.steps import Equation, Part, Prose, Step

_S, _N, _P, _K, _R = map(n.name, "snpkr")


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
