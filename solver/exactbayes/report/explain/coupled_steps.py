"""The steps for a cycle, and for an endless chain."""

from collections.abc import Mapping

from exactbayes.algebra.scalars import Scalar
from exactbayes.errors import listing
from exactbayes.inference.lowering.chain_factors import ChainSolved
from exactbayes.inference.lowering.cycle_factors import FixedPointFound
from exactbayes.language.formula.values import value_text
from exactbayes.model.endless_chain import CappedSum, EndlessChain, Ever, Memory, SumPower
from exactbayes.report.explain.abridging import MOST_CASES, MOST_ROWS, some_rows
from exactbayes.report.explain.number_format import NumberFormat
from exactbayes.report.notation import builders as n
from exactbayes.report.steps import Equation, Part, Prose, Step, Table
from exactbayes.runtime import Settings


def fixed_point_steps(record: FixedPointFound) -> list[Step]:
    meaning = Prose(
        f"{listing(record.cycle.names)} depend on one another. Nothing among them is true without a cause outside ",
        "the cycle: start with all false, and apply their laws until nothing changes. That is the least fixed point.",
    )
    method = Prose(
        f"The {record.causes:,} outside causes are taken one at a time. The frontier holds the variables with links ",
        f"both taken and still to come, here at most {record.width}. Of the causes taken so far, it matters only ",
        "which of these variables they make follow from which. Cases that agree on that are merged, which leaves at ",
        f"most {max(record.sizes, default=1):,} at once. ",
        "The probabilities of the causes are then summed along these cases.",
    )
    return [Step("The least fixed point", [meaning]), Step("Sum over the causes, by the frontier method", [method])]


def chain_steps(record: ChainSolved) -> list[Step]:
    chain, steps = record.chain, [_transition_step(record.chain)]
    if long := [power for power in record.powers if power > 1]:
        powers = n.listed(n.power(n.name("T"), power) for power in list(dict.fromkeys(long))[:MOST_CASES])
        how = Prose("The steps between those that are named are crossed by powers of the matrix: ", powers, ".")
        steps.append(Step("Many steps at once", [how]))
    if any(isinstance(role, SumPower) for role in record.roles):
        is_mean = all(role.power == 1 for role in record.roles if isinstance(role, SumPower))
        how = Prose(
            "From each state, the mean of the sum is that of the next term plus that of the rest from the next state. "
            if is_mean
            else "The mean square of the sum from each state follows in the same way, by squaring the two parts. ",
            "These linear equations are solved exactly.",
        )
        table = _by_state(chain, "mean of the later terms" if is_mean else "their mean square", record.by_state)
        steps.append(Step("First-step analysis of the sum", [how, *table]))
    elif any(isinstance(role, Ever) for role in record.roles):
        how = Prose(
            "From each state, the chance that the event is still to come is the average of that chance over the next ",
            "state. It is 1 once the event happens, and 0 where it no longer can. These equations are solved exactly.",
        )
        steps.append(Step("First-step analysis", [how, *_by_state(chain, "chance", record.by_state)]))
    if any(isinstance(role, CappedSum) for role in record.roles):
        how = Prose(
            "The total so far becomes part of the state, until it is too large to change the comparison. The chance ",
            "of ending with each total is the average of that chance over the next state, which is solved exactly.",
        )
        steps.append(Step("Carry the total along", [how]))
    if record.stationary:
        steps.append(_stationary_step(record))
    return steps


def _transition_step(chain: EndlessChain) -> Step:
    matrix = chain.matrix
    states = sorted(matrix)
    if not chain.remembered:
        return Step("The Markov chain", [Prose("The steps are independent, and each has the same law.")])
    parts: list[Part] = [
        Prose(
            f"Each step depends on the past only through {_state_name(chain)}, ",
            f"which can reach {len(states):,} states. The transition matrix ",
            n.name("T"),
            " gives the chance of going from each to each.",
        )
    ]
    if len(states) <= MOST_ROWS:
        formatter = NumberFormat.suiting((cell for row in matrix.values() for cell in row.values()), Settings.digits)
        rows = [[_label(state), *(formatter(matrix[state].get(to, 0)) for to in states)] for state in states]
        parts += [Table(["from", *(f"to {_label(state)}" for state in states)], rows, keys=1), *formatter.remark()]
    return Step("The Markov chain", parts)


def _stationary_step(record: ChainSolved) -> Step:
    shares = n.name("pi")
    parts: list[Part] = [
        Prose("The chain ends in a class of states that it never leaves. Its stationary distribution there solves"),
        Equation(shares, n.times(shares, n.name("T"))),
    ]
    classes = list({tuple(sorted(each)): each for each in record.stationary}.values())
    for each in classes[:MOST_CASES]:
        parts += _by_state(record.chain, "share of the time", each)
    if len(classes) > 1:
        parts.append(Prose(f"There are {len(classes):,} such classes, each weighted by the chance of ending in it."))
    if (period := record.chain.period) > 1:
        parts.append(Prose(f"The chain has period {period}, but every phase of it gives the same answer."))
    return Step("The long run", parts)


def _by_state(chain: EndlessChain, heading: str, values: Mapping[Memory, Scalar]) -> list[Part]:
    if not values or not chain.remembered:
        return []
    formatter = NumberFormat(Settings.digits)
    rows = some_rows(sorted(values), lambda state: [_label(state), formatter(values[state])])
    return [Table([_state_name(chain), heading], rows), *formatter.remark()]


def _state_name(chain: EndlessChain) -> str:
    names = [name if steps == 1 else f"{name} {steps - 1} before" for name, steps in chain.lags.values()]
    return ", ".join([*names, *(each.name for each in chain.remembered[len(names) :])])


def _label(state: Memory) -> str:
    return ", ".join(map(value_text, state))
