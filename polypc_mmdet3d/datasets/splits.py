"""The part of a training set that is held out for validation."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from polypc_mmdet3d.errors import check_choice
from polypc_mmdet3d.files import read_versioned, write_json
from polypc_mmdet3d.seeding import derive_seed

SPLITS = ("train", "val", "trainval", "test")
RECORD = "held_out.json"
DEFAULT_SHARE = 0.1
_VERSION = 1


def choose_held_out(strata: Mapping[str, str], share: float = DEFAULT_SHARE, seed: int = 0) -> list[str]:
    """Pick `share` of the names, spread evenly over their strata, starting with the stratum that sorts first.

    At least one name is picked and one left, if there are two.
    """
    ordered = sorted(strata, key=lambda name: (strata[name], derive_seed(seed, name)))
    count = min(max(1, round(share * len(ordered))), len(ordered) - 1)
    return sorted(ordered[place * len(ordered) // count] for place in range(count))


def record_held_out(root: Path, strata: Mapping[str, str], share: float, seed: int, given: Sequence[str]) -> list[str]:
    names = sorted(given) or choose_held_out(strata, share, seed)
    write_json(root / RECORD, {"format_version": _VERSION, "share": share, "seed": seed, "names": names})
    return names


def in_split(root: Path, strata: Mapping[str, str], split: str) -> set[str]:
    """Return which names belong to `split`, given those of the training set, or of the test set for `test`.

    A folder prepared by mmdet3d's scripts has no record, and gets the default choice.
    """
    check_choice(split, "split", SPLITS)
    if split in ("trainval", "test"):
        return set(strata)
    if (root / RECORD).exists():
        held_out = set(read_versioned(root / RECORD, _VERSION)["names"])
    else:
        held_out = set(choose_held_out(strata))
    return {name for name in strata if (name in held_out) == (split == "val")}
