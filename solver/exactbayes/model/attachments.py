"""The files that a spec names. They are read once, however many models a sweep makes."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from exactbayes.errors import ExactBayesError
from exactbayes.files import read_source
from exactbayes.formats import read_network
from exactbayes.formats.datafile import read_data
from exactbayes.formats.network import Network
from exactbayes.formula.text import Text
from exactbayes.model.constants import data_columns
from exactbayes.spec.models import Nested, Spec


class Attachments:
    """Paths are relative to `folder`. `paths` lists the files that have been opened."""

    def __init__(self, spec: Spec, folder: Path, network: Network | None = None) -> None:
        self._spec, self._folder, self._network = spec, folder, network
        self.paths: list[Path] = []

    def path(self, text: Text) -> Path:
        self.paths.append(self._folder / Path(text.replace("\\", "/")).expanduser())
        return self.paths[-1]

    @cached_property
    def network(self) -> Network | None:
        if self._spec.network is None:
            return self._network
        try:
            return read_network(read_source(self.path(self._spec.network)))
        except ExactBayesError as error:
            raise error.at(self._spec.network.span) from None

    @cached_property
    def columns(self) -> dict[str, Callable[[], list[Nested]]]:
        if self._spec.data is None:
            return {}
        try:
            return data_columns(read_data(self.path(self._spec.data)))
        except ExactBayesError as error:
            raise error.at(self._spec.data.span) from None
