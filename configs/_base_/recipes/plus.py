# What the held-out splits confirmed, as changes to the short recipe. docs/results.md has what they did not.
_plus = dict(
    cls=dict(
        augment=[dict(type="RandomStretch", scale=(0.85, 1.18)), dict(type="RandomPose", shift=0.02)],
        head=dict(label_smoothing=0.2),
    ),
    seg=dict(
        kind=dict(colour_drop=0.2),
        augment=[dict(type="RandomQuarterTurn"), dict(type="RandomPose", scale=(0.9, 1.1))],
        head=dict(label_smoothing=0.2),
    ),
    # Early votes fall wide of their objects. With more of them counting as hits, the box losses start sooner.
    det=dict(
        head=dict(
            vote_head=dict(
                vote_aggregation_cfg=dict(radius=0.45), train_cfg=dict(pos_distance_thr=0.45, neg_distance_thr=0.7)
            )
        ),
    ),
)
