import pytest
import torch
from mmcv import ops as mmcv_ops
from mmdet3d.registry import MODELS
from mmdet3d.structures import DepthInstance3DBoxes, Det3DDataSample, PointData
from mmengine.registry import DefaultScope
from mmengine.structures import InstanceData

from benchmarks.recipes import stock_config
from polypc_mmdet3d.ops import reference
from polypc_mmdet3d.ops.backends import has_compiled_mmcv

pytestmark = pytest.mark.skipif(has_compiled_mmcv(), reason="a compiled mmcv is left as it is")


@pytest.mark.parametrize(
    "name", ["votenet/votenet_8xb16_sunrgbd-3d.py", "pointnet2/pointnet2_ssg_2xb16-cosine-50e_s3dis-seg.py"]
)
def test_stock_models_train_on_a_cpu(name):
    config = stock_config(name).model
    with DefaultScope.overwrite_default_scope("mmdet3d"):
        model = MODELS.build(config)
    torch.manual_seed(0)
    sample = Det3DDataSample()
    boxes = DepthInstance3DBoxes([[0.5, 0.5, 0, 1, 1, 1, 0.2]])
    sample.gt_instances_3d = InstanceData(bboxes_3d=boxes, labels_3d=torch.tensor([1]))
    sample.gt_pts_seg = PointData(pts_semantic_mask=torch.randint(13, (2100,)))
    losses = model({"points": [torch.rand(2100, config.backbone.in_channels)]}, [sample], mode="loss")
    model.parse_losses(losses)[0].backward()
    first = next(model.parameters()).grad
    assert first.isfinite().all() and first.any()


def test_channels_first_gradients_match_the_reference():
    torch.manual_seed(0)
    features, index, weights = torch.rand(2, 5, 9, requires_grad=True), torch.randint(9, (2, 7, 3)), torch.rand(2, 7, 3)
    rows = reference.group_points(features.mT, index.flatten(1)).mT
    for found, expected in [
        (mmcv_ops.grouping_operation(features, index.int()).flatten(2), rows),
        (mmcv_ops.gather_points(features, index.flatten(1).int()), rows),
        (
            mmcv_ops.three_interpolate(features, index.int(), weights),
            reference.three_interpolate(features.mT, index, weights).mT,
        ),
    ]:
        torch.testing.assert_close(found, expected)
        torch.testing.assert_close(
            *(torch.autograd.grad(x.square().sum(), features, retain_graph=True) for x in (found, expected))
        )


def test_other_ops_say_what_they_need():
    with pytest.raises(NotImplementedError, match="compiled mmcv"):
        mmcv_ops.nms(torch.rand(3, 4), torch.rand(3), 0.5)
