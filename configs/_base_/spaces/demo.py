# A space that learns the generated furniture in minutes.
def _space(stem: tuple, *rows: tuple) -> dict:
    columns = ("centres", "neighbours", "radius", "depth", "width")
    rates = dict(expansion=(1, 2), reduction=(0.5, 0.75))
    return dict(stem=stem, stages=[dict(zip(columns, row, strict=True), **rates) for row in rows])


_demo_spaces = dict(
    cls=_space(
        (16, 24),
        (64, (8, 12), (0.3, 0.33), (0, 1), (32, 40)),
        (32, (8, 12), (0.5, 0.55), (0, 1), (48, 56)),
        (16, (8, 12), (0.8, 0.88), (0, 1), (64, 72)),
        (8, (8, 12), (1.2, 1.3), (0, 1), (64, 72)),
    ),
    seg=_space(
        (16, 24),
        (128, (8, 12), (0.25, 0.28), (0, 1), (32, 40)),
        (32, (8, 12), (0.55, 0.6), (0, 1), (48, 56)),
        (16, (8, 12), (0.8, 0.88), (0, 1), (64, 72)),
        (8, (8, 12), (1.2, 1.3), (0, 1), (64, 72)),
    ),
    det=_space(
        (16, 24),
        (256, (12, 16), (0.28, 0.3), (0, 1), (32, 40)),
        (128, (12, 16), (0.55, 0.6), (0, 1), (48, 56)),
        (64, (12, 16), (0.8, 0.88), (0, 1), (64, 72)),
        (32, (12, 16), (1.2, 1.3), (0, 1), (64, 72)),
    ),
)
