"""`shoal eig`, `schur`, `hessenberg` and `info`, and what all factorizing commands share."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import shoal
from shoal.cli import problems, terminal

ROTATION = np.array([[1.0, -2, 0], [2, 1, 0], [0, 0, -3]])  # eigenvalues 1 + 2i, 1 - 2i, -3


def load(name="out.npz"):
    with np.load(name) as archive:
        return dict(archive)


@pytest.fixture
def stack():
    a = np.random.default_rng(1).standard_normal((2, 5, 6, 6))
    np.save("a.npy", a)
    return a


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("eig", "w v"),
        ("eig --left", "w vl vr"),
        ("eig --values-only", "w"),
        ("schur", "t z"),
        ("hessenberg", "h q"),
    ],
)
def test_results_of_a_stack(cli, stack, device_name, monkeypatch, command, names):
    monkeypatch.setattr(problems, "_matrices_per_call", lambda extent, device: 4)
    outcome = cli(f"{command} a.npy -o out.npz --backend native --device {device_name}")
    assert (outcome.status, outcome.err) == (0, "")
    assert outcome.field("input") == "a.npy: 10 matrices, 6 x 6, float64"
    assert outcome.field("device").startswith(device_name)
    assert outcome.field("route").startswith("native, ")
    assert "LAPACK" not in outcome.field("route")

    results = load()
    assert set(results) == {"format_version", "operation", "info", *names.split()}
    assert results["format_version"] == 1
    assert np.array_equal(results["info"], np.zeros((2, 5)))
    first, last = results[names[0]], results[names.split()[-1]]
    if names == "w":
        assert np.allclose(first.prod(axis=-1), np.linalg.det(stack))
    else:
        assert np.allclose(
            stack @ last, last @ first if first.ndim == 4 else last * first[:, :, None]
        )
        assert 0 < float(outcome.field("worst residual").split()[0]) < 30


def test_the_route_shown_is_the_one_asked_for(cli, stack):
    kernel = shoal.explain(shoal.linalg.eig, stack, backend="vendor").kernel
    assert cli("eig a.npy --device cpu --backend vendor").field("route") == f"vendor, {kernel}"
    assert cli("schur a.npy --device cpu --backend magma").refused("schur: ")


def test_auto_takes_the_gpu(cli, stack, gpu_name):
    assert cli("eig a.npy").field("device").startswith(gpu_name)


def test_an_absent_device(cli, stack):
    assert cli("eig a.npy --device cuda:99").refused("there is no device cuda:99")


@pytest.mark.parametrize("command", ["eig", "schur"])
@pytest.mark.parametrize("scale", [1, 1e300, 1e-300])
def test_the_summary_at_any_scale(cli, command, scale):
    np.save("a [bold].npy", scale * ROTATION)
    outcome = cli(command, "a [bold].npy")
    assert outcome.field("input").startswith("a [bold].npy: 1 matrix")
    assert outcome.field("largest eigenvalue") == f"{-3 * scale:g}"
    assert outcome.field("rightmost eigenvalue") == f"{scale:g} + {2 * scale:g}i"
    assert float(outcome.field("worst residual").split()[0]) < 30


@pytest.mark.parametrize("command", ["eig", "schur", "hessenberg", "eigh", "svd"])
@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 0), (1, 1), (3, 3)])
def test_empty_and_zero_matrices(cli, device_name, command, shape):
    np.save("a.npy", np.zeros(shape))
    outcome = cli(f"{command} a.npy -o out.npz --device {device_name}")
    assert outcome.status == 0
    assert "warning" not in outcome.out
    assert load()["info"].shape == shape[:-2]


@pytest.mark.parametrize("command", ["eig", "schur", "hessenberg", "eigh --triangle upper", "svd"])
def test_failed_matrices_are_named_and_spare_old_results(cli, stack, device_name, command):
    stack[1, 3, 2, 2] = np.nan
    np.save("a.npy", stack)
    Path("out.npz").write_text("old")
    line = f"{command} a.npy -o out.npz --device {device_name}"
    outcome = cli(line)
    assert outcome.refused("NaN or infinity in the input at [1, 3]")
    assert outcome.field("failed") == "1 of 10"
    assert float(outcome.field("worst residual").split()[0]) < 30
    assert Path("out.npz").read_text() == "old"

    assert cli(line, "--keep-failed").refused("[1, 3]")
    assert np.argwhere(load()["info"]).tolist() == [[1, 3]]


@pytest.mark.parametrize("command", ["eig", "eigh", "svd"])
def test_a_value_that_overflows_is_a_failure(cli, command):
    np.save("a.npy", np.full((3, 3), 1e308))
    assert cli(command, "a.npy").refused("the result is not finite")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o a.npz", "it is the input file"),
        ("-o link.npz", "it is the input file"),
        ("-o absent/out.npz", "No such file"),
        ("-o .", "not a regular file"),
        ("-o out.txt", "must end in .npz"),
    ],
)
def test_a_bad_output_path_is_found_before_the_input_is_read(cli, options, cause):
    Path("a.npz").write_text("never read")
    Path("link.npz").symlink_to("a.npz")
    assert cli(f"eig a.npz {options}").refused(cause)
    assert Path("a.npz").read_text() == "never read"


def test_a_missing_matplotlib_is_found_before_the_input_is_read(cli, without_matplotlib):
    assert cli("eig absent.npy --plot w.png").refused("pip install matplotlib")


def test_one_file_that_cannot_be_written_spares_the_other(cli, stack, monkeypatch):
    pytest.importorskip("matplotlib")

    def fill_the_disk(_figure, path):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", fill_the_disk)
    for name in ("out.npz", "w.png"):
        Path(name).write_text("old")
    assert cli("eig a.npy -o out.npz --plot w.png").refused("cannot write w.png: No space")
    assert Path("out.npz").read_text() == Path("w.png").read_text() == "old"
    assert sorted(os.listdir()) == ["a.npy", "out.npz", "w.png"]


def test_replacing_a_file_keeps_its_mode_and_links_to_it(cli, stack):
    Path("out.npz").touch(mode=0o600)
    Path("link.npz").symlink_to("out.npz")
    assert cli("eig a.npy -o link.npz").status == 0
    assert load()["operation"] == "eig"
    assert Path("out.npz").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("command", "scale"), [("eig", 1), ("schur", 5e307), ("eig", 0)])
def test_plot(cli, command, scale):
    pytest.importorskip("matplotlib")
    np.save("$a_$.npy", scale * ROTATION)
    assert cli(f"{command} $a_$.npy --plot w.png").status == 0
    assert Path("w.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("command", "diagonals", "drawn", "axis"),
    [
        ("eigh", [[3, -1e4, 2]], [-1e4, 2, 3], "linear"),
        ("eigvalsh", [[1, 1e4], [2, 2e4], [6, 6e4], [1, np.nan]], [2, 2e4], "log"),
        ("svd", [[0, 1e-3, -5]], [5, 1e-3, 0], "log"),
        ("svdvals", [[1.5e308, 1e308]], [1.5, 1], "linear"),
        ("svd", [[0, 0]], [0, 0], "linear"),
        ("svd", [[np.nan]], [], "linear"),
    ],
)
def test_a_plot_of_sorted_values(cli, monkeypatch, command, diagonals, drawn, axis):
    figures, saved = pytest.importorskip("matplotlib.figure").Figure, []
    save = figures.savefig
    monkeypatch.setattr(figures, "savefig", lambda *given: (saved.append(given[0]), save(*given)))
    np.save("a.npy", [np.diag(diagonal) for diagonal in diagonals])
    cli(f"{command} a.npy --plot w.svg --keep-failed")
    assert "<svg" in Path("w.svg").read_text()
    (axes,) = saved[0].axes
    assert [y for line in axes.lines for y in line.get_ydata()] == pytest.approx(drawn)
    assert axes.get_yscale() == axis


def test_a_log_gets_lines_of_progress(stack, monkeypatch, capsys):
    monkeypatch.setattr(terminal, "_SECONDS_BETWEEN_LOG_LINES", 0)
    monkeypatch.setattr(problems, "_matrices_per_call", lambda extent, device: 4)
    assert shoal.cli.main(["eig", "a.npy"]) == 0
    assert "eig, 8 of 10 done" in capsys.readouterr().err


def test_ctrl_c_ends_a_native_call_and_spares_old_results():
    np.save("a.npy", np.random.default_rng(0).standard_normal((2000, 2000)))
    Path("out.npz").write_text("old")
    script = (
        "import signal, shoal.cli.terminal\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "shoal.cli.terminal._SECONDS_BETWEEN_LOG_LINES = 0\n"
        "shoal.cli.main('eig a.npy -o out.npz --backend native --device cpu'.split())"
    )
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, text=True) as run:
        next(line for line in run.stderr if line.startswith("shoal: eig"))
        run.send_signal(signal.SIGINT)
        rest = run.stderr.read()
    assert run.returncode == -signal.SIGINT
    assert rest.endswith("shoal: interrupted\n")
    assert "Traceback" not in rest
    assert Path("out.npz").read_text() == "old"
    assert sorted(os.listdir()) == ["a.npy", "out.npz"]


def test_info_shows_everything_that_the_library_reports(cli_process):
    outcome = cli_process("info")
    assert outcome.status == 0
    assert f"shoal {shoal.__version__}" in outcome.out
    system = shoal.system()
    for device in system.devices:
        assert device.name in outcome.out
    for backend in system.backends:
        assert outcome.field(backend.platform)
        assert backend.detail[:60] in outcome.out
    for library in system.libraries:
        assert outcome.field(library.name).startswith("found" if library.found else "not found")
    on_the_cpu = outcome.out.partition("auto on cpu, float64")[2].partition("\neigh ")[2]
    assert on_the_cpu.split()[:2] == ["native", "vendor"]
