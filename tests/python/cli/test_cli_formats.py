"""MATLAB's files, safetensors, archives and pipes, each beside its clean twin."""

import bz2
import gzip
import io
import lzma
import os
import struct
import sys
import tarfile
import zlib
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
import scipy.io
import scipy.sparse

from shoal.cli import inputs
from shoal.cli.terminal import CommandError

A = np.array([[1.5, -2, 0], [0.25, 5, 0], [7, 0, 3]])
B = np.array([[1.0], [2], [4]])
STACK = np.random.default_rng(0).standard_normal((2, 4, 3, 3))


def written(write, *arguments, **options):
    stream = io.BytesIO()
    write(stream, *arguments, **options)
    return stream.getvalue()


def saved(name, content):
    Path(name).write_bytes(content)
    return name


def mat(by=b"MATLAB", options=None, **variables):
    content = written(scipy.io.savemat, variables, **options or {})
    banner = b"MATLAB 5.0 MAT-file, Platform: GLNXA64".ljust(116)
    return banner + content[116:] if by == b"MATLAB" else content


def mtx(a):
    return written(scipy.io.mmwrite, scipy.sparse.coo_array(a))


def tar(members, **options):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w", **options) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


COLLECTION = {"m/m_b.mtx": mtx(B), "m/._m.mtx": b"\0", "m/m.mtx": mtx(A), "m/m_notes.txt": b"x"}
COMPRESSED = {"do_compression": True}
FILES = {
    "a.npy": written(np.save, A),
    "a.npz": written(np.savez_compressed, A),
    "a.csv": written(np.savetxt, A, delimiter=","),
    "a.mm": mtx(A),
    "a.mtx.bz2": bz2.compress(mtx(A)),
    "a.MTX.XZ": lzma.compress(mtx(A)),
    "a.tar.gz": gzip.compress(tar(COLLECTION)),
    "a.tgz": gzip.compress(tar({"a.mtx": mtx(A)})),
    "a.tar": tar(COLLECTION),
    "v6.mat": mat(A=A),
    "v7.mat": mat(options=COMPRESSED, A=A),
    "sparse.mat": mat(A=scipy.sparse.csc_array(A)),
    "workspace.mat": mat(n=3, title="run", A=A),
    "problem.mat": mat(Problem={"name": "m", "A": scipy.sparse.csc_array(A), "b": B, "id": 7}),
    "a.safetensors": safetensors.numpy.save({"weight": A}),
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_by_name_and_from_standard_input(same, monkeypatch, name):
    same(f"lu {saved(name, FILES[name])}", A)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FILES[name])))
    same("lu -", A)
    assert sorted(os.listdir()) == sorted([name, "clean0.npy", "clean.npz", "out.npz"])


def test_a_pipe_that_has_a_path(same):
    reading, writing = os.pipe()
    os.write(writing, FILES["a.npz"])
    os.close(writing)
    same(f"lu /dev/fd/{reading}", A)
    os.close(reading)


def test_standard_input_is_read_once_and_within_a_limit(cli, monkeypatch):
    assert cli("solve - -").refused("only one of the files")
    monkeypatch.setattr(inputs, "host_memory", lambda: 2**21)
    with open("/dev/zero") as endless:
        monkeypatch.setattr(sys, "stdin", endless)
        assert cli("lu -").refused("standard input: too large")


@pytest.mark.parametrize("name", sorted(FILES.keys() - {"a.csv", "a.mm", "a.tar", "workspace.mat"}))
def test_a_cut_or_a_flipped_bit_gives_a_message_or_a_matrix(name):
    def read(content):
        try:
            return inputs.read_matrices(Path(saved(name, content)), None, small)
        except CommandError:
            return None

    def small(shape, dtype):
        inputs.check_memory(np.prod(shape, dtype=float), 100, "this test")

    whole, rng = FILES[name], np.random.default_rng(0)
    for place in rng.integers(len(whole), size=40):
        assert read(whole[:place]) is None
        flipped = bytearray(whole)
        flipped[place] ^= 1 << rng.integers(8)
        a = read(flipped)
        if name.endswith(("z", "z2", "XZ", "v7.mat")):  # these have checksums
            assert a is None or np.array_equal(a, A)


@pytest.mark.parametrize(("name", "b"), [("a.tar.gz", B), ("problem.mat", B[:, 0])])
def test_the_collections_right_hand_side(cli, same, name, b):
    saved(name, FILES[name])
    assert "skipped" in same(f"solve {name} {name}", A, b)
    assert "choose with --key-b from" in cli(f"eigh {name} {name}").err


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.mat", mat(first=A.T, second=A)),
        ("a.safetensors", safetensors.numpy.save({"first": -A, "second": A})),
        ("a.tar", tar({"first.mtx": mtx(-A), "second.mtx": mtx(A)})),
    ],
    ids=["mat", "safetensors", "tar"],
)
def test_several_arrays_need_a_key(cli, same, name, content):
    assert cli("lu", saved(name, content)).refused("choose with --key from: first, second")
    assert cli("lu --key third", name).refused("no array 'third'")
    assert same(f"lu {name} --key second", A) == ""


@pytest.mark.parametrize("a", [A * (1 + 2j), A.astype("f4"), A.astype("c8"), A.astype("i2"), A > 0])
def test_stored_types(same, a):
    same(f"lu {saved('a.mat', mat(A=a))}", a)
    if a.dtype != "c16":
        same(f"lu {saved('a.safetensors', safetensors.numpy.save({'a': a}))}", a)


def test_a_scalar_is_not_taken_for_the_matrix_beside_it(same):
    told = same(f"lu {saved('a.mat', mat(n=3, title='run', model={'K': A, 'by': 'me'}))}", A)
    assert told.startswith("read model.K, and skipped n\n")
    assert told.endswith("not an array of numbers: title, model.by")


def test_version_4_and_a_field_of_a_struct(same):
    same(f"lu {saved('a.mat', mat(b'', {'format': '4'}, A=A))}", A)
    same(f"lu {saved('a.mat', mat(other=-A, model={'K': A, 'M': A.T}))} --key model.K", A)


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.float16])
def test_half_precision_tensors_are_widened_exactly(same, dtype):
    half = STACK.astype(dtype)
    same(f"lu {saved('a.safetensors', safetensors.numpy.save({'a': half}))}", half.astype("f4"))


def test_bfloat16_in_a_process_that_has_not_heard_of_it(cli_process):
    saved("a.safetensors", safetensors.numpy.save({"a": A.astype(ml_dtypes.bfloat16)}))
    assert cli_process("det a.safetensors").field("determinant") == "24"


def test_matlabs_pages_are_the_matrices(cli, same):
    pages = np.moveaxis(STACK, (2, 3), (0, 1))
    assert "the pages a(:, :, k)" in same(f"lu {saved('a.mat', mat(A=pages))}", STACK)
    for axes, a in {"last": pages, "first": STACK}.items():
        saved("a.mat", mat(b"SciPy", A=a))
        assert cli("lu a.mat").refused("ambiguous; give --batch-axes last")
        same(f"lu a.mat --batch-axes {axes}", STACK)
        same("hessenberg a.mat", STACK)  # only one of the readings is square


def test_scipys_vector_is_a_row(same):
    same(f"solve {saved('a.mat', mat(A=A, b=B[:, 0]))} a.mat --key A --key-b b", A, B[:, 0])


def with_an_unknown_type(content):
    """SciPy's reader would look it up outside its table."""
    tag = struct.pack("=II", 9, A.nbytes)
    return content.replace(tag, struct.pack("=II", 0x7009, A.nbytes))


def swollen(content):
    """A 3 x 3 variable whose size is given as 2 GiB."""
    body = zlib.compress(struct.pack("=II", 14, 2**31) + content[136:] + bytes(2**20))
    return content[:128] + struct.pack("=II", 15, len(body)) + body


def claiming(size, kind=tarfile.REGTYPE):
    member = tarfile.TarInfo("a.mtx")
    member.size, member.type = size, kind
    return gzip.compress(member.tobuf(tarfile.GNU_FORMAT))


BANNER = b"%%MatrixMarket matrix coordinate real general\n"
BAD = {
    "save it with -v7": ("a.mat", b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(400)),
    "it holds no arrays of numbers": ("a.mat", mat(title="run", cells=np.array([A, "a"], object))),
    "of no known type": ("a.mat", with_an_unknown_type(mat(A=A))),
    "too large: it unpacks to over 0.25": ("a.mat", swollen(mat(A=A))),
    "too large: it needs": ("a.mat", mat(A=scipy.sparse.eye_array(60000, format="csc"))),
    "F8_E5M2": ("a.safetensors", safetensors.numpy.save({"a": A.astype(ml_dtypes.float8_e5m2)})),
    "not a safetensors file": ("a.safetensors", FILES["a.npy"]),
    "holds no Matrix Market file": ("a.tar", tar({"m/m.rb": b"x"})),
    "'m/m.mtx': truncated": ("a.tar", tar({"m/m.mtx": BANNER + b"2 2 1\n"})),
    "too large: it unpacks to over 0.5": ("a.tar.gz", claiming(2**40)),
    "a member's header claims": ("a.tar.gz", claiming(2**28, tarfile.GNUTYPE_LONGNAME)),
    "too many entries": ("a.mm.gz", gzip.compress(BANNER + b"1 1 1\n" + b"1 1 1\n" * 10**4)[:-8]),
    "hold no entry": (
        "a.mm.gz",
        gzip.compress(BANNER) + gzip.compress(b"%" * 10**5 + b"\n") * 10**4,
    ),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_or_swollen_file_is_refused_with_the_cause(cli, monkeypatch, cause):
    monkeypatch.setattr(inputs, "host_memory", lambda: 2**30)
    outcome = cli("lu", saved(*BAD[cause]))
    assert outcome.refused(cause), outcome
