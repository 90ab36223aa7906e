"""The networks of pgmpy, pyAgrum and networkx. Each library is imported only to make an object of its own."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactbayes.errors import InputError, Source, Span
from exactbayes.language.networks.export import gate_table
from exactbayes.language.networks.network import Cpt, Network, NetworkNode, NoisyMaxGate
from exactbayes.language.networks.network_builder import Cells, NetworkBuilder, table_size
from exactbayes.model.model import Model
from exactbayes.runtime import optional_library
from exactbayes.workflows.conversion import network_of

_Table = tuple[str, Sequence[str], Sequence[str], NDArray[np.float64]]
"""A node's name, states and parents, and its probabilities with an axis for each parent and then its own."""


def read_object(network: Any) -> Network:
    """A pgmpy or pyAgrum network. Its numbers are read as the decimals that Python prints, as if from a file."""
    libraries = {kind.__module__.partition(".")[0].lower(): kind for kind in type(network).__mro__}
    name = type(network).__name__
    if "pgmpy" in libraries and hasattr(network, "get_cpds"):
        tables = list(_pgmpy_tables(network))
    elif "pyagrum" in libraries and hasattr(network, "cpt") and not hasattr(network, "utility"):
        tables = list(_pyagrum_tables(network))
    else:
        cure = "give a path, a mapping, or a discrete Bayesian network of pgmpy or pyAgrum"
        raise InputError(f"an object of type `{name}` is not a problem", cure=cure)
    span = Span(Source(name))
    builder = NetworkBuilder(span.source)
    for node, states, _, _ in tables:
        builder.declare(node, states, span)
    for node, _, parents, cells in tables:
        words = list(map(repr, cells.ravel().tolist()))
        builder.flat_table(builder.heading(node, parents, span), Cells(words, lambda _: span))
    return builder.finish("")


def _pgmpy_tables(network: Any) -> Iterator[_Table]:
    cpds = {getattr(cpd, "variable", None): cpd for cpd in network.get_cpds()}
    for node in network.nodes():
        if not hasattr(cpds.get(node), "state_names"):
            raise InputError(f"`{node}` has no table of probabilities", cure="give it a `TabularCPD`, or fit the model")
    for node in network.nodes():
        cpd = cpds[node]
        cells = np.moveaxis(np.asarray(cpd.values, dtype=float), 0, -1)
        parents = cpd.variables[1:]
        for axis, parent in enumerate(parents):
            # Each table has its own order for the states of a parent.
            theirs, own = cpd.state_names[parent], cpds[parent].state_names[parent] if parent in cpds else []
            if set(theirs) != set(own):
                raise InputError(f"the table of `{node}` has other states for `{parent}` than its own table has")
            cells = cells.take([theirs.index(state) for state in own], axis=axis)
        yield str(node), list(map(str, cpd.state_names[node])), list(map(str, parents)), cells


def _pyagrum_tables(network: Any) -> Iterator[_Table]:
    for node in sorted(network.nodes()):
        variable = network.variable(node)
        table = network.cpt(node)
        # The array has its axes in the reverse of the order of the names.
        yield variable.name(), variable.labels(), table.names[:0:-1], table.toarray()


def to_pgmpy(model: Model) -> Any:
    """A `DiscreteBayesianNetwork`, with the nearest float to each probability."""
    tables = list(_tables(model))
    network = optional_library("pgmpy.models").DiscreteBayesianNetwork()
    tabular = optional_library("pgmpy.factors.discrete").TabularCPD
    states = {name: list(labels) for name, labels, _, _ in tables}
    network.add_nodes_from(states)
    for name, labels, parents, cells in tables:
        network.add_edges_from((parent, name) for parent in parents)
        values = cells.reshape(-1, len(labels)).T
        names = {each: states[each] for each in (name, *parents)}
        network.add_cpds(tabular(name, len(labels), values, list(parents), list(cells.shape[:-1]), names))
    return network


def to_pyagrum(model: Model) -> Any:
    """A `BayesNet`, with the nearest float to each probability."""
    tables = list(_tables(model))
    library = optional_library("pyagrum")
    network = library.BayesNet()
    for name, labels, _, _ in tables:
        network.add(library.LabelizedVariable(name, name, list(labels)))
    for name, _, parents, cells in tables:
        for parent in reversed(parents):
            network.addArc(parent, name)
        network.cpt(name).fillWith(cells.ravel().tolist())
    return network


def to_networkx(model: Model) -> Any:
    """The `DiGraph` of the arrows. Each node has its `states`, which are None unless it is finite."""
    if model.is_coupled:
        raise InputError("arrows cannot show a cycle, an endless chain or a joint density")
    graph = optional_library("networkx").DiGraph()
    for name, variable in model.variables.items():
        graph.add_node(name, states=list(variable.states.labels) if variable.states else None)
    for name, variable in model.variables.items():
        graph.add_edges_from((parent.name, name) for parent in variable.named_parents)
    return graph


def _tables(model: Model) -> Iterator[_Table]:
    network, _ = network_of(model, "")
    nodes = {node.name: node for node in network.nodes}
    for node in nodes.values():
        table_size(node.name, [len(nodes[name].states) for name in (*node.parents, node.name)], 0, node.span)
        weights = _weights(node).astype(object)
        yield node.name, node.states, node.parents, (weights / weights.sum(axis=-1, keepdims=True)).astype(float)


def _weights(node: NetworkNode) -> NDArray[Any]:
    if isinstance(node.cpd, Cpt):
        return node.cpd.weights
    if isinstance(node.cpd, NoisyMaxGate):
        return gate_table(node.cpd)
    cure = "`exactbayes convert` writes an influence diagram as a file"
    raise InputError(f"`{node.name}` is a decision or a utility, which a Bayesian network cannot hold", cure=cure)
