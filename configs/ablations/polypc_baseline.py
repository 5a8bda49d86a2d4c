# Table 6's baseline, from the supplement's section F: fixed plain set abstraction, with no SE and no TGB.
_base_ = ["polypc_plain_sum.py"]


def _fixed(stem: int, centres: list, neighbours: list, radii: list, widths: list) -> dict:
    rows = zip(centres, neighbours, radii, widths, strict=True)
    rest = dict(depth=0, expansion=1, reduction=0.5)
    return dict(
        space=dict(stem=stem, stages=[dict(centres=m, neighbours=k, radius=r, width=w, **rest) for m, k, r, w in rows])
    )


model = dict(
    # This scale shares the same part of the stored backbone as base's smallest subnets do.
    backbone=dict(layer="SA", se=False, corner_scale=1.1),
    tasks=dict(
        cls=_fixed(32, [512, 256, 64, 16], [40] * 4, [0.1, 0.2, 0.4, 0.4], [64, 128, 256, 512]),
        seg=_fixed(32, [1024, 256, 64, 16], [44] * 4, [0.1, 0.2, 0.4, 1.8], [64, 128, 256, 512]),
        det=_fixed(64, [2048, 1024, 512, 256], [64, 32, 16, 8], [0.2, 0.4, 0.8, 1.2], [128, 256, 256, 256]),
    ),
)
