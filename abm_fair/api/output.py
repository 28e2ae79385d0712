"""What every kind of result can do: be saved, opened again and shown."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

from abm_fair.reporting.page import Page, remove_report


class Output(ABC):
    @classmethod
    @abstractmethod
    def _open(cls, folder: Path, manifest: Mapping[str, Any]) -> Self:
        """Read back what `save` wrote. `abm_fair.load` picks the class."""

    @abstractmethod
    def page(self) -> Page:
        """Return the findings, figures and tables of the report."""

    @abstractmethod
    def _write(self, folder: Path) -> None:
        """Claim the folder, then write the manifest and the tables."""

    def save(self, folder: str | PathLike[str], *, report: bool = True) -> None:
        """Write an output folder. One that holds anything else is refused, never overwritten."""
        self._write(Path(folder))
        remove_report(Path(folder))
        if report:
            self._shown.write(Path(folder))

    def _repr_html_(self) -> str:
        return self._shown.for_notebook()

    @cached_property
    def _shown(self) -> Page:
        """The page, made once for the folder, the terminal and a notebook."""
        return self.page()
