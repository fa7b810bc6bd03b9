"""When the build asks for NVIDIA's compiler wheels, with a script standing in for the driver."""

import runpy
from pathlib import Path

import pytest

MODULE = runpy.run_path(str(Path(__file__).parents[2] / "cmake" / "nvcc_wheels.py"))
choose, requirements = MODULE["choose"], MODULE["requirements"]
SETTINGS = ("CUDACXX", "CUDA_PATH", "CMAKE_ARGS", "SKBUILD_CMAKE_ARGS", "SKBUILD_CMAKE_DEFINE")


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Adds a program that prints a text to a PATH that has nothing else."""
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in SETTINGS:
        monkeypatch.delenv(name, raising=False)

    def add(name, text=""):
        (tmp_path / name).write_text(f"#!/bin/sh\necho '{text}'\n")
        (tmp_path / name).chmod(0o755)

    return add


def test_a_driver_without_nvcc_gets_the_wheels_for_the_gpus_that_they_serve(program):
    program("nvidia-smi", "580.95.05, 12.0\n580.95.05, 7.0\n580.95.05, 7.5")
    assert choose({}).architectures == (75, 120)
    assert "nvidia-cuda-nvcc==13.0.*" in requirements({})
    program("nvcc")
    assert requirements({}) == []


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (None, "no NVIDIA driver"),
        ("No devices were found", "No devices were found"),
        ("550.54.15, 8.0", "need driver 580, not 550"),
        ("580.95.05, 7.0", "cannot compile for sm_70"),
    ],
)
def test_nothing_is_asked_for_that_could_not_run(program, answer, reason):
    if answer:
        program("nvidia-smi", answer)
    assert requirements({}) == []
    assert reason in choose({}).why_not


@pytest.mark.parametrize(
    ("settings", "variables"),
    [
        ({"cmake.define.SHOAL_CUDA": "OFF"}, {}),
        ({"skbuild.cmake.args": ["-GNinja", "-DSHOAL_CUDA:STRING=off"]}, {}),
        ({"cmake.define.SHOAL_CUDA": "ON"}, {"CMAKE_ARGS": "-DSHOAL_HIP=ON -D SHOAL_CUDA=0"}),
        ({}, {"SKBUILD_CMAKE_DEFINE": "SHOAL_CUDA=OFF;SHOAL_HIP=ON"}),
        ({}, {"CMAKE_ARGS": "-DCMAKE_CUDA_COMPILER=/opt/cuda/bin/nvcc"}),
        ({}, {"CUDACXX": "/opt/cuda/bin/nvcc"}),
    ],
)
def test_the_users_choice_is_kept(program, monkeypatch, settings, variables):
    program("nvidia-smi", "580.95.05, 9.0")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert requirements(settings) == []
