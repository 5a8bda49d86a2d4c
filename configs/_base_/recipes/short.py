# The augmentation that the peers train with, so that both can learn from the very same samples.
_short_augment = dict(
    cls=[dict(type="RandomStretch", scale=(0.67, 1.5)), dict(type="RandomPose", shift=0.115)],
    seg=[],
)
