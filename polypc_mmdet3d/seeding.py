"""Random numbers as functions of what they are for, so that no random state is shared or stored."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def derive_seed(*keys: int | str) -> int:
    """Return a 63-bit seed that depends on `keys` alone, on any process and platform."""
    digest = hashlib.blake2b("/".join(map(str, keys)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1


def generator(*keys: int | str) -> np.random.Generator:
    return np.random.default_rng(derive_seed(*keys))


@contextmanager
def seeded_numpy(*keys: int | str) -> Iterator[None]:
    """Seed numpy's global stream, which mmdet3d's transforms draw from, and put the caller's back afterwards."""
    previous = np.random.get_bit_generator()
    np.random.set_bit_generator(np.random.PCG64(derive_seed(*keys)))
    try:
        yield
    finally:
        np.random.set_bit_generator(previous)
