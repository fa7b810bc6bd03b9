"""Files are read to the right values, or refused with the cause."""

import gzip
import io
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from shoal.cli import inputs
from shoal.cli.terminal import CommandError

BANNER = "%%MatrixMarket matrix coordinate real general\n"
CLEAN = BANNER + "2 2 3\n1 1 1.5\n2 1 -250\n2 2 1.25e-3\n"
MATRIX = [[1.5, 0], [-250, 1.25e-3]]


def read(path, key=None):
    return inputs.read_matrices(Path(path), key, lambda shape, dtype: None)


def saved(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def npy(a, **options):
    stream = io.BytesIO()
    np.save(stream, a, **options)
    return stream.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \n\n  "),
        CLEAN.replace(" ", "\t"),
        CLEAN.upper(),
        "\ufeff" + CLEAN,
        "\n" + CLEAN,
        CLEAN.replace("\n", "\n% M\xfcller\n").encode("latin-1"),
        CLEAN.replace("1.5", "+1.5 % a note"),
        CLEAN.replace("e-3", "D-03").replace("-250", "-.25d3"),
        CLEAN.replace("2 1 ", "2.0e+00 1.0e+00 "),
        CLEAN.replace("2 2 3", "2 2 4").replace("1.5", "1\n1 1 0.5"),
        BANNER.replace("coordinate", "array") + "2 2\n1.5\n-250\n0\n1.25e-3\n",
    ],
)
def test_matrix_market_as_people_save_it(content, capsys):
    assert read(saved("a.mtx", content)).tolist() == MATRIX
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("dtype", [int, float, complex])
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric", "hermitian"])
def test_reads_back_what_scipy_writes(sparse, dtype, symmetry):
    real, imaginary = np.random.default_rng(0).integers(-3, 4, (2, 5, 5))
    g = real + 1j * imaginary if dtype is complex else real.astype(dtype)
    a = g + {"general": 0, "symmetric": g.T, "skew-symmetric": -g.T}.get(symmetry, g.conj().T)
    if (sparse, dtype, symmetry) == (False, complex, "skew-symmetric"):
        # SciPy writes the diagonal here, which the format leaves out.
        entries = "".join(f"{z.real} {z.imag}\n" for z in a.T[np.triu_indices(5, 1)])
        saved("a.mtx", f"%%MatrixMarket matrix array complex skew-symmetric\n5 5\n{entries}")
    else:
        scipy.io.mmwrite("a.mtx", scipy.sparse.coo_array(a) if sparse else a, symmetry=symmetry)
    saved("a.mtx.gz", gzip.compress(Path("a.mtx").read_bytes()))
    assert np.array_equal(read("a.mtx"), a)
    assert np.array_equal(read("a.mtx.gz"), a)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mtx", "", "the file is empty"),
        ("a.mtx", "1 2\n3 4\n", "not a Matrix Market file"),
        ("a.mtx", "x" * 2**21, "line 1 is too long"),
        ("a.mtx", BANNER, "truncated"),
        ("a.mtx", CLEAN[:-12], "truncated: the header calls for 3 entries, found 2"),
        ("a.mtx", CLEAN[:-3], "truncated? The last line 5 is '2 2 1.25e'"),
        ("a.mtx", CLEAN + "1 2 1\n", "too many entries"),
        ("a.mtx", CLEAN.replace("1.5", "1,5"), "line 3 is '1 1 1,5'"),
        ("a.mtx", CLEAN.replace("1.5", "1.5 2"), "line 3 is '1 1 1.5 2'"),
        ("a.mtx", CLEAN.replace("-250", "-250kg"), "line 4 is"),
        ("a.mtx", CLEAN.replace("2 1 ", "2 0 "), "entry 2 is at (2, 0)"),
        ("a.mtx", CLEAN.replace("2 1 ", "3 1 "), "entry 2 is at (3, 1)"),
        ("a.mtx", CLEAN.replace("2 1 ", "2 1.5 "), "entry 2 is at (2, 1.5)"),
        ("a.mtx", CLEAN.replace("2 2 3", "2 2"), "expected the sizes"),
        ("a.mtx", CLEAN.replace("2 2 3", "-2 -2 3"), "expected the sizes"),
        ("a.mtx", CLEAN.replace("real", "quaternion"), "quaternion"),
        ("a.mtx", CLEAN.replace("2 2 3", "2 3 3"), "not square: 2 x 3"),
        ("a.mtx", BANNER + "65537 65537 0\n", "the limit is 65,536"),
        ("a.mtx", BANNER + f"2 2 {10**30}\n1 1 1\n", "too large"),
        ("a.mtx", BANNER.replace("general", "skew-symmetric") + "2 2 1\n2 2 1\n", "at (2, 2)"),
        ("a.mtx", BANNER.replace("general", "symmetric") + "2 2 2\n1 2 1\n2 1 1\n", "both sides"),
        ("a.mtx.gz", CLEAN, "Not a gzipped file"),
        ("a.mtx.gz", gzip.compress(CLEAN.encode())[:-6], "truncated or damaged"),
        ("a.npy", CLEAN, "not a NumPy array"),
        ("a.npy", npy(np.eye(4))[:-1], "truncated"),
        ("a.npy", npy(np.eye(4)) * 2, "bytes follow the array"),
        ("a.npy", npy(np.ones(4)), "got shape (4,)"),
        ("a.npy", npy(np.ones((4, 2, 3))), "not square: 2 x 3"),
        ("a.npy", npy(np.array([["a"]])), "not numbers"),
        ("a.npy", npy(np.array([[None]]), allow_pickle=True), "object values, not numbers"),
        ("a.npz", npy(np.eye(2)), "truncated or damaged"),
        ("a.bin", b"\x01\x02\0", "unknown file type"),
        ("a.xlsx", b"PK\x03\x04\0", "save the sheet as CSV"),
        ("a.pkl", pickle.dumps(MATRIX), "pickles are never loaded"),
    ],
    ids=lambda value: ascii(value)[-24:],
)
def test_a_bad_file_gets_one_line_with_the_cause(cli, name, content, cause):
    outcome = cli("eig", saved(name, content))
    assert outcome.refused(cause), outcome
    assert name in outcome.err


def test_a_missing_file_and_a_folder(cli):
    assert cli("eig absent.mtx").refused("absent.mtx: No such file")
    assert cli("eig .").refused("Is a directory")


@pytest.mark.parametrize("name", ["a.mtx", "a.mtx.gz", "a.npy", "a.npz"])
def test_no_cut_of_a_file_passes_in_silence(name, capsys):
    archive = io.BytesIO()
    np.savez_compressed(archive, MATRIX)
    whole = {
        "a.mtx": CLEAN.encode(),
        "a.mtx.gz": gzip.compress(CLEAN.encode()),
        "a.npy": npy(MATRIX),
        "a.npz": archive.getvalue(),
    }[name]
    for length in range(len(whole)):
        try:
            read(saved(name, whole[:length]))
        except CommandError:
            continue
        assert name == "a.mtx"
        assert "no newline at the end" in capsys.readouterr().err


def test_a_last_line_with_no_newline_is_read():
    assert read(saved("a.mtx", CLEAN.rstrip())).tolist() == MATRIX


def test_memory_is_checked_before_the_entries_are_read(cli, monkeypatch):
    monkeypatch.setattr(inputs, "host_memory", lambda: 2**30)
    saved("a.mtx", BANNER + "60000 60000 1\nnever read\n")
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12, 3, 3)}
    with open("a.npy", "wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
    scipy.sparse.save_npz("a.npz", scipy.sparse.eye_array(60000, format="csr"))
    for name in ("a.mtx", "a.npy", "a.npz"):
        assert cli("eig", name).refused("too large: it needs about")


def test_an_archive_of_several_arrays_needs_a_key(cli):
    np.savez("a.npz", first=np.eye(2), second=MATRIX)
    assert cli("eig a.npz").refused("choose with --key from: first, second")
    assert cli("eig a.npz --key third").refused("no array 'third'")
    assert cli("eig", saved("a.mtx", CLEAN), "--key", "first").refused("--key")
    assert read("a.npz", "second").tolist() == MATRIX


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "dia", "bsr"])
def test_scipy_sparse_archives(layout):
    scipy.sparse.save_npz("a.npz", scipy.sparse.coo_array(np.array(MATRIX)).asformat(layout))
    assert read("a.npz").tolist() == MATRIX


def test_a_sparse_archive_with_a_wild_index(cli):
    np.savez("a.npz", format="csr", shape=[2, 2], data=[1.0], indices=[10**8], indptr=[0, 1, 1])
    assert cli("eig a.npz").refused("must be < 2")


@pytest.mark.parametrize(
    ("stored", "precision", "computed"),
    [
        ("bool", "", "float64"),
        ("int16", "", "float64"),
        ("float16", "", "float32"),
        (">f4", "", "float32"),
        (">c16", "", "complex128"),
        ("float64", "--precision single", "float32"),
        ("complex64", "--precision double", "complex128"),
        ("longdouble", "--precision double", "float64"),
    ],
)
def test_stored_types(cli, stored, precision, computed):
    np.save("a.npy", np.asfortranarray([[1, 1], [0, 0]], stored))
    assert cli(f"hessenberg a.npy -o h.npz {precision}").status == 0
    with np.load("h.npz") as results:
        assert results["h"].dtype == computed
        assert results["h"].tolist() == [[1, 1], [0, 0]]


@pytest.mark.parametrize("scale", [1e60, 1e-60])
def test_single_precision_is_refused_where_it_would_lose_the_matrix(cli, scale):
    np.save("a.npy", scale * np.eye(2))
    assert cli("eig a.npy --precision single").refused("out of the range of float32")


def test_public_files_agree_with_scipy_and_with_their_expansions(public_data):
    paths = sorted((public_data / "mm-format").rglob("*.mtx"))
    assert len(paths) > 70
    for path in paths:
        banner, *lines = path.read_text().splitlines()
        if "vector" in banner:
            with pytest.raises(CommandError, match="vector, not a matrix"):
                read(path)
            continue
        text = "\n".join([banner, *(line for line in lines if not re.match(r"\s*%", line)), ""])
        expected = scipy.io.mmread(io.StringIO(text), spmatrix=False)
        expected = expected.toarray() if scipy.sparse.issparse(expected) else expected
        if expected.shape[0] != expected.shape[1]:
            with pytest.raises(CommandError, match="not square"):
                read(path)
            continue
        if "skew" in banner.lower() and expected.diagonal().any():
            with pytest.raises(CommandError, match="the diagonal is not zero"):
                read(path)
            continue
        assert np.array_equal(read(path), expected), path
        if (twin := path.with_stem(f"{path.stem}_general")).exists():
            assert np.array_equal(read(path), read(twin)), path
