"""A batch of eigenproblems, sharded over two processes with no communication between them.

With no arguments this starts both on this machine, each with two CPU devices. On two hosts, run
`sharded_batch.py HOST:PORT 0` on the one so named and `sharded_batch.py HOST:PORT 1` on the other.
"""

import os
import re
import socket
import subprocess
import sys

import jax
import numpy as np

import shoal.jax

PROCESSES = 2
COLLECTIVES = "all-gather|all-reduce|all-to-all|collective-permute|reduce-scatter"


def work(coordinator: str, rank: int) -> None:
    jax.distributed.initialize(coordinator, PROCESSES, rank, coordinator_bind_address=coordinator)
    shoal.jax.install(("cpu", "cuda", "rocm"))
    mesh = jax.make_mesh((jax.device_count(),), ("batch",), (jax.sharding.AxisType.Auto,))
    own = np.random.default_rng(rank).standard_normal((512, 8, 8), "float32")
    a = jax.make_array_from_process_local_data(jax.NamedSharding(mesh, jax.P("batch")), own)

    def residuals(a: jax.Array) -> jax.Array:
        w, v = jax.numpy.linalg.eig(a)
        product = jax.numpy.matmul(a, v, precision="highest")
        return abs(product - v * w[:, None, :]).max((1, 2))

    compiled = jax.jit(residuals).lower(a).compile()
    text = compiled.as_text()
    worst = max(float(shard.data.max()) for shard in compiled(a).addressable_shards)
    print(
        f"process {rank}: {len(own)} of {len(a)} matrices, by shoal: {'shoal_eig' in text}, "
        f"collectives: {len(re.findall(COLLECTIVES, text))}, largest residual: {worst:.1e}"
    )


def start_both() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        coordinator = f"127.0.0.1:{probe.getsockname()[1]}"
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}
    workers = [
        subprocess.Popen([sys.executable, __file__, coordinator, str(rank)], env=environment)
        for rank in range(PROCESSES)
    ]
    return max(abs(worker.wait()) for worker in workers)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        work(sys.argv[1], int(sys.argv[2]))
    else:
        sys.exit(__doc__ if sys.argv[1:] else start_both())
