"""What the metrics share."""

from collections.abc import Sequence
from typing import Any

from mmengine.dist import all_gather_object
from mmengine.evaluator import BaseMetric

from polypc_mmdet3d.structures import Sample


class TaskMetric(BaseMetric):
    """`dataset_meta` holds the `classes`. Subclasses give `summarise`, and `compute_metrics` over its results."""

    primary: str
    """The score that the S-Score adds up."""
    steadier: str | None = None
    """What a search maximises in its place, if the primary score jumps on a small split."""

    def __init__(self, prefix: str) -> None:
        super().__init__(prefix=prefix)

    @property
    def classes(self) -> Sequence[str]:
        return self.dataset_meta["classes"]

    def summarise(self, sample: Sample, prediction: Any) -> Any:
        raise NotImplementedError

    def process(self, data_batch: Sequence[tuple[int, Sample]], data_samples: Sequence[Any]) -> None:
        """Take samples with their index in the data set, and the prediction for each."""
        for (index, sample), prediction in zip(data_batch, data_samples, strict=True):
            self.results.append((index, self.summarise(sample, prediction)))

    def evaluate(self, size: int) -> dict[str, float]:
        """Score all ranks' results in the data set's order, however unevenly the ranks shared them."""
        results = dict(result for results in all_gather_object(self.results) for result in results)
        self.results.clear()
        scores = self.compute_metrics([results[index] for index in range(size)])
        return {f"{self.prefix}/{name}": float(score) for name, score in scores.items()}
