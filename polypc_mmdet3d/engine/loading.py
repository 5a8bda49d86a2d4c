"""Loaders whose items are whole batches, each computed from its number alone."""

from collections.abc import Callable, Iterator
from typing import Any

from torch.utils.data import DataLoader, Dataset

from polypc_mmdet3d.errors import UserError, check_count, check_keys


class _Items(Dataset):
    def __init__(self, make: Callable[[int], Any], length: int) -> None:
        self.make, self.length = make, length

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, number: int) -> Any:
        try:
            return self.make(number)
        except UserError as error:  # Raised in a worker, it would come back with a traceback for a message.
            return error


class BatchLoader(DataLoader):
    """Yields `make(0)` to `make(length - 1)`. `config` is a `*_dataloader` entry, named by `where`."""

    def __init__(self, make: Callable[[int], Any], length: int, config: dict[str, Any], where: str) -> None:
        check_keys(config, where, optional=["num_workers"])
        workers = config.get("num_workers", 0)
        check_count(workers, f"{where}.num_workers", least=0)
        self._numbers: list[int] = []
        super().__init__(_Items(make, length), None, sampler=self._numbers, num_workers=workers, collate_fn=_as_is)

    def __len__(self) -> int:
        return len(self.dataset)  # type: ignore[arg-type]

    def starting_at(self, first: int) -> Iterator[Any]:
        self._numbers[:] = range(first, len(self))
        for item in self:
            if isinstance(item, UserError):
                raise item
            yield item


def _as_is(item: Any) -> Any:
    return item
