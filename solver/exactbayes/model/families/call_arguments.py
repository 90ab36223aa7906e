"""Matching the positional and named arguments of a call, such as `Normal(0, sd=2)`, to parameters."""

from collections.abc import Iterable, Sequence

from exactbayes.errors import listing, suggest
from exactbayes.language.formula.reader import Reader
from exactbayes.language.formula.syntax import Invocation, Syntax
from exactbayes.language.formula.tree import rational
from exactbayes.model.families.family import Family

LIST_PARAMETERS = {
    "Dirichlet": ("alpha",),
    "Multinomial": ("n", "p"),
    "MultivariateNormal": ("mean", "covariance"),
    "InverseWishart": ("df", "scale"),
    "Mixture": ("weights", "laws"),
}


def arguments_of(
    reader: Reader, node: Invocation, parameters: Sequence[str], others: Iterable[str] = ()
) -> list[Syntax]:
    """The arguments in the order of `parameters`. `others` are the spellings of the last, of which one may be given."""
    usage = f"write `{node.name}({', '.join(parameters)})`"
    if len(node.arguments) > len(parameters):
        raise reader.error(node.arguments[len(parameters)], f"`{node.name}` has too many arguments", usage)
    given = dict(zip(parameters, node.arguments, strict=False))
    for keyword in node.keywords:
        if keyword.name in given:
            raise reader.error(keyword, f"`{keyword.name}` is given twice", usage)
        if keyword.name not in parameters:
            cure = suggest(keyword.name, [*parameters, *others], "parameters")
            if keyword.name in others:
                cure = f"give just one of {listing(f'`{other}`' for other in others)}"
            elif reader.knows(keyword.name):
                cure = f"put a comparison in brackets of its own: `({reader.spelling(keyword)})`"
            raise reader.error(keyword, f"`{node.name}` does not take `{keyword.name}` here", cure)
        given[keyword.name] = keyword.value
    if missing := [f"`{name}`" for name in parameters if name not in given]:
        raise reader.error(node, f"`{node.name}` needs {listing(missing)}", usage)
    return [given[name] for name in parameters]


def family_arguments(reader: Reader, node: Invocation, family: Family) -> tuple[Family, list[Syntax]]:
    """The family in the spelling that a call uses, and the arguments in the order of its parameters."""
    spellings = family.variants
    family = next((spellings[each.name] for each in node.keywords if each.name in spellings), family)
    nodes = arguments_of(reader, node, family.parameters, spellings)
    for place in range(len(nodes) if family.named_from is None else family.named_from, len(node.arguments)):
        if rational(reader.expression(nodes[place])) != 1:
            choices = spellings if place == len(nodes) - 1 else [family.parameters[place]]
            cure = "write " + " or ".join(f"`{choice}={reader.spelling(nodes[place])}`" for choice in choices)
            if later := family.parameters[place + 1 : len(node.arguments)]:
                cure += ", and name the rest too: " + ", ".join(f"`{name}=`" for name in later)
            cause = f"books disagree on what this argument of `{family.name}` means, so it must be named"
            raise reader.error(nodes[place], cause, cure)
    return family, nodes
