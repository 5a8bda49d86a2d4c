import pytest
import torch


@pytest.fixture(autouse=True)
def two_threads():
    """A race in a kernel would not show on the one thread that a test process has."""
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)
