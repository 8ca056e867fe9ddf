"""What all readers have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Protocol

from .._intake import Elements, Options, Rows, arrange
from .._states import Records


class Reader(Protocol):
    def read(self, rows: Rows) -> Records: ...

    def read_elements(self, elements: Elements) -> Records: ...


@dataclass(slots=True, unsafe_hash=True)
class ClassReader(Options, ABC):
    def read(self, rows: Rows) -> Any:
        return self.read_elements(arrange(rows, self))

    @abstractmethod
    def read_elements(self, elements: Elements) -> Records: ...
