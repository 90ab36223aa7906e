"""The model: a Bayesian network, with the evidence that was stated for it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from exactbayes.algebra.atoms import Assumption
from exactbayes.errors import InputError, LimitError, Mistakes
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.tree import Target, ref
from exactbayes.language.formula.values import Value
from exactbayes.model.evidence import Draws, Evidence, TextReader
from exactbayes.model.namespace import Namespace
from exactbayes.model.variable import Variable

if TYPE_CHECKING:
    from exactbayes.language.networks.network import NetworkNode
    from exactbayes.model.learning.estimation import Estimation, Provisional
    from exactbayes.model.learning.joint_frequencies import JointFrequencies


@dataclass(frozen=True)
class Model:
    """Variables, each with its CPD. A model never changes, so models can share variables."""

    names: Namespace
    """What each name means in a formula: a variable, a list of them, a constant or a symbol."""
    variables: Mapping[str, Variable]
    """In the order written, with each element of an indexed or list-valued one."""
    lists: Mapping[Variable, str] = field(default_factory=dict)
    """The name of the list-valued variable that each element belongs to."""
    texts: Mapping[str, TextReader] = field(default_factory=dict)
    always_drawn: str | None = None
    """The short form's `x`, whose observed values are always past draws."""
    evidence: Mapping[str, list[Evidence]] = field(default_factory=dict)
    """By the key that states it, so that a later observation can replace the spec's."""
    faulty: tuple[Variable, ...] = ()
    """The variables whose CPD is invalid on some branch, which matters only if that branch can happen."""
    notes: tuple[str, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    """What the symbols must satisfy for the CPDs to be valid."""
    has_symbols: bool = False
    utilities: tuple[str, ...] = ()
    """The names of the utility nodes of an influence diagram."""
    latent: frozenset[Variable] = frozenset()
    """The nodes that are never measured and have no CPD. The manual calls them hidden."""
    frequencies: "JointFrequencies | None" = None
    """The data of a learned model with latent nodes, which stand in for its CPDs."""
    provisional: "Provisional | None" = None
    """Set while the learned tables may still have to be fitted by EM."""
    estimation: "Estimation | None" = None
    """The tables that EM fitted. Numbers that rest on them are only estimated."""
    twins: Mapping[Variable, Variable] = field(default_factory=dict)
    """After `intervene`, the copy of each variable that is not shared with the original model."""

    @property
    def is_coupled(self) -> bool:
        """Whether it has a cycle, an endless chain or a joint density, whose members depend on one another."""
        return bool(self.names.placeholders or self.names.endless or self.names.has_joint_density)

    @cached_property
    def is_solved_by_parts(self) -> bool:
        """Whether its independent parts are taken one at a time.

        Their arrows must show all that links them. A finite model gains nothing, and symbols need conditions on all.
        """
        is_plain = not (self.has_symbols or self.is_coupled or self.latent)
        return is_plain and any(each.symbol for each in self.variables.values())

    @property
    def measured(self) -> list[Variable]:
        return [variable for variable in self.variables.values() if variable not in self.latent]

    def require_measured(self, variables: Iterable[Target]) -> None:
        for variable in variables:
            if variable in self.latent:
                cure = "ask about measured variables, or take it out of `hidden`"
                raise InputError(f"`{variable.name}` is hidden, so no data can bear on it", cure=cure)

    @staticmethod
    def from_cpds(nodes: Sequence["NetworkNode"]) -> "Model":
        """A discrete network from the states, parents and table of each variable. They may come in any order."""
        from exactbayes.language.networks.network_builder import checked_network
        from exactbayes.model.build.definition_context import Declarations
        from exactbayes.model.build.network_nodes import declare_nodes

        network = checked_network(nodes)
        declarations = Declarations(Mistakes())
        declare_nodes(network, declarations)
        declarations.define(declarations.declared)
        declarations.mistakes.raise_any()
        declarations.names.finish()
        return Model(declarations.names, *declarations.variables(), utilities=tuple(network.utilities))

    def intervene(self, values: Mapping[Variable, Value | None]) -> "Model":
        """The model after `do`: each of these variables is cut from its parents and set to its value.

        They and their descendants are copies and all else is shared, so the two models together are a twin network
        (Balke and Pearl, 1994). None is the idle intervention, whose copy keeps its CPD. The stated evidence moves
        to the copies, except that past draws stay in the world in which they were made.
        """
        from exactbayes.model.twin_network import twins_of

        if self.names.endless:
            raise LimitError("an endless chain cannot be followed in two worlds at once", cure="give its index an end")
        seen = [variable for found in self.evidence.values() for each in found for variable in each.variables]
        twins = twins_of([*self.variables.values(), *self.names.targets(), *self.faulty, *seen, *values], values)

        def moved(evidence: list[Evidence]) -> list[Evidence]:
            return [each if isinstance(each, Draws) else each.moved(twins) for each in evidence]

        def read_text(name: str, text: Text) -> list[Evidence]:
            return moved(self.texts[name](text))

        return replace(
            self,
            names=self.names.replacing({old: ref(new) for old, new in twins.items()}),
            variables={name: twins.get(each, each) for name, each in self.variables.items()},
            lists={twins.get(each, each): name for each, name in self.lists.items()},
            texts={name: partial(read_text, name) for name in self.texts},
            evidence={key: moved(found) for key, found in self.evidence.items()},
            faulty=tuple(twins.get(each, each) for each in self.faulty),
            twins=twins,
        )


def with_the_past_uncut(evidence: Sequence[Evidence], cut: Collection[Variable]) -> Sequence[Evidence]:
    """The evidence with its past draws in a twin world, since `do` changes the next draw and never the past."""
    draws = [each for each in evidence if isinstance(each, Draws)] if cut else []
    if not draws:
        return evidence
    drawn = {f"{each.name}[{place}]": element for each in draws for place, element in enumerate(each.elements)}
    twins = Model(Namespace(Mistakes()), drawn).intervene(dict.fromkeys(cut)).twins
    return [each.moved(twins) if isinstance(each, Draws) else each for each in evidence]
