"""The first steps: what an intervention cuts, what can be left out, and how the joint probability factorises."""

from collections.abc import Sequence

from exactbayes.formula.values import TRUTH
from exactbayes.model.evidence import Draws, Evidence, Intervention, Marginal, Summary, Weighting
from exactbayes.model.laws import Unspecified, Weighted
from exactbayes.model.variable import Variable
from exactbayes.results import notation as n
from exactbayes.results.maths import Math
from exactbayes.results.steps import Equation, Part, Prose, Step
from exactbayes.working.expressions import density, few
from exactbayes.working.pen import elided
from exactbayes.working.scene import DATA, Factor, Scene

MASS_BEATS_DENSITY = Prose(
    "Some branches give what was observed a positive probability, and others only a density. Beside a point mass ",
    "a density counts as 0, so only the branches with a mass are added up.",
)

_FACTORS_SHOWN = 10
_FACTORS_KEPT = 6
_LAWS_SHOWN = 8
_FACTS_SHOWN = 6


def cuts(scene: Scene) -> list[Step]:
    parts = []
    for each in scene.inquiry.interventions[:_FACTS_SHOWN]:
        assert isinstance(each, Intervention)
        variable, name = each.variable, scene.names(each.variable)
        if not isinstance(variable.law, Unspecified):
            parents = variable.named_parents
            arrows = [f", and with it the arrow{'s' * (len(parents) > 1)} from ", *scene.names.sentence(parents)]
            done = n.call("do", scene.names.having(variable, each.value))
            ending = ". So its value says nothing about its causes." if parents else "."
            parts.append(
                Prose(done, " sets ", name, " from outside. Its own law is removed", *arrows * bool(parents), ending)
            )
    if parts and any(isinstance(each, Draws) for each in scene.inquiry.task.evidence):
        parts.append(Prose("The past draws were made before this, so they keep the laws that they had."))
    return [Step("The intervention", parts)] if parts else []


def pruning(scene: Scene) -> list[Step]:
    relevant = set(scene.lowering.relevant)
    relevant.update(e for each in scene.inquiry.task.evidence if isinstance(each, Draws) for e in each.elements)
    barren = [
        each
        for each in scene.inquiry.model.variables.values()
        if each not in relevant and each.name != scene.inquiry.model.observer.always_drawn
    ]
    parts = []
    if barren:
        several = len(barren) > 1
        parts.append(
            Prose(
                "Leave out ",
                *scene.names.sentence(barren),
                f". Neither the question nor the evidence depends on {'them' if several else 'it'}, so summing ",
                f"{'them' if several else 'it'} out would only give a factor of 1.",
            )
        )
    # A list is one variable to the reader, so a constant part of its probability goes unmentioned.
    lists = set(_lists_of(scene, scene.factors))
    apart = [each for each in scene.apart if lists.isdisjoint(_lists_of(scene, [each]))]
    if apart and scene.wanted:
        several = len(apart) > 1
        labels = few([scene.label(each) if each else n.ELLIPSIS for each in elided(apart, 4)])
        parts.append(
            Prose(
                f"The factor{'s' * several} ",
                labels,
                f" {'are' if several else 'is'} not linked to ",
                *scene.names.sentence(scene.wanted),
                f" by any unobserved variable, so {'they cancel' if several else 'it cancels'} when we normalise.",
            )
        )
    return [Step("What can be left out", parts)] if parts else []


def _lists_of(scene: Scene, factors: Sequence[Factor]) -> list[str]:
    """The list-valued variable of each factor that belongs to one."""
    return [name for each in factors if (name := scene.inquiry.model.lists.get(each.source))]


def factorisation(scene: Scene) -> Step:
    summed = scene.others
    subjects = [*([few(list(map(scene.names, scene.wanted)))] if scene.wanted else []), *scene.seen]
    write = density if any(each.is_real for each in scene.wanted) or scene.has_real_data else n.chance
    left = write(*subjects, given=scene.given[len(scene.seen) :])
    is_exact = scene.is_whole or (not scene.apart and all(map(_is_to_scale, scene.factors)))
    parts: list[Part] = [
        *the_data(scene),
        *the_laws(scene, [each for each in scene.factors if not all(node.states for node in each.nodes)]),
        Prose(
            "The joint probability is a product, with one factor for each variable given its parents.",
            *([" What is neither asked about nor observed is summed out."] if summed else []),
        ),
        Equation(left, "=" if is_exact else "∝", summed_over(scene, summed, product(scene, scene.factors))),
    ]
    for factor in scene.factors[:_FACTORS_SHOWN]:
        source = factor.source
        if isinstance(source, Weighting):
            meaning = "is 1 where that holds, and 0 elsewhere" if source.weight.sort == TRUTH else f"is {source.words}"
            parts.append(Prose("The factor ", scene.label(factor), f" {meaning}."))
        elif isinstance(source, Variable) and source.hidden and source not in scene.asked:
            law = scene.names.law(source)
            parts += [Prose(scene.names(source), f" is a part of the formula of {source.name}."), *filter(None, [law])]
    return Step("Factorise the joint probability", parts)


def _is_to_scale(factor: Factor) -> bool:
    """Weights and summaries leave a constant open."""
    source = factor.source
    if isinstance(source, Variable) and isinstance(source.law, Weighted):
        return source.states is not None and factor.is_small
    return not (isinstance(source, Draws) and isinstance(source.seen, Summary))


def the_data(scene: Scene) -> list[Part]:
    """What the word "data" stands for."""
    evidence: list[Evidence] = [each for each in scene.inquiry.task.evidence if type(each) is not Intervention]
    if scene.seen != [DATA]:
        return []
    facts = list(dict.fromkeys(each.words for each in evidence))
    more = f"; and {len(facts) - _FACTS_SHOWN:,} more" * (len(facts) > _FACTS_SHOWN)
    jeffrey = " By Jeffrey's rule, a marginal counts as the likelihood that makes it the posterior."
    return [Prose(f"The data: {'; '.join(facts[:_FACTS_SHOWN])}{more}.", jeffrey * (Marginal in map(type, evidence)))]


def the_laws(scene: Scene, factors: Sequence[Factor]) -> list[Part]:
    """The laws behind some factors. Of an indexed variable only the first two are given."""
    variables: list[Variable] = []
    for source in (each.source for each in factors):
        members = source.elements if isinstance(source, Draws) else source if isinstance(source, tuple) else [source]
        variables += [each for each in members if isinstance(each, Variable) and not each.hidden]
    stems: dict[str, list[Variable]] = {}
    for variable in dict.fromkeys(variables):
        stems.setdefault(variable.name.partition("[")[0], []).append(variable)
    lines: list[Part] = []
    for members in list(stems.values())[:_LAWS_SHOWN]:
        laws = list(dict.fromkeys(filter(None, map(scene.names.law, members if len(members) <= 3 else members[:2]))))
        if len(laws) > 1 and len(members) > 3:
            laws[-1].remark = f"and so on, up to {members[-1].name}"
        lines += laws
    return lines


def why_a_product(scene: Scene, unknowns: Sequence[Variable], data: Sequence[Factor]) -> list[Part]:
    """Why the likelihood of some data is a product, where it is one."""
    sources = {each.source for each in data}
    if any(parent in sources for each in data for parent in each.parents):
        return [Prose("The likelihood is a product, with the chance of each observation given those before it.")]
    first, lists = data[0].source, _lists_of(scene, data)
    if len(set(lists)) < len(lists):
        return []
    if len(data) == 1 and (isinstance(first, Variable) or (isinstance(first, Draws) and len(first.sequence) == 1)):
        return []
    if len(data) == 1 and type(first) is Weighting:
        return []
    return [
        Prose(
            "Given ",
            *scene.names.sentence(unknowns),
            ", the observations are independent, so their probabilities multiply.",
        )
    ]


def product(scene: Scene, factors: Sequence[Factor]) -> Math:
    return n.times(
        *(
            scene.label(each) if each else n.ELLIPSIS
            for each in elided(factors, _FACTORS_SHOWN if len(factors) <= _FACTORS_SHOWN else _FACTORS_KEPT)
        )
    )


def summed_over(scene: Scene, variables: Sequence[Variable], body: Math) -> Math:
    """A sum over the variables that are whole or named, of an integral over those that are real."""
    reals = elided([scene.names(each) for each in variables if each.is_real], 4)
    others = [scene.names(each) for each in variables if not each.is_real]
    if reals:
        body = n.integral(body, [each or n.ELLIPSIS for each in reals])
    return n.big("∑", body, few(others, 4)) if others else body
