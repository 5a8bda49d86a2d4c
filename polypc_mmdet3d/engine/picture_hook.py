"""Pictures of test items."""

from pathlib import Path

from mmdet3d.registry import HOOKS
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner

from polypc_mmdet3d.engine.ranks import unwrap
from polypc_mmdet3d.errors import check_count
from polypc_mmdet3d.seeding import seeded_numpy
from polypc_mmdet3d.structures import FoundBoxes
from polypc_mmdet3d.visualization.page import write_page
from polypc_mmdet3d.visualization.picture import draw_picture
from polypc_mmdet3d.visualization.scene import Scene


@HOOKS.register_module()
class PictureHook(Hook):
    """After a test, writes the PNG and page of `count` items of each task, spread over its test set, into `folder`."""

    def __init__(self, folder: str, count: int, score_thr: float) -> None:
        check_count(count, "--show-count")
        self.folder, self.count, self.score_thr = Path(folder), count, score_thr

    @master_only
    def after_test(self, runner: Runner) -> None:
        model = unwrap(runner.model)
        for name, task in runner.test_loop.tasks.items():
            dataset, subnet = task.dataset("test"), model.subnet(name, model.calibrated[name])
            count = min(self.count, len(dataset))
            for index in (number * len(dataset) // count for number in range(count)):
                with seeded_numpy("test", index):  # The points that were scored.
                    answer = task.kind.answer(subnet, cloud := dataset[index])
                answer = answer.above(self.score_thr) if isinstance(answer, FoundBoxes) else answer
                scene = Scene.of(f"Test item {index}", cloud, {name: answer}, {name: task.classes("test")})
                draw_picture(scene, self.folder / name / f"{index:05}.png")
                write_page(scene, self.folder / name / f"{index:05}.html")
        runner.logger.info(f"Wrote pictures to {self.folder}")
