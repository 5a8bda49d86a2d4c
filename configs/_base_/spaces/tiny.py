# A space that a laptop can train on real data.
_tiny_rates = dict(expansion=(1, 2), reduction=(0.5, 0.75))
_tiny_spaces = dict(
    cls=dict(
        stem=(16, 24),
        stages=[
            dict(centres=128, neighbours=(12, 16), radius=(0.18, 0.2), depth=(0, 1), width=(32, 40), **_tiny_rates),
            dict(centres=64, neighbours=(12, 16), radius=(0.36, 0.4), depth=(0, 1), width=(64, 80), **_tiny_rates),
            dict(centres=32, neighbours=(12, 16), radius=(0.6, 0.66), depth=(0, 1), width=(96, 112), **_tiny_rates),
            dict(centres=16, neighbours=(12, 16), radius=(0.9, 1.0), depth=(0, 1), width=(128, 144), **_tiny_rates),
        ],
    ),
    seg=dict(
        stem=(16, 24),
        stages=[
            dict(centres=256, neighbours=(12, 16), radius=(0.15, 0.18), depth=(0, 1), width=(32, 40), **_tiny_rates),
            dict(centres=64, neighbours=(12, 16), radius=(0.36, 0.4), depth=(0, 1), width=(64, 80), **_tiny_rates),
            dict(centres=32, neighbours=(12, 16), radius=(0.6, 0.66), depth=(0, 1), width=(96, 112), **_tiny_rates),
            dict(centres=16, neighbours=(12, 16), radius=(1.0, 1.2), depth=(0, 1), width=(128, 144), **_tiny_rates),
        ],
    ),
    det=dict(
        stem=(16, 24),
        stages=[
            dict(centres=512, neighbours=(12, 16), radius=(0.25, 0.28), depth=(0, 1), width=(32, 40), **_tiny_rates),
            dict(centres=256, neighbours=(12, 16), radius=(0.5, 0.55), depth=(0, 1), width=(64, 80), **_tiny_rates),
            dict(centres=128, neighbours=(12, 16), radius=(0.8, 0.88), depth=(0, 1), width=(96, 112), **_tiny_rates),
            dict(centres=64, neighbours=(12, 16), radius=(1.2, 1.36), depth=(0, 1), width=(128, 144), **_tiny_rates),
        ],
    ),
)
