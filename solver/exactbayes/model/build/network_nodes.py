"""The nodes of a discrete Bayesian network, each with its states, parents and table, as variables."""

from collections.abc import Container, Mapping
from functools import partial

import numpy as np
from numpy.typing import NDArray

from exactbayes.errors import InputError, listing
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import TRUE, Const, Expr, Ref, holds, ref, targets
from exactbayes.language.formula.values import NUMBER, States
from exactbayes.language.networks.network import Choice, Cpt, Network, NetworkNode, Utilities
from exactbayes.language.networks.network_builder import table_size
from exactbayes.model.build.definition_context import Declarations, DefinitionContext
from exactbayes.model.cpds import Gate, Tabular, Unspecified, cause, places_of
from exactbayes.model.namespace import Namespace
from exactbayes.model.variable import Variable

Nodes = Mapping[str, NetworkNode]


def declare_nodes(network: Network, declarations: Declarations, replaced: Container[str] = ()) -> None:
    """Declare the nodes of a network, but for those that a spec has `replaced`."""
    nodes = {node.name: node for node in network.nodes}
    for name, node in nodes.items():
        if name not in replaced:
            declarations.declare(name, partial(_define_node, node, nodes), node.span)


def _define_node(node: NetworkNode, nodes: Nodes, context: DefinitionContext) -> Expr:
    """The variable for a node. A parent that a spec has replaced must have states that the table knows."""
    found = [_parent(node, name, States.spelt(nodes[name].states), context.names) for name in node.parents]
    parents = [parent for parent, _ in found]
    cpd = _cpd(node, parents, [order for _, order in found])
    assert cpd.states
    return ref(Variable(node.name, cpd, dict.fromkeys([*targets(cpd), *parents]), cpd.states, node.span))


def _parent(node: NetworkNode, name: str, filed: States, names: Namespace) -> tuple[Variable, list[int] | None]:
    """A parent, and where each of its states stands in the file if that is in another order."""
    found = names[name]
    if type(found) is Ref and found.target.states is filed:
        return found.target, None
    if type(found) is Ref and found.target.states:
        order = places_of(found.target.states.labels, filed)
        if -1 not in order:
            return found.target, order
    raise InputError(
        f"the network's table of `{node.name}` needs `{name}` to have the states {listing(filed.labels)}",
        found.target.span if type(found) is Ref else None,
    )


def _certain_values(node: NetworkNode, utilities: Utilities) -> tuple[States, NDArray[np.int64]]:
    """The values of a utility node, and the table that makes one of them certain in each row."""
    states = States(sorted(set(utilities.values.flat)), NUMBER)
    table_size(node.name, (*utilities.values.shape, states.size), 0, node.span)
    places = np.reshape(states.positions(utilities.values.flat), (*utilities.values.shape, 1))
    return states, (places == np.arange(states.size)).astype(np.int64)


def _cpd(node: NetworkNode, parents: list[Variable], orders: list[list[int] | None]) -> Tabular | Gate | Unspecified:
    states = States.spelt(node.states)
    if isinstance(node.cpd, Choice):
        return Unspecified(states, is_decision=True, given=tuple(map(ref, parents)))
    if isinstance(node.cpd, Cpt | Utilities):
        if isinstance(node.cpd, Utilities):
            states, weights = _certain_values(node, node.cpd)
        else:
            weights = node.cpd.weights
        for axis, order in enumerate(orders):
            weights = weights if order is None else np.take(weights, order, axis)
        return Tabular(states, tuple(map(ref, parents)), weights)
    events = [
        (holds(op.EQUAL, ref(parent), Const(value, parent.type)), effects[order[place] if order else place])
        for parent, order, effects in zip(parents, orders, node.cpd.effects, strict=True)
        for place, value in enumerate(parent.finite.values)
    ]
    causes = [
        cause(event, [Const(chance) for chance in chances])
        for event, chances in [*events, (TRUE, node.cpd.leak)]
        if chances[0] != 1
    ]
    return Gate(states, tuple(states.values[place] for place in node.cpd.levels), tuple(causes))
