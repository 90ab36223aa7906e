"""The nodes of a network file as variables."""

import numpy as np

from exactbayes.errors import InputError, listing
from exactbayes.formats.network import Cpt, Node
from exactbayes.formula import operations as op
from exactbayes.formula.tree import TRUE, Const, Expr, Ref, holds, ref
from exactbayes.formula.values import States
from exactbayes.model.gates import cause
from exactbayes.model.laws import Gate, Law, Tabulated
from exactbayes.model.owner import Owner
from exactbayes.model.variable import Variable


def define_node(node: Node, states_of: dict[str, tuple[str, ...]], owner: Owner) -> Expr:
    """The variable for a node. A parent that the spec has replaced must have states that the table knows."""
    parents, orders = [], []
    for name in node.parents:
        found = owner.names[name]
        filed = States.spelt(states_of[name])
        parent = found.target if type(found) is Ref else None
        labels = parent.states.labels if parent and parent.states else [""]
        order = None if parent and parent.states is filed else [filed.position(filed.find(label)) for label in labels]
        if order and None in order:
            cause_ = f"the table of `{node.name}` in the network needs `{name}` to have the states {listing(states_of[name])}"
            raise InputError(cause_, parent and parent.span)
        parents.append(parent)
        orders.append(order)
    law = _law(node, parents, orders)
    return ref(owner.definer.define(node.name, law, node.span, also_parents=parents))


def _law(node: Node, parents: list[Variable], orders: list[list[int] | None]) -> Law:
    states = States.spelt(node.states)
    if isinstance(node.law, Cpt):
        weights = node.law.weights
        for axis, order in enumerate(orders):
            weights = weights if order is None else np.take(weights, order, axis)
        return Tabulated(states, tuple(map(ref, parents)), weights)
    events = [
        (holds(op.EQUAL, ref(parent), Const(value, parent.sort)), effects[order[place] if order else place])
        for parent, order, effects in zip(parents, orders, node.law.effects, strict=True)
        for place, value in enumerate(parent.finite.values)
    ]
    causes = [
        cause(event, [Const(chance) for chance in chances])
        for event, chances in [*events, (TRUE, node.law.leak)]
        if chances[0] != 1
    ]
    return Gate(states, tuple(states.values[place] for place in node.law.levels), tuple(causes))
