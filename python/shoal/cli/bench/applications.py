"""Steps of applications, in plain PyTorch that knows nothing of shoal.

Each step takes the module `torch` and its tensors. Its one result does not depend on any choice of
signs. The function after it makes its operands, smaller by the factor `share`.
"""

import importlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from shoal.cli.devices import Array

Random = np.random.Generator


class Application(NamedTuple):
    name: str
    shape: str
    step: Callable[..., Any]
    operands: Sequence[Array]


def _single(*arrays: Array) -> list[Array]:
    return [a.astype("float32") for a in arrays]


def _align(torch: Any, points: Any, targets: Any) -> Any:
    """Kabsch's rotations, which bring each set of points nearest to its targets."""
    points, targets = (x - x.mean(-2, keepdim=True) for x in (points, targets))
    u, _, vh = torch.linalg.svd(targets.mT @ points, driver="gesvd" if points.is_cuda else None)
    u[..., -1] *= torch.linalg.det(u @ vh).sign()[:, None]
    return u @ vh


def _kabsch(random: Random, share: int) -> Application:
    points, noise = random.standard_normal((2, count := 256 // share, 64, 3))
    turns = np.linalg.qr(random.standard_normal((count, 3, 3))).Q
    turns *= np.linalg.det(turns)[:, None, None]
    operands = _single(points, points @ turns + 0.1 * noise)
    return Application("Kabsch alignment", f"{count}x3x3", _align, operands)


def _regress(torch: Any, features: Any, values: Any) -> Any:
    return torch.linalg.lstsq(features, values).solution


def _lstsq(random: Random, share: int) -> Application:
    data = random.standard_normal((count := 128 // share, 1000, 33))
    operands = _single(data[..., :32], data[..., 32:])
    return Application("regression by lstsq", f"{count}x1000x32", _regress, operands)


def _update(torch: Any, root: Any, state: Any, sensor: Any, readings: Any) -> Any:
    """The estimates of a square-root information filter, after one set of readings."""
    packed, tau = torch.geqrf(torch.cat([root, sensor], -2))
    rotated = torch.ormqr(packed, tau, torch.cat([state, readings], -2), transpose=True)
    n = root.shape[-1]
    return torch.linalg.solve_triangular(packed[:, :n], rotated[:, :n], upper=True)


def _ormqr(random: Random, share: int) -> Application:
    data = random.standard_normal((count := 512 // share, 24, 9))
    root = np.triu(data[:, :8, :8]) + 4 * np.eye(8)
    operands = _single(root, data[:, :8, 8:], data[:, 8:, :8], data[:, 8:, 8:])
    return Application("square-root filter", f"{count}x24x8", _update, operands)


def _minimize(torch: Any, kkt: Any, sides: Any) -> Any:
    """Quadratic programs with equality constraints, from their optimality conditions."""
    return torch.linalg.ldl_solve(*torch.linalg.ldl_factor(kkt), sides)


def _ldl(random: Random, share: int) -> Application:
    data = random.standard_normal((count := 128 // share, 48, 33))
    factor, constraints = data[:, :32, :32], data[:, 32:, :32]
    hessian = factor @ factor.mT / 32 + np.eye(32)
    kkt = np.block([[hessian, constraints.mT], [constraints, np.zeros((count, 16, 16))]])
    operands = kkt, data[..., 32:].copy()
    return Application("quadratic programs by LDL", f"{count}x48x48", _minimize, operands)


def _precondition(torch: Any, *tensors: Any) -> Any:
    """Shampoo's updates, from each layer's gradient and its two statistics."""

    def root(statistic: Any) -> Any:
        w, v = torch.linalg.eigh(statistic)
        return v * w.clamp(min=1e-6) ** -0.25 @ v.mT

    layers = zip(tensors[::3], tensors[1::3], tensors[2::3], strict=True)
    return torch.cat([(root(left) @ g @ root(right)).flatten() for g, left, right in layers])


def _shampoo(random: Random, share: int) -> Application:
    """The layers are those of four blocks of a transformer."""

    def statistic(n: int) -> Array:
        x = random.standard_normal((n, 2 * n), "float32")
        return x @ x.T / n

    width, operands = 384 // share, []
    for m, n in width * np.array([(3, 1), (1, 1), (4, 1), (1, 4)] * 4):
        operands += _single(random.standard_normal((m, n)), statistic(m), statistic(n))
    return Application("Shampoo's roots", f"32 of {width} to {4 * width}", _precondition, operands)


def _pose_gradient(torch: Any, twists: Any, generators: Any, targets: Any) -> Any:
    twists = twists.detach().requires_grad_()
    poses = torch.linalg.matrix_exp(torch.tensordot(twists, generators, 1))
    return torch.autograd.grad((poses - targets).square().sum(), twists)[0]


def _twists(random: Random, share: int) -> Application:
    generators, count = np.zeros((6, 4, 4)), 65536 // share
    generators[:3, :3, :3] = np.cross(np.eye(3), np.eye(3)[:, None])
    generators[3:, :3, 3] = np.eye(3)
    twists, targets = random.standard_normal((count, 6)), random.standard_normal((count, 4, 4))
    operands = _single(twists, generators, targets)
    return Application("gradient through matrix_exp", f"{count}x4x4", _pose_gradient, operands)


def _fit(torch: Any, x: Any, y: Any) -> Any:
    """The parameters of an exact Gaussian process for each row of y, after ten steps of Adam."""
    gpytorch, batch = importlib.import_module("gpytorch"), y.shape[:1]
    likelihood = gpytorch.likelihoods.GaussianLikelihood(batch_shape=batch)

    class Model(gpytorch.models.ExactGP):  # type: ignore[name-defined, misc]
        def forward(self, x: Any) -> Any:
            return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))

    model, kernels = Model(x, y, likelihood), gpytorch.kernels
    model.mean = gpytorch.means.ConstantMean(batch_shape=batch)
    model.kernel = kernels.ScaleKernel(kernels.RBFKernel(batch_shape=batch), batch_shape=batch)
    evidence = gpytorch.mlls.ExactMarginalLogLikelihood(likelihood, model).to(x)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1)
    for _ in range(10):
        optimizer.zero_grad()
        (-evidence(model(x), y).sum()).backward()
        optimizer.step()
    return torch.nn.utils.parameters_to_vector(model.parameters())


def _gpytorch(random: Random, share: int) -> Application:
    x = random.random((n := 512 // share, 4))
    y = np.sin(3 * random.standard_normal((4, 4)) @ x.T) + 0.1 * random.standard_normal((4, n))
    return Application("GPyTorch fit", f"4x{n}x{n}", _fit, (x, y))


def _acquire(torch: Any, x: Any, y: Any, candidates: Any) -> Any:
    """The gradient of the noisy expected improvement, for each set of candidates."""
    botorch = importlib.import_module("botorch")
    sampler = botorch.sampling.SobolQMCNormalSampler(torch.Size([128]), seed=0)
    improvement = botorch.acquisition.qLogNoisyExpectedImprovement(
        botorch.models.SingleTaskGP(x, y), x, sampler=sampler, prune_baseline=False
    )
    candidates = candidates.detach().requires_grad_()
    return torch.autograd.grad(improvement(candidates).sum(), candidates)[0]


def _botorch(random: Random, share: int) -> Application:
    x, candidates = random.random((64, 6)), random.random((count := 512 // share, 4, 6))
    operands = x, np.sin(3 * x).sum(-1, keepdims=True), candidates
    return Application("BoTorch acquisition", f"{count}x68x68", _acquire, operands)


APPLICATIONS: dict[str, Callable[[Random, int], Application]] = {
    "kabsch": _kabsch,
    "lstsq": _lstsq,
    "ormqr": _ormqr,
    "ldl": _ldl,
    "shampoo": _shampoo,
    "twists": _twists,
    "gpytorch": _gpytorch,
    "botorch": _botorch,
}
LIBRARIES = ("gpytorch", "botorch")
"""Each of these programs needs the library of its name."""
