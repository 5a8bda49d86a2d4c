"""The Triton kernels without a GPU: interpreted for their results, and compiled for an H100."""

import os
import subprocess
import sys

import pytest
import torch

from tests.support import ROOT

triton = pytest.importorskip("triton")


def test_interpreted_kernels_pass_the_op_tests():
    """Triton picks its interpreter when a kernel is defined, so this needs a process of its own."""
    script = """
import torch
from polypc_mmdet3d import ops
from polypc_mmdet3d.ops import gpu, parity
from tests.ops import test_points
cpu = torch.device("cpu")
parity.check_parity(gpu, cpu)
for mode in ("train", "calibrate", "predict"):
    parity.check_chain_parity(gpu.layers, cpu, torch.float32, mode)

# The interpreter holds bf16 as integers, and would multiply those.
from triton.runtime.interpreter import InterpreterBuilder
import triton.language as tl
dot = InterpreterBuilder.create_dot
InterpreterBuilder.create_dot = lambda self, a, b, *rest: dot(
    self, *(self.create_fp_ext(x, tl.float32) if x.dtype.scalar == tl.bfloat16 else x for x in (a, b)), *rest
)
parity.check_chain_parity(gpu.layers, cpu, torch.bfloat16, "train")

with ops.use_backend("triton"):
    test_points.test_worked_examples(cpu)
    test_points.test_sampling_a_sampled_cloud_gives_its_prefix(cpu)
    test_points.test_indices_stay_in_range_when_training_diverges(cpu, torch.nan, 7)
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=os.environ | {"TRITON_INTERPRET": "1"}, check=True)


@pytest.fixture
def compiled(monkeypatch):
    """Compile each launch for sm_90, with the arguments that its launcher gives, in place of running it."""
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource
    from triton.runtime.jit import JITFunction, mangle_type

    names = []

    def compile_only(kernel, *arguments, grid, warmup, **keywords):
        options = {key: keywords.pop(key) for key in list(keywords) if key not in kernel.arg_names}
        given = dict(zip(kernel.arg_names, arguments, strict=False))
        constants = keywords | {name: None for name, value in given.items() if value is None}
        signature = {name: "constexpr" if name in constants else mangle_type(given[name]) for name in kernel.arg_names}
        # As a real launch does, tell the compiler what is a multiple of 16.
        aligned = [
            (place,)
            for place, (name, value) in enumerate(given.items())
            if torch.is_tensor(value) or (isinstance(value, int) and name not in kernel.do_not_specialize)
        ]
        assert all(torch.is_tensor(arguments[place]) or arguments[place] % 16 == 0 for (place,) in aligned)
        names.append(kernel.__name__)
        source = ASTSource(kernel, signature, constants, {place: [["tt.divisibility", 16]] for place in aligned})
        binary = triton.compile(source, GPUTarget("cuda", 90, 32), options)
        assert binary.asm["cubin"]

    monkeypatch.setattr(JITFunction, "run", compile_only)
    return names


def test_kernels_compile_for_sm_90(compiled):
    from polypc_mmdet3d.ops import gpu

    xyz, index = torch.zeros(2, 20000, 3), torch.zeros(2, 5, 3, dtype=torch.long)
    for size in (1024, 4096, 20000):
        gpu.furthest_point_sample(xyz[:, :size], 16)
    gpu.ball_query(xyz, xyz[:, :64], 0.2, 64)
    gpu.three_nn(xyz, xyz)
    gpu.points_in_boxes(xyz, torch.zeros(2, 5, 7))
    for dtype in (torch.float32, torch.bfloat16):
        features = torch.zeros(2, 9, 72, dtype=dtype, requires_grad=True)
        gpu.group_points(features, index.flatten(1)).sum().backward()
        gpu.three_interpolate(features, index, index.float()).sum().backward()
    assert set(compiled) == {"sample_in_registers", "sample_in_blocks", "query", "search", "enclose", "move_rows"}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_fused_kernels_compile_for_sm_90(compiled, dtype):
    from polypc_mmdet3d.ops import gpu, parity

    for mode in ("train", "predict"):
        parity._run_chains(gpu.layers, torch.device("cpu"), dtype, mode, seed=0)
    assert set(compiled) == {
        "subtract",
        "to_ends",
        "multiply",
        "to_inputs",
        "to_weight",
        "pool",
        "unpool",
        "add_and_clip",
    }
