# A space that learns the generated furniture in minutes.
_demo_rates = dict(expansion=(1, 2), reduction=(0.5, 0.75))
_demo_spaces = dict(
    cls=dict(
        stem=(16, 24),
        stages=[
            dict(centres=64, neighbours=(8, 12), radius=(0.3, 0.33), depth=(0, 1), width=(32, 40), **_demo_rates),
            dict(centres=32, neighbours=(8, 12), radius=(0.5, 0.55), depth=(0, 1), width=(48, 56), **_demo_rates),
            dict(centres=16, neighbours=(8, 12), radius=(0.8, 0.88), depth=(0, 1), width=(64, 72), **_demo_rates),
            dict(centres=8, neighbours=(8, 12), radius=(1.2, 1.3), depth=(0, 1), width=(64, 72), **_demo_rates),
        ],
    ),
    seg=dict(
        stem=(16, 24),
        stages=[
            dict(centres=128, neighbours=(8, 12), radius=(0.25, 0.28), depth=(0, 1), width=(32, 40), **_demo_rates),
            dict(centres=32, neighbours=(8, 12), radius=(0.55, 0.6), depth=(0, 1), width=(48, 56), **_demo_rates),
            dict(centres=16, neighbours=(8, 12), radius=(0.8, 0.88), depth=(0, 1), width=(64, 72), **_demo_rates),
            dict(centres=8, neighbours=(8, 12), radius=(1.2, 1.3), depth=(0, 1), width=(64, 72), **_demo_rates),
        ],
    ),
    det=dict(
        stem=(16, 24),
        stages=[
            dict(centres=256, neighbours=(12, 16), radius=(0.28, 0.3), depth=(0, 1), width=(32, 40), **_demo_rates),
            dict(centres=128, neighbours=(12, 16), radius=(0.55, 0.6), depth=(0, 1), width=(48, 56), **_demo_rates),
            dict(centres=64, neighbours=(12, 16), radius=(0.8, 0.88), depth=(0, 1), width=(64, 72), **_demo_rates),
            dict(centres=32, neighbours=(12, 16), radius=(1.2, 1.3), depth=(0, 1), width=(64, 72), **_demo_rates),
        ],
    ),
)
