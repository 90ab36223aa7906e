"""The network and data files that a spec names. They are read once, however many models a sweep makes."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from exactbayes.errors import placed
from exactbayes.files import Embedded, Folder, encoding_notes, opened, read_source, require_encoding
from exactbayes.language.data.frames import FrameText
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.values import States
from exactbayes.language.networks import read_network
from exactbayes.language.spec.sections import Law, Spec
from exactbayes.model.build.indexed_keys import base_name
from exactbayes.model.learning.workers import ALONE, Workers

if TYPE_CHECKING:
    from exactbayes.language.data.datafile import DataFile
    from exactbayes.language.networks.network import Network
    from exactbayes.model.build.data_columns import DataColumn
    from exactbayes.model.learning.counts import Counts


def only_declares_values(section: object) -> bool:
    """Whether a CPD is just `values`, which leaves the numbers to `learn` or `graph` where they have a say."""
    return isinstance(section, Law) and section.model_fields_set == {"values"}


class Attachments:
    """The files of one spec, with paths relative to `folder`. `paths` lists those that have been opened.

    `copies` of data files, by their paths in the spec, are read in place of the files. `workers` do long fits.
    """

    def __init__(
        self,
        spec: Spec,
        folder: Folder,
        network: "Network | None" = None,
        copies: Mapping[str, Embedded] | None = None,
        workers: Workers = ALONE,
    ) -> None:
        self.workers = workers
        self._structures: dict[object, tuple[dict[str, list[str]], list[str]]] = {}
        self._copies = copies or {}
        self._spec = spec
        self.folder = folder
        self._network = network
        self.encoding = folder.encoding or spec.encoding
        if self.encoding:
            with placed(None if folder.encoding or not spec.encoding else spec.encoding.span):
                require_encoding(self.encoding)
        self.paths: list[Path] = []

    def path(self, text: Text) -> Path | Embedded:
        if isinstance(text, FrameText):
            return text.file
        if text in self._copies:
            return self._copies[text]
        self.paths.append(self.folder.file(text))
        return self.paths[-1]

    def copies(self) -> dict[str, Embedded]:
        """The data files, for a process that may not see them."""
        copies = {}
        for text in filter(None, [self._spec.data, self._spec.learn.source if self._spec.learn else None]):
            with opened(path := self.path(text)) as stream:
                copies[str(text)] = Embedded(str(path), stream.read())
        return copies

    @cached_property
    def notes(self) -> list[str]:
        """What an answer should say of how the files were read."""
        spans = [node.span for node in self.network.nodes[:1]] if self.network else []
        notes = [note for span in spans if span for note in encoding_notes(span.source)]
        for data in (self._data, self.counts and self.counts.data):
            notes += data.notes if data else []
        if self.network and (rescaled := self.network.rescaled_rows):
            rows = "1 row of the network was" if rescaled == 1 else f"{rescaled:,} rows of the network were"
            notes.append(f"{rows} rounded or given as weights, and rescaled to sum to 1.")
        return notes

    @cached_property
    def network(self) -> "Network | None":
        if self._spec.network is None or self._network:
            return self._network
        with placed(self._spec.network.span):
            return read_network(read_source(self.path(self._spec.network), self.encoding))

    @cached_property
    def counts(self) -> "Counts | None":
        """The counts of the file under `learn`."""
        learn = self._spec.learn
        sections = self._spec.variables or {}
        if learn is None:
            return None
        from exactbayes.model.build.arrows import latent_nodes, read_graph
        from exactbayes.model.learning.counts import Counts
        from exactbayes.model.learning.learning_plan import read_plan

        valued = {base_name(key) for key, section in sections.items() if only_declares_values(section)}
        defined = {base_name(key) for key in sections} - valued
        with placed(learn.source.span):
            data = self._data_file(learn.source, learn.columns)
            graph, forbidden = read_graph(self._spec.graph or []), read_graph(learn.forbid or [])
            latent = latent_nodes(self._spec, graph)
            return Counts(data, read_plan(learn, data, graph, forbidden, sorted(valued), defined, latent))

    def structure(self, states: Mapping[str, States]) -> tuple[dict[str, list[str]], list[str]]:
        """The parents that `learn` finds for the columns with these states, and notes on them."""
        from exactbayes.model.learning.structure_search import find_structure

        assert self.counts is not None
        key = tuple(tuple(each.labels) for each in states.values())
        if key not in self._structures:
            self._structures[key] = find_structure(self.counts, states, self.workers)
        return self._structures[key]

    def learning_from(self, data: "DataFile") -> "Attachments":
        """The same files, with other rows of the same columns under `learn`."""
        from exactbayes.model.learning.counts import Counts

        assert self.counts is not None
        other = copy(self)
        other.counts = Counts(data, self.counts.plan)
        other._structures = {}
        other.workers = ALONE
        return other

    @cached_property
    def columns(self) -> dict[str, "DataColumn"]:
        if self._data is None:
            return {}
        from exactbayes.model.build.data_columns import data_columns

        return data_columns(self._data)

    @cached_property
    def _data(self) -> "DataFile | None":
        return None if self._spec.data is None else self._data_file(self._spec.data)

    def _data_file(self, path: Text, columns: Sequence[str] | None = None) -> "DataFile":
        from exactbayes.language.data.datafile import DataFile

        with placed(path.span):
            return DataFile(self.path(path), columns, self.encoding)
