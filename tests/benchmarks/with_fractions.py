"""The loops over `Fraction`s that a careful programmer would write."""

from fractions import Fraction
from functools import partial
from math import prod


def hypotheses(count, seen):
    def mean(draws):
        weights = {n: Fraction(1, n ** (1 + len(draws))) for n in range(max(draws), count + 1)}
        return sum(n * weight for n, weight in weights.items()) / sum(weights.values())

    return (partial(mean, draws) for draws in seen)


def diagnosis(problems):
    return (partial(_quickscore, *problem) for problem in problems)


def _quickscore(priors, findings, asked):
    """A signed sum over the subsets of the positive findings, with the negative ones folded into the priors."""
    positive = [finding for finding in findings if finding[2]]
    present = {cause: priors[cause] for _, failures, _ in positive for cause in failures}
    for _, failures, seen in findings:
        present |= {cause: present[cause] * each for cause, each in failures.items() if not seen and cause in present}
    absent = {cause: 1 - priors[cause] for cause in present}

    def signed_sums(remaining, present):
        if not remaining:
            others = prod(absent[cause] + weight for cause, weight in present.items() if cause != asked)
            return others * present[asked], others * absent[asked]
        (leak, failures, _), *rest = remaining
        failed = present | {cause: present[cause] * each for cause, each in failures.items()}
        return [a - (1 - leak) * b for a, b in zip(signed_sums(rest, present), signed_sums(rest, failed), strict=True)]

    with_cause, without = signed_sums(positive, present)
    return with_cause / (with_cause + without)
