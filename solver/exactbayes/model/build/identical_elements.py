"""Elements of an indexed variable that have the same law, or the same table of other parents. It is read only once."""

import re
from collections.abc import Hashable, Iterable, Sequence

from exactbayes.errors import InputError
from exactbayes.language.formula.tree import Expr, Ref, ref, replace, targets
from exactbayes.language.spec.sections import Law, texts_in
from exactbayes.model.build.definition_context import DefinitionContext, Recipe
from exactbayes.model.build.table_rows import given_parents
from exactbayes.model.cpds import CPD, Categorical, Parametric, Switch, Tabular, Weighted
from exactbayes.model.variable import Variable


def shared_if_identical(recipe: Recipe, section: object, own_names: Iterable[str]) -> Recipe:
    """The recipe for many elements. If their law holds `own_names` only under `given`, it is copied from the first."""
    given = section.given if isinstance(section, Law) and (section.table or section.chance) else None
    law = section.model_copy(update={"given": None}) if isinstance(section, Law) and given else section
    # This may see a name where there is none, which only costs time.
    mention = re.compile(rf"(?<![A-Za-z])(?:{'|'.join(map(re.escape, own_names))})(?![A-Za-z])")
    if any(not text.isascii() or mention.search(text) for text in texts_in(law)):
        return recipe
    earlier: dict[Hashable, tuple[Variable, list[Variable], list[Variable]]] = {}

    def define(context: DefinitionContext) -> Expr:
        try:
            parents = given_parents(given, context) if given else []
        except InputError:
            return recipe(context)  # It finds the other mistakes too.
        if context.also_parents or any(each.hidden for each in parents):
            return recipe(context)
        key = tuple(each.states for each in parents)
        if key in earlier:
            first, theirs, others = earlier[key]
            if set(others).isdisjoint(parents):
                return ref(_copy(first, dict(zip(theirs, parents, strict=True)), context))
        found = recipe(context)
        if type(found) is Ref and found.target.name == context.name and _can_be_copied(found.target, parents):
            others = targets(cpd.branches) if type(cpd := found.target.cpd) is Switch else []
            if set(others).isdisjoint(parents):
                earlier[key] = found.target, parents, others
        return found

    return define


def _can_be_copied(variable: Variable, given: Sequence[Variable]) -> bool:
    """Whether a variable is a finite root, or a table that picks its row by the `given` parents."""
    if variable.faults or any(each.hidden for each in variable.parents):
        return False
    if given:
        return type(variable.cpd) in (Switch, Tabular)
    return type(variable.cpd) in (Categorical, Parametric, Weighted) and bool(variable.states) and not variable.parents


def _copy(first: Variable, given: dict[Variable, Variable], context: DefinitionContext) -> Variable:
    refs = {old: ref(new) for old, new in given.items()}
    cpd: CPD = first.cpd
    if type(cpd) is Switch:
        cpd = Switch(replace(cpd.selector, refs), cpd.branches)
    elif type(cpd) is Tabular:
        cpd = cpd._replace(parents=replace(cpd.parents, refs))
    parents = [given.get(each, each) for each in first.parents]
    template = (first.template or first) if all(each.states for each in parents) else None
    return Variable(context.name, cpd, parents, first.domain_for(context.name), context.span, template=template)
