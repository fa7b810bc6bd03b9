"""shoal's functions on DTensors. Each process computes on its own share of the batch.

Whatever is not sharded along the batch is replicated first. The way to the local tensors and back
is differentiable, so a gradient stays sharded too.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard

from shoal import _operands
from shoal._frameworks.strides import row_major
from shoal._planning import Function
from shoal.torch import _internals
from shoal.torch._arguments import arrange, decode, encode


def _ranks(text: str) -> tuple[int, ...]:
    """For each operand, how many dimensions one matrix's share has."""
    return tuple(role.rank for role in _operands.roles(decode(text)))


_internals.mark_as_constant(_ranks)


def _require_one_mesh(function: Function, operands: Sequence[Any]) -> Any:
    meshes = [a.device_mesh if isinstance(a, DTensor) else None for a in operands]
    if any(mesh is None or mesh != meshes[0] for mesh in meshes):
        got = " and ".join("a plain tensor" if mesh is None else str(mesh) for mesh in meshes)
        raise TypeError(f"{function.name}: expected DTensors on one device mesh, got {got}")
    return meshes[0]


def _whole_axes(a: Any, depth: int, batch: Sequence[int]) -> dict[int, int]:
    """From an axis of the batch to the operand's own, unless that is missing or broadcast."""
    missing = len(batch) - depth
    return {missing + own: own for own in range(depth) if a.shape[own] == batch[missing + own]}


def call(
    function: Function, operands: Sequence[Any], locally: Callable[[Sequence[Any]], Sequence[Any]]
) -> Sequence[Any]:
    """`locally` makes the call on plain tensors."""
    mesh = _require_one_mesh(function, operands)
    if not torch.compiler.is_compiling():
        arrange(function, operands)  # every process raises alike, and with the whole shapes
    named = zip(operands, _ranks(encode(function)), strict=True)
    batches = [a.shape[: max(a.ndim - rank, 0)] for a, rank in named]
    batch = torch.broadcast_shapes(*batches)
    axes = [_whole_axes(a, len(own), batch) for a, own in zip(operands, batches, strict=True)]

    # Along each dimension of the mesh, the first operand that is sharded along the batch decides.
    split: list[int | None] = [None] * mesh.ndim
    for a, whole in zip(operands, axes, strict=True):
        for axis, own in whole.items():
            for i, placement in enumerate(a.placements):
                if split[i] is None and placement == Shard(own):
                    split[i] = axis

    shares = []
    for a, whole in zip(operands, axes, strict=True):
        placements = tuple(Shard(whole[axis]) if axis in whole else Replicate() for axis in split)
        # What all the shares have in common gets a part of its gradient from each.
        of_gradient = [
            placement if axis is None or axis in whole else Partial()
            for axis, placement in zip(split, placements, strict=True)
        ]
        placed = a if tuple(a.placements) == placements else a.redistribute(mesh, placements)
        shares.append(placed.to_local(grad_placements=of_gradient))

    placements = tuple(Replicate() if axis is None else Shard(axis) for axis in split)
    results = []
    for x in locally(shares):
        shape = torch.Size((*batch, *x.shape[len(batch) :]))
        results.append(
            DTensor.from_local(x, mesh, placements, shape=shape, stride=row_major(shape))
        )
    return results
