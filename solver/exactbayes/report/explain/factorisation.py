"""The first steps: what an intervention cuts, what can be left out, and how the joint probability factorises."""

from collections.abc import Sequence

from exactbayes.errors import listing
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.derivation.factor_graph import FactorGroup
from exactbayes.inference.lowering.counted import Counted
from exactbayes.language.formula.values import TRUTH
from exactbayes.model.cpds import Unspecified
from exactbayes.model.evidence import Draws, Evidence, Intervention, Weighting
from exactbayes.model.variable import Variable, ancestors
from exactbayes.report.explain.abridging import (
    MOST_CASES,
    MOST_FACTORS,
    MOST_LINES,
    MOST_TERMS,
    ROWS_IN_FULL,
    elided,
    few,
    some_terms,
)
from exactbayes.report.explain.graph_notation import GraphNotation
from exactbayes.report.explain.model_notation import density, plural
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Math
from exactbayes.report.steps import Code, Equation, Part, Prose, Step, Table

MASS_BEATS_DENSITY = Prose(
    "Some branches give what was observed a positive probability, and others only a density. Beside a point mass ",
    "a density counts as 0, so only the branches with a mass are added up.",
)


def cuts(graph: GraphNotation) -> list[Step]:
    parts = []
    for each, done in zip(graph.conditioned.interventions[:MOST_TERMS], graph.cuts, strict=False):
        [variable] = each.variables
        if not isinstance(variable.cpd, Unspecified):
            words = [done, " sets ", graph.names(variable), " from outside. Its own law is removed"]
            if parents := variable.named_parents:
                words += [f", and with it the {plural('arrow', len(parents))} from ", *graph.names.sentence(parents)]
                words.append(". So its value says nothing about its causes")
            parts.append(Prose(*words, "."))
    if parts and any(isinstance(each, Draws) for each in graph.conditioned.evidence):
        parts.append(Prose("The past draws were made before this, so they keep the laws that they had."))
    return [Step("The intervention", [*parts, *cut_graph(graph.conditioned)])] if parts else []


def cut_graph(conditioned: Conditioned) -> list[Part]:
    """The graph after the interventions: all its arrows if they are few, and else those at the variables set."""
    cut = {variable for each in conditioned.interventions for variable in each.variables}
    arrows = [(parent, child) for child in conditioned.model.variables.values() for parent in child.named_parents]
    is_whole = len(arrows) <= ROWS_IN_FULL
    rows = []
    for parent, child in arrows:
        if is_whole or parent in cut or child in cut:
            rows.append([n.related(n.name(parent.name), "→", n.name(child.name)), "cut" if child in cut else "kept"])
    opening = Prose("The cut graph:" if is_whole else "The cut graph, at what is set:")
    return [opening, Table(["arrow", "after do"], elided(rows, ROWS_IN_FULL))] if rows else []


def pruning(graph: GraphNotation) -> list[Step]:
    aside = graph.conditioned.set_aside
    relevant = {*graph.record.lowering.relevant, *ancestors(v for each in aside for v in each.variables)}
    relevant.update(
        e for each in (*graph.conditioned.evidence, *aside) if isinstance(each, Draws) for e in each.elements
    )
    relevant.update(v for each in graph.record.lowering.by_source if isinstance(each, Counted) for v in each.replaced)
    barren = [
        each
        for each in graph.conditioned.model.variables.values()
        if each not in relevant and each.name != graph.conditioned.model.always_drawn
    ]
    parts = []
    if barren:
        them = "them" if len(barren) > 1 else "it"
        why = f"Neither the question nor the evidence depends on {them}, so summing {them} out would only give"
        parts.append(Prose("Leave out ", *graph.names.sentence(barren), f". {why} a factor of 1."))
    if aside:
        facts = listing(dict.fromkeys(each.words for each in aside), MOST_CASES)
        parts.append(Prose(f"No path links the question to {facts}, so that evidence cancels when we normalise."))
    # A list is one variable to the reader, so a constant part of its probability goes unmentioned.
    lists = set(_lists_of(graph, graph.factors))
    apart = [each for each in graph.record.apart if lists.isdisjoint(_lists_of(graph, [each]))]
    if apart and graph.wanted:
        noun, are, cancel = ("factors", "are", "they cancel") if len(apart) > 1 else ("factor", "is", "it cancels")
        labels = n.listed(some_terms(apart, graph.label, MOST_CASES))
        why = f" by any unobserved variable, so {cancel} when we normalise."
        parts.append(Prose(f"The {noun} ", labels, f" {are} not linked to ", *graph.names.sentence(graph.wanted), why))
    return [Step("What can be left out", parts)] if parts else []


def _lists_of(graph: GraphNotation, factors: Sequence[FactorGroup]) -> list[str]:
    """The list-valued variable of each factor that belongs to one."""
    lists = graph.conditioned.model.lists
    return [lists[each.source] for each in factors if isinstance(each.source, Variable) and each.source in lists]


def factorisation(graph: GraphNotation) -> Step:
    summed = graph.others
    subjects = [graph.names.listed(graph.wanted), *graph.seen] if graph.wanted else graph.seen
    write = density if any(each.is_real for each in graph.wanted) and not graph.has_soft_evidence else graph.of_data
    left = write(*subjects, given=graph.cuts)
    is_exact = not graph.record.apart and all(map(graph.record.is_to_scale, graph.factors))
    parts: list[Part] = [
        *the_data(graph),
        *the_cpds(graph, [each for each in graph.factors if not all(node.states for node in each.nodes)]),
        Prose(
            "The joint probability is a product, with one factor for each variable given its parents.",
            *([" What is neither asked about nor observed is summed out."] if summed else []),
        ),
        Equation(left, "=" if is_exact else "∝", sum_product(graph, summed, graph.factors)),
    ]
    for factor in graph.factors[:MOST_FACTORS]:
        source = factor.source
        if isinstance(source, Weighting):
            is_event = source.weight.type == TRUTH
            meaning = "is 1 where that holds, and 0 elsewhere" if is_event else f"comes from {source.words}"
            parts.append(Prose("The factor ", graph.label(factor), f" {meaning}."))
        elif isinstance(source, Variable) and source.hidden and source not in graph.asked:
            parts.append(Prose(graph.names(source), f" is a part of the formula of {source.name}."))
            parts += filter(None, [graph.names.cpd(source)])
        elif isinstance(source, Counted):
            parts += [
                Prose(graph.names(each), " is a part of the formula ", Code(each.name), ".")
                for each in source.results
                if each.hidden and each not in graph.asked and each not in graph.fixed
            ]
    return Step("Factorise the joint probability", parts)


def the_data(graph: GraphNotation) -> list[Part]:
    """What the word "data" stands for."""
    evidence: list[Evidence] = [each for each in graph.conditioned.evidence if type(each) is not Intervention]
    if graph.seen != [graph.data]:
        return []
    facts = list(dict.fromkeys(each.words for each in evidence))
    more = f"; and {len(facts) - MOST_TERMS:,} more" if len(facts) > MOST_TERMS else ""
    soft = [" Their likelihood ", graph.names.unused("L"), " is a weight, and not a probability."]
    listed = f": {'; '.join(facts[:MOST_TERMS])}{more}."
    return [Prose("The ", graph.data, listed, *(soft if graph.has_soft_evidence else []))]


def the_cpds(graph: GraphNotation, factors: Sequence[FactorGroup]) -> list[Part]:
    """The CPDs behind some factors. Of an indexed variable only the first two are given."""
    variables: list[Variable] = []
    for source in (each.source for each in factors):
        drawn = source.elements if isinstance(source, Draws) else source if isinstance(source, tuple) else [source]
        variables += [each for each in drawn if isinstance(each, Variable) and not each.hidden]
    stems: dict[str, list[Variable]] = {}
    for variable in dict.fromkeys(variables):
        stems.setdefault(variable.name.partition("[")[0], []).append(variable)
    lines: list[Part] = []
    for members in list(stems.values())[:MOST_LINES]:
        cpds = list(dict.fromkeys(filter(None, map(graph.names.cpd, members if len(members) <= 3 else members[:2]))))
        if len(cpds) > 1 and len(members) > 3:
            cpds[-1].remark = f"and so on, up to {members[-1].name}"
        lines += cpds
    return lines


def why_a_product(graph: GraphNotation, unknowns: Sequence[Variable], data: Sequence[FactorGroup]) -> list[Part]:
    """Why the likelihood of some data is a product, where it is one."""
    sources = {each.source for each in data}
    if any(parent in sources for each in data for parent in each.parents):
        return [Prose("The likelihood is a product, with the chance of each observation given those before it.")]
    first, lists = data[0].source, _lists_of(graph, data)
    if len(set(lists)) < len(lists) or graph.has_soft_evidence:
        return []
    is_single = type(first) in (Variable, Weighting, Counted) or (isinstance(first, Draws) and len(first.sequence) == 1)
    if len(data) == 1 and is_single:
        return []
    names = graph.names.sentence(unknowns)
    return [Prose("Given ", *names, ", the observations are independent, so their probabilities multiply.")]


def product(graph: GraphNotation, factors: Sequence[FactorGroup]) -> Math:
    return n.times(*some_terms(factors, graph.label, MOST_FACTORS if len(factors) <= MOST_FACTORS else MOST_TERMS))


def sum_product(graph: GraphNotation, variables: Sequence[Variable], factors: Sequence[FactorGroup]) -> Math:
    return summed_over(graph, variables, product(graph, factors))


def summed_over(graph: GraphNotation, variables: Sequence[Variable], body: Math) -> Math:
    """A sum over the variables that are whole or named, of an integral over those that are real."""
    reals = some_terms([each for each in variables if each.is_real], graph.names, MOST_CASES)
    others = [graph.names(each) for each in variables if not each.is_real]
    if reals:
        body = n.integral(body, reals)
    return n.big("∑", body, few(others, MOST_CASES)) if others else body
