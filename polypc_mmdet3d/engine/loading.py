"""Loaders whose items are whole batches, each computed from its number alone."""

import os
from collections.abc import Callable, Generator
from typing import Any

import torch
from torch.utils.data import DataLoader, Dataset

from polypc_mmdet3d.engine.interrupts import outlast_the_save
from polypc_mmdet3d.errors import UserError, check_count, check_keys
from polypc_mmdet3d.machine import usable_cores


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
        on_gpu = torch.cuda.is_available()
        # On a CPU the network keeps every core busy, and another process would only take turns with it.
        spare = usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - (
            1 if on_gpu else torch.get_num_threads()
        )
        self._numbers: list[int] = []
        super().__init__(
            _Items(make, length),
            None,
            sampler=self._numbers,
            num_workers=max(0, min(workers, spare)),
            collate_fn=_as_is,
            pin_memory=on_gpu,
            worker_init_fn=outlast_the_save,
        )

    def __len__(self) -> int:
        return len(self.dataset)  # type: ignore[arg-type]

    def starting_at(self, first: int) -> Generator[Any, None, None]:
        self._numbers[:] = range(first, len(self))
        for item in self:
            if isinstance(item, UserError):
                raise item
            yield item


def _as_is(item: Any) -> Any:
    return item
