"""A state's documents, kept compressed: a page can have thousands of states, each with a whole DOM."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import orjson
from isal import isal_zlib

from statewarc.model.frozen import frozen
from statewarc.model.graphs import Document


@frozen
class PackedDom(Sequence[Document]):
    data: bytes

    @classmethod
    def of(cls, documents: Iterable[Document]) -> Self:
        return cls(isal_zlib.compress(orjson.dumps(list(documents))))

    def __iter__(self) -> Iterator[Document]:
        return (Document(**fields) for fields in orjson.loads(isal_zlib.decompress(self.data)))

    def __getitem__(self, index: Any) -> Any:
        return [*iter(self)][index]

    def __len__(self) -> int:
        return sum(1 for _ in self)
