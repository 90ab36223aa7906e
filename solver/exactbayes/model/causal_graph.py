"""Causal diagrams with latent variables, and the sets that may be adjusted for."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter

from exactbayes.algebra.graphs import connected_components, reached_from
from exactbayes.model.dag import DAG, Node


@dataclass(frozen=True)
class CausalGraph:
    """An acyclic directed mixed graph over the names of the measured variables.

    `parents` is in topological order. Each of `confounded` is a group of variables that share a latent cause.
    """

    parents: Mapping[str, Sequence[str]]
    confounded: Sequence[frozenset[str]]

    @staticmethod
    def projected(dag: DAG[Node], measured: Mapping[Node, str]) -> "CausalGraph":
        """The latent projection of a DAG onto some of its nodes (Verma and Pearl, 1990)."""
        parents: dict[str, list[str]] = {}
        effects: dict[Node, set[str]] = {}
        for node, name in measured.items():
            reached = reached_from(dag.parents[node], lambda each: () if each in measured else dag.parents[each])
            for each in reached:
                if each not in measured:
                    effects.setdefault(each, set()).add(name)
            parents[name] = [measured[each] for each in reached if each in measured]
        groups = dict.fromkeys(frozenset(group) for group in effects.values() if len(group) > 1)
        return CausalGraph({name: parents[name] for name in TopologicalSorter(parents).static_order()}, list(groups))

    def ordered(self, names: Collection[str]) -> tuple[str, ...]:
        """Some of the variables, with causes before effects."""
        return tuple(name for name in self.parents if name in names)

    def over(self, names: Collection[str]) -> "CausalGraph":
        """The induced subgraph."""
        parents = {name: [each for each in self.parents[name] if each in names] for name in self.ordered(names)}
        return CausalGraph(parents, [kept for group in self.confounded if len(kept := group.intersection(names)) > 1])

    def ancestors(self, names: Iterable[str]) -> set[str]:
        """The variables themselves, and all from which arrows lead to them."""
        return set(reached_from(names, self.parents.__getitem__))

    def districts(self) -> list[list[str]]:
        """The confounded components: the groups of variables that latent causes link."""
        return connected_components(list(self.parents), self._confounders)

    def district_of(self, name: str) -> list[str]:
        return next(district for district in self.districts() if name in district)

    def dag(self, no_arrows_into: Collection[str] = (), no_arrows_from: Collection[str] = ()) -> DAG[Hashable]:
        """The DAG with a node for each latent cause, and without the arrows into some variables and out of others."""
        parents: dict[Hashable, Sequence[Hashable]] = dict.fromkeys(self.confounded, ())
        for name, above in self.parents.items():
            kept = [each for each in above if each not in no_arrows_from]
            parents[name] = () if name in no_arrows_into else [*kept, *self._confounders(name)]
        return DAG(parents)

    def adjustment_sets(
        self, causes: Collection[str], effects: Collection[str], given: Collection[str] = ()
    ) -> Iterator[tuple[str, ...]]:
        """Each minimal set that, together with `given`, meets the adjustment criterion.

        Such a set holds nothing that descends from a causal path, and blocks every other path (Shpitser, VanderWeele
        and Robins, 2010). So it is a separator in the graph without the first arrow of each causal path.
        """
        cut = self.dag(no_arrows_into=causes)
        below = cut.descendants(causes)
        on_paths = below.intersection(cut.ancestors(effects)).difference(causes)
        forbidden = cut.descendants(on_paths)
        if not forbidden.isdisjoint(given):
            return
        back_door = DAG(
            {
                node: [each for each in above if not (each in causes and node in on_paths)]
                for node, above in self.dag().parents.items()
            }
        )
        for separator in back_door.separators(causes, effects, given, self.parents.keys() - forbidden):
            yield self.ordered({str(node) for node in separator})

    def _confounders(self, name: str) -> list[frozenset[str]]:
        return [group for group in self.confounded if name in group]
