"""Means and spreads over runs."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import t


def print_summary(results: Sequence[dict[str, Any]]) -> None:
    """Print mean ± standard deviation over seeds for Area 5, then detection over all test areas."""
    scores: dict[tuple[str, str], dict[str, dict[tuple[int, int], float]]] = defaultdict(lambda: defaultdict(dict))
    for result in results:
        for subnet, figures in result["subnets"].items():
            for key, value in figures.items():
                scores[result["name"], subnet][key][result["area"], result["seed"]] = value
    for (name, subnet), figures in scores.items():
        cells = [f"parameters {max(figures['parameters'].values()):,}"]
        for key in sorted(set(figures) - {"parameters"}):
            if values := [100 * value for (area, _), value in figures[key].items() if area == 5]:
                spread = f" ± {np.std(values, ddof=1):.1f} ({len(values)})" if len(values) > 1 else ""
                cells.append(f"{key} {np.mean(values):.1f}{spread}")
        print(f"{name}, {subnet}:", "; ".join(cells))
    for (name, subnet), figures in scores.items():
        ours, peer = _by_area(figures["test/det"]), scores.get((f"{name.split()[0]} peers", "own"))
        if len(ours) > 1:
            line = f"{name}, {subnet}: detection over {len(ours)} areas {_interval(list(ours.values()))}"
            if subnet != "own" and peer and (theirs := _by_area(peer["test/det"])).keys() == ours.keys():
                line += f"; above VoteNet by {_interval([ours[area] - theirs[area] for area in ours])}"
            print(line)


def _by_area(scores: dict[tuple[int, int], float]) -> dict[int, float]:
    areas = sorted({area for area, _ in scores})
    return {area: 100 * np.mean([value for key, value in scores.items() if key[0] == area]) for area in areas}


def _interval(values: list[float]) -> str:
    """The mean, with its 95% interval from Student's t."""
    mean, reach = np.mean(values), t.ppf(0.975, len(values) - 1) * np.std(values, ddof=1) / len(values) ** 0.5
    return f"{mean:.1f} [{mean - reach:.1f}, {mean + reach:.1f}]"
