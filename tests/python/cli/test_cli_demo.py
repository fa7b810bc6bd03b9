import re
from pathlib import Path

import numpy as np
import pytest

import shoal
from shoal.cli import poiseuille


def test_the_demo_computes_orszags_values(cli, device_name, without_matplotlib):
    outcome = cli(f"demo --grid 8 --backend native --device {device_name}")
    assert outcome.status == 0, outcome
    assert outcome.field("route").startswith("native, ")
    assert outcome.field("wave speed at Re 10000, wavenumber 1").startswith("0.23752649 ")
    assert outcome.field("  its imaginary part").startswith("0.00373967 ")
    assert outcome.field("critical Reynolds number").startswith("5772.22 ")
    assert float(outcome.field("  at wavenumber").split()[0]) == pytest.approx(1.02056, abs=2e-5)
    assert re.search(r"[|+] +#?@:+#+ *$", outcome.out, re.MULTILINE)
    assert "no picture this time" in outcome.err
    assert not list(Path().iterdir())


def test_the_map_is_one_batched_call_and_has_one_unstable_island():
    shapes = []

    def eigenvalues(a):
        shapes.append((a.shape, a.dtype))
        return shoal.linalg.eigvals(a)

    stability = poiseuille.StabilityMap.compute(eigenvalues, 8)
    assert shapes == [((64, 64, 64), np.complex128)]
    rows, columns = np.nonzero(stability.growth > 0)
    assert stability.reynolds[columns].min() > 5772
    assert stability.wavenumbers[rows].max() < 1.1
    assert stability.growth.max() < 0.02  # no spurious mode


def test_the_demo_fails_where_the_answers_are_wrong(cli, monkeypatch):
    right = poiseuille.orr_sommerfeld
    monkeypatch.setattr(poiseuille, "orr_sommerfeld", lambda *grid: right(*grid) * (1 + 1e-6))
    assert cli("demo --grid 8").err.endswith("do not agree with Orszag's\n")
    assert not Path("poiseuille.png").exists()


def test_the_picture(cli):
    pytest.importorskip("matplotlib")
    assert cli("demo --grid 8").status == 0
    assert Path("poiseuille.png").read_bytes().startswith(b"\x89PNG")


def test_bad_options(cli, without_matplotlib):
    assert cli("demo --plot map.png").refused("pip install matplotlib")
    assert cli("demo --grid 0").refused("--grid must be from 8 to 256")
