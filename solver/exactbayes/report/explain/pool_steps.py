"""The step that counts a pool of exchangeable draws."""

from exactbayes.inference.derivation.factor_graph import FactorGroup, cell_count
from exactbayes.inference.lowering.counted import Counted
from exactbayes.report.explain.graph_notation import GraphNotation
from exactbayes.report.notation import builders as n
from exactbayes.report.steps import Equation, Part, Prose, Step

_LARGEST_WRITTEN_COUNT = 1e15


def pool_step(graph: GraphNotation, factor: FactorGroup, counted: Counted) -> Step:
    draws, names = counted.draws, graph.names
    if counted.method == "order":
        how = (
            " are independent, with one law. An order statistic is at a point if one draw is there, and the others "
            "fall below and above it in the numbers that its rank demands. Those numbers are Multinomial, which gives "
        )
        return Step("The density of order statistics", [Prose(*names.sentence(draws), how, graph.label(factor), ".")])
    if counted.method == "Pólya":
        how = (
            "Nothing else depends on the Dirichlet, so integrate it out. The counts are then those of Pólya's urn: "
            "each is BetaBinomial, with the earlier counts added to the Dirichlet's numbers. This gives "
        )
        return Step("Draw from Pólya's urn", [Prose(how, graph.label(factor), ".")])
    given = [" given ", *names.sentence(counted.parents)] if counted.parents else []
    how = "drawn without replacement" if draws[0].urn else "independent"
    shares = [each for each in draws[0].parents if each in counted.replaced and not draws[0].urn]
    given += [" given ", *names.sentence(shares)] if shares else []
    parts: list[Part] = [
        Prose(
            *names.sentence(draws),
            f" are {how}",
            *given,
            ", and those with the same law are exchangeable. Among draws that the formulas treat alike, ",
            "all that matters is how many have each value. So go through the values, and not through ",
            f"{_sequences(counted)}. Values that no formula tells apart are taken together, ",
            f"which leaves {counted.kinds:,} to go through.",
        )
    ]
    k, m = n.name("k"), n.name("m")
    if draws[0].urn:
        r, s = n.name("r"), n.name("s")
        words = [s, " of the ", r, " items still in the urn have it, the count is Hypergeometric:"]
        law = n.call("Hypergeometric", r, s, m)
    elif shares:
        a, b = n.name("a"), n.name("b")
        words = ["its number in the Dirichlet is ", a, ", and the later ones add up to ", b, ", Pólya's urn gives:"]
        law = n.call("BetaBinomial", m, a, b)
    else:
        words = [
            "each has it with chance ",
            n.name("q"),
            ", the earlier values being ruled out, the count is Binomial:",
        ]
        law = n.call("Binomial", m, n.name("q"))
    parts += [
        Prose("At each value, ask how many of the ", m, " draws that are left have it. If ", *words),
        Equation(k, "∼", law),
        Prose(
            "Carry along only what the formulas need, such as a total so far, and add the chances of the ways that ",
            "agree in it. After the last value, this gives ",
            graph.label(factor),
            ".",
        ),
    ]
    return Step("Count the values of exchangeable draws", parts)


def _sequences(counted: Counted) -> str:
    draws = counted.draws
    if any(each.urn or not each.states for each in draws):
        return "the draws"
    count = cell_count(draws)
    return f"the {count:,} sequences of draws" if count < _LARGEST_WRITTEN_COUNT else "the sequences of draws"
