"""DTensors, in two processes that talk over gloo on the loopback interface."""

import importlib
import sys
from datetime import timedelta

import pytest
from processes import start_python

from shoal import linalg

torch = pytest.importorskip("torch")


def check(mesh, function, operands, placements, *, communicates=False):
    """Against the same call on whole tensors, in its results and its gradients."""
    from torch.distributed.tensor import Shard, distribute_tensor
    from torch.distributed.tensor.debug import CommDebugMode

    def outcome(tensors):
        results = function(*(a.requires_grad_() for a in tensors))
        sum(x.sin().flatten(1).sum(1) for x in results if x.requires_grad).sum().backward()
        return results, [a.grad for a in tensors]

    shared = [distribute_tensor(a, mesh, [p]) for a, p in zip(operands, placements, strict=True)]
    with CommDebugMode() as collectives:
        results, gradients = outcome(shared)
    assert bool(collectives.get_total_counts()) == communicates
    if not communicates:
        assert all(x.placements == (Shard(0),) for x in (*results, gradients[-1]))
    found = [[x.full_tensor() for x in tensors] for tensors in (results, gradients)]
    torch.testing.assert_close(found, outcome([a.clone() for a in operands]))


def work(rank, meeting_place):
    from torch.distributed.tensor import Replicate, Shard, distribute_tensor, init_device_mesh

    torch.distributed.init_process_group("gloo", meeting_place, timedelta(minutes=2), 2, rank)
    mesh = init_device_mesh("cpu", (2,))
    torch.manual_seed(0)
    a, b = torch.randn(5, 4, 4).double(), torch.randn(5, 4, 2).double()  # 3 and 2 matrices each

    def eigh(a):
        (w, v), info = linalg.eigh(a, return_info=True)
        return w, v, info

    def solve(a, b):
        return [linalg.solve(a, b)]

    check(mesh, eigh, [a], [Shard(0)])
    check(mesh, lambda a: [linalg.funmh(a, torch.tanh)], [a], [Shard(0)])
    check(mesh, solve, [a, b], [Shard(0), Shard(0)])
    check(mesh, solve, [a[0], b], [Replicate(), Shard(0)])
    check(mesh, solve, [a, b], [Shard(1), Shard(0)], communicates=True)
    with pytest.raises(TypeError, match=r"^solve: expected DTensors on one .* and a plain tensor"):
        solve(distribute_tensor(a, mesh, [Shard(0)]), b)
    torch.distributed.destroy_process_group()
    print("done")


def test_a_batch_stays_sharded_with_no_collective(tmp_path):
    done = start_python(__file__, (tmp_path / "store").as_uri(), GLOO_SOCKET_IFNAME="lo")
    assert done.stdout.count("done") == 2, done.stderr


if __name__ == "__main__":
    for module in "shoal.torch", "torch.distributed.tensor.debug":  # once for both processes
        importlib.import_module(module)
    torch.multiprocessing.start_processes(work, sys.argv[1:], nprocs=2, start_method="fork")
