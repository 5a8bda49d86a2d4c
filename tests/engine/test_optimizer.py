import torch

from polypc_mmdet3d.engine.optimizer import MaskedAdamW

SETTINGS = dict(lr=0.008, weight_decay=0.05)


def test_a_full_mask_gives_adamw():
    torch.manual_seed(0)
    ours = torch.randn(7, 9)
    theirs = ours.clone()
    masked, stock = MaskedAdamW([ours], **SETTINGS), torch.optim.AdamW([theirs], **SETTINGS)
    for _ in range(100):
        ours.grad = theirs.grad = torch.randn(7, 9)
        masked.step([torch.ones(7, 9, dtype=torch.bool)])
        stock.step()
    torch.testing.assert_close(ours, theirs, rtol=1e-5, atol=1e-6)


def test_each_element_follows_an_adamw_that_sees_only_its_own_steps():
    torch.manual_seed(0)
    ours = torch.randn(12)
    singles = [value.clone() for value in ours]
    masked, stock = MaskedAdamW([ours], **SETTINGS), torch.optim.AdamW(singles, **SETTINGS)
    for _ in range(60):
        mask, before = torch.rand(12) < torch.linspace(0, 1, 12), ours.clone()
        ours.grad = torch.randn(12) * (torch.rand(12) < 0.8)
        for single, gradient, on in zip(singles, ours.grad, mask, strict=True):
            single.grad = gradient if on else None
        masked.step([mask])
        stock.step()
        assert torch.equal(ours[~mask], before[~mask])
    torch.testing.assert_close(ours, torch.stack(singles), rtol=1e-5, atol=1e-6)
