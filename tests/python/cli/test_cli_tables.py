"""A table gives the result of its clean twin, or a line that names the cause."""

import bz2
import gzip
import io
from pathlib import Path

import numpy as np
import pytest

from shoal.cli import inputs

A = np.array([[1234.5, -2.25, 3], [0.125, 5, -6.5], [7, 8, 0.001]])
CLEAN = "1234.5,-2.25,3\n0.125,5,-6.5\n7,8,0.001\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
TABS, SPACES = CLEAN.replace(",", "\t"), CLEAN.replace(",", " ")
Z = np.array([[1 + 2j, -3.5], [-1e-3j, 4 - 1j]])


def saved(content, name="a.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def savetxt(a, **options):
    text = io.StringIO()
    np.savetxt(text, a, **options)
    return text.getvalue()


def prefixed(text, *labels):
    return "".join(f"{a}{b}\n" for a, b in zip(labels, text.splitlines(), strict=True))


def indexed(text, separator=","):
    return prefixed(text, *(f"{i}{separator}" for i in range(text.count("\n"))))


def short(value):
    return ascii(value)[1:28]


HEADER, BOTH = "the heading on line 1", "the heading on line 1, the index column"
FORMS = [
    (CLEAN, ""),
    (CLEAN.rstrip(), ""),
    (CLEAN.replace("\n", "\r"), ""),
    (CLEAN.replace(",", ", "), ""),
    (CLEAN.replace(",", ",\t"), ""),
    (CLEAN.replace(",", ";"), ""),
    (CLEAN.replace("-", "\N{MINUS SIGN}"), ""),
    (TABS, ""),
    (SPACES.replace("0.001", "1D-3"), ""),
    (SPACES.replace(".", ","), ""),
    (prefixed(SPACES, "\t", "\t", "\t"), ""),
    # NumPy
    (savetxt(A), ""),
    (savetxt(A, fmt="%12.4f"), ""),
    (savetxt(A, delimiter=",", header="x,y,z", footer="1,2,3"), "2 comment lines"),
    (savetxt(A, header="x y z", comments=""), HEADER),
    # pandas and R
    (",0,1,2\n" + indexed(CLEAN), BOTH),
    (";0;1;2\n" + indexed(GERMAN, ";"), BOTH),
    ("\t0\t1\t2\n" + indexed(TABS, "\t"), BOTH),
    (",x,y,z\n" + indexed(CLEAN), BOTH),
    (",2019,2020,2021\n" + indexed(CLEAN), BOTH),
    (",0,1,2\n" + prefixed(CLEAN, "7,", "2,", "9,"), BOTH),
    (",10,20,30\n" + indexed(CLEAN), BOTH),
    (",400,410,420\n" + prefixed(CLEAN, "7,", "2,", "9,"), BOTH),
    (",1,5,10\n" + prefixed(CLEAN, "1990,", "2001,", "2003,"), BOTH),
    ("2024-01-01,2024-01-02,2024-01-03\n" + CLEAN, HEADER),
    (",,x,y,z\n" + prefixed(indexed(CLEAN), "p,", "p,", "q,"), BOTH),
    (",p,p,q\n,0,1,0\n" + indexed(CLEAN), "the heading on lines 1 to 2, the index column"),
    ("p,p,p\n0,1,2\n" + savetxt(A, fmt="%s", delimiter=","), "the heading on lines 1 to 2"),
    ("index,0,1,2\n" + indexed(CLEAN), BOTH),
    ("Unnamed: 0,x,y,z\n" + indexed(CLEAN), BOTH),
    ("region,x,y,z\n" + prefixed(CLEAN, "EU,", "NA,", '"Asia, east",'), BOTH),
    ("day,x,y,z\n" + prefixed(CLEAN, *(f"2024-01-0{d} 10:00:00," for d in "123")), BOTH),
    ("period,x,y,z\n" + prefixed(CLEAN, "2020Q1,", "2020-04,", "2020-W30,"), BOTH),
    ('"","V1","V2","V3"\n' + prefixed(CLEAN, '"1",', '"2",', '"3",'), BOTH),
    (prefixed(CLEAN, "a,", "b,", "c,"), "the index column"),
    ("0,1,2\n" + savetxt(A, fmt="%s", delimiter=","), HEADER),
    # MATLAB and Octave
    (TABS.replace("\n", "\t\n"), "1 empty column"),
    ("Var1,Var2,Var3\n" + CLEAN, HEADER),
    ("A =\n\n" + SPACES, f"{HEADER}, 1 empty row"),
    ("# name: A\n# type: matrix\n" + SPACES + "\n\n", "2 comment lines"),
    # Excel
    ("\ufeff" + CLEAN.replace("\n", "\r\n"), ""),
    (GERMAN, ""),
    ("sep=;\n" + GERMAN, ""),
    (TABS.replace("\n", "\r\n").encode("utf-16"), ""),
    (("Größe;µ;x\n" + GERMAN).encode("cp1252"), HEADER),
    (GERMAN.replace("1234", "1.234"), ""),
    (GERMAN.replace("1234", "1\xa0234"), ""),
    (CLEAN.replace("1234.5", '"1,234.5"'), ""),
    ("".join('"' + line.replace(";", '","') + '"\n' for line in GERMAN.split()), ""),
    ('"mass\n(kg)",y,z\n' + CLEAN, HEADER),
    ("Run 3, day 2;;\n;;\nx;y;z\n" + GERMAN + ";;\n", "the heading on lines 1 to 3, 2 empty rows"),
    (",,,\n" + prefixed(CLEAN, ",", ",", ","), "1 empty column, 1 empty row"),
    ("Stiffness, in kN\n" + CLEAN, HEADER),
    ("Table 1\n" + SPACES, HEADER),
    (CLEAN.replace("\n", "\n\n"), "2 empty rows"),
]


@pytest.mark.parametrize(("content", "skipped"), FORMS, ids=short)
def test_a_table_as_people_save_it(same, content, skipped):
    # LU takes any shape, so the shape cannot help the reader.
    assert same(f"lu {saved(content)}", A) == (skipped and f"skipped {skipped}")


@pytest.mark.parametrize(
    "content",
    [
        savetxt(Z),
        savetxt(Z, delimiter=","),
        "(1+2j),(-3.5+0j)\n-0.001j,(4+-1j)\n",
        "1+2i,-3.5+0i\n0-0.001i,4-1i\n",
        "1+2i;-3,5\n-1E-03i;4-i\n",
        "   1.0 + 2.0i  -3.5 + 0.0i\n   0.0 - 0.001i   4.0 - 1.0i\n",
        "i,j\n1.0 + 2.0im,-3.5\n-0.001im,4.0 - 1.0im\n",
    ],
    ids=short,
)
def test_complex_entries(same, content):
    same(f"lu {saved(content)}", Z)


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("a.tsv", bytes),
        ("a.dat", bytes),
        ("a.mat", bytes),
        ("a.txt.gz", gzip.compress),
        ("a", bz2.compress),
    ],
)
def test_any_name_and_compression(same, name, pack):
    same(f"lu {saved(pack(TABS.encode()), name)}", A)


@pytest.mark.parametrize(
    ("content", "flag", "meanings"),
    [
        ("0,1\n5,7\n6,9\n", "skip-rows", {1: [[5, 7], [6, 9]], 0: [[0, 1], [5, 7], [6, 9]]}),
        ("2019,2020\n5,7\n", "skip-rows", {1: [[5, 7]], 0: [[2019, 2020], [5, 7]]}),
        ("k,1,2\na,5,7\n", "skip-rows", {1: [[5, 7]], 0: [[1, 2], [5, 7]]}),
        ("0,5\n1,7\n", "skip-columns", {1: [[5], [7]], 0: [[0, 5], [1, 7]]}),
        ("t,y\n1,5\n2,7\n", "skip-columns", {1: [[5], [7]], 0: [[1, 5], [2, 7]]}),
        ('"V1"\n"1" 5\n"2" 7\n', "skip-columns", {1: [[5], [7]], 0: [[1, 5], [2, 7]]}),
        ("1,234;5\n", "decimal", {"comma": [[1.234, 5]], "point": [[1234, 5]]}),
        ("1.234;5\n", "decimal", {"comma": [[1234, 5]], "point": [[1.234, 5]]}),
        ('"1,234",5\n', "decimal", {"comma": [[1.234, 5]], "point": [[1234, 5]]}),
        ("-0,5\n3,5\n", "decimal", {"comma": [[-0.5], [3.5]], "point": [[-0.0, 5], [3, 5]]}),
        ("4,05\n3,5\n", "decimal", {"comma": [[4.05], [3.5]], "point": [[4, 5], [3, 5]]}),
    ],
    ids=short,
)
def test_an_ambiguous_table_is_left_to_the_user(cli, same, content, flag, meanings):
    outcome = cli("lu", saved(content))
    assert outcome.refused("ambiguous"), outcome
    for value, a in meanings.items():
        assert f"--{flag} {value} " in outcome.err
        same(f"lu a.csv --{flag} {value}", a)


@pytest.mark.parametrize(
    ("content", "a", "skipped"),
    [
        ("0,1\n5,7\n6,9\n", [[5, 7], [6, 9]], HEADER),
        ("0,1\n1,0\n", [[0, 1], [1, 0]], ""),
        ("0,1\n2.0,3.5\n", [[0, 1], [2, 3.5]], ""),
        (indexed(CLEAN), A, "the index column"),
        ("node,x,y,z\n" + indexed(CLEAN), A, BOTH),
        (" 0 1 2\n" + indexed(SPACES, " "), A, BOTH),
        ("Test matrix\n1 4 7\n2 5 8\n3 6 0\n", [[1, 4, 7], [2, 5, 8], [3, 6, 0]], HEADER),
    ],
    ids=short,
)
def test_a_square_shape_settles_it(same, content, a, skipped):
    assert same(f"hessenberg {saved(content)}", a) == (skipped and f"skipped {skipped}")


@pytest.mark.parametrize(
    "content",
    [
        "0\n1.5\n-2\n",
        "0,1.5,-2\n",
        "0\n0\n1.5\n-2\n",
        ",0\n0,0\n1,1.5\n2,-2\n",
        "Load case\n0\n1.5\n-2",
    ],
    ids=short,
)
def test_a_right_hand_side_is_a_vector(same, content):
    same(f"solve {saved(CLEAN)} {saved(content, 'b.csv')}", A, [0, 1.5, -2])


def test_a_column_with_decimal_commas_is_not_taken_for_two(cli, same):
    line = f"solve {saved(GERMAN)} " + saved("Load, kN\nb\n4,5\n-2,25\n3,5\n", "b.csv")
    assert cli(line).refused("give --decimal-b comma if it is one number")
    same(f"{line} --decimal-b comma", A, [4.5, -2.25, 3.5])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("1234.5", ""), "line 1, column 1 is empty"),
        (",2\n2,5\n", "line 1, column 1 is empty"),
        (",1\n1,5\n", "line 1, column 1 is empty"),
        (CLEAN.replace(",5,", ",,"), "line 2, column 2 is empty"),
        (TABS.replace("\t5\t", "\t\t"), "line 2, column 2 is empty"),
        (TABS.replace("7\t", "\t"), "line 3, column 1 is empty"),
        ("x,y,z\n1.5,2,\n3,4,\n", "line 2, column 3 is empty"),
        (CLEAN.replace(",3\n", "\n"), "line 1 has 2 and line 2 has 3 cells"),
        (CLEAN + "9\n", "line 1 has 3 and line 4 has 1 cells"),
        (SPACES + "9\n", "line 1 has 3 and line 4 has 1 cells"),
        ("a,1\nb,2,3\nc,4,5\n", "differ in length"),
        ("1.0e+03 *\n" + SPACES, "differ in length"),
        (CLEAN + "x,y,z\n" + CLEAN, "line 4, column 1 is 'x'"),
        (CLEAN.replace("1234.5", "#DIV/0!"), "is '#DIV/0!', which is not a number"),
        (GERMAN.replace("0,125", "#NV"), "is '#NV'"),
        ("NA,NA,NA\n" + CLEAN, "line 1, column 1 is 'NA'"),
        ("1kg,2kg,3kg\n" + CLEAN, "is '1kg'"),
        ("x,y\n1,5,2,5\n3,5,4,25\n", "line 1 names 2 columns and line 2 has 4 cells"),
        ("x,y\n1,234.5,2\n3,456.7,8\n", "put quotes around numbers that have commas"),
        (prefixed(CLEAN, "a,", "% change,", "c,"), "line 2 may be a comment, or a row"),
        ("[[1, 2], [3, 4]]\n", "with no brackets"),
        ("$1,2\n$3,4\n", "is '$1'"),
        ("k,x,y\na,about 2,3\nb,4,5\n", "is 'about 2'"),
        ("k,x,y\na,2,3\nb,4,5\nTotal,6,8\n", "line 4 holds totals"),
        (CLEAN.replace("-2.25", "(2.25)"), "is '(2.25)'"),
        (CLEAN.replace("1234.5", "1_0"), "is '1_0'"),
        ("1 200;\n3 400;\n", "is '1 200'"),
        (GERMAN.replace("-6,5", "-6.5"), "is '-6.5', whose decimal mark"),
        (savetxt(Z, fmt=["%g %+gj"] * 2), "one complex number or two"),
        ('"' + CLEAN, "line 1 has bad quotes"),
        ("# name: S\n# type: sparse matrix\n1 1 5\n", "save it with -v7"),
        ("# nothing\n\n", "it holds no numbers"),
        ("x,y\n", "not a number"),
    ],
    ids=short,
)
def test_a_damaged_table_is_refused_with_the_place(cli, content, cause):
    outcome = cli("lu", saved(content))
    assert outcome.refused(cause), outcome


@pytest.mark.parametrize(
    ("content", "flag"),
    [
        ("1,2,3\n" + CLEAN, "--skip-rows 1"),
        (prefixed(CLEAN, "0.5,", "1,", "1.5,"), "--skip-columns 1"),
    ],
    ids=short,
)
def test_labels_that_a_clean_file_could_have_as_entries_are_pointed_out(cli, same, content, flag):
    outcome = cli("lu", saved(content))
    assert "warning: if " in outcome.err
    assert outcome.err.endswith(f"give {flag}\n")
    assert cli("hessenberg a.csv").refused(f"give {flag}\n")
    assert "warning" not in same(f"lu a.csv {flag}", A)


FLOATS = np.array([[0.125, -2.25, 3], [1.375, 5.625, -6.875], [7.125, 8.875, 0.001]])
WHOLE = np.array([[4, -2, 3], [1, 5, -6], [7, 8, 0]])
PANDAS, EXCEL, INTEGERS = (
    savetxt(a, fmt=fmt, delimiter=",") for a, fmt in [(FLOATS, "%s"), (FLOATS, "%g"), (WHOLE, "%d")]
)


def beside(text, labels):
    return prefixed(text, *(f"{label}," for label in labels.split()))


@pytest.mark.parametrize(
    ("content", "flag", "a"),
    [
        (beside(PANDAS, "7 2 9"), "--skip-columns 1", FLOATS),
        (beside(EXCEL, "10432 977 20511"), "--skip-columns 1", FLOATS),
        (beside(INTEGERS, "2001 2001 1995"), "--skip-columns 1", WHOLE),
        (beside(INTEGERS, "1001 1002 1003"), "--skip-columns 1", WHOLE),
        ("store,x,y,z\n" + beside(PANDAS, "7 2 9"), "--skip-columns 1", FLOATS),
        ("store_id,x,y,z\n" + beside(INTEGERS, "7 2 9"), "--skip-columns 1", WHOLE),
        ("time,x,y,z\n" + beside(EXCEL, "0 0.5 0.75"), "--skip-columns 1", FLOATS),
        ("store,2019,2020,2022\n" + beside(INTEGERS, "7 2 9"), "--skip-columns 1", WHOLE),
        (",Year,x,y,z\n" + indexed(beside(EXCEL, "2001 2002 2003")), "--skip-columns 2", FLOATS),
        ("k,t,x,y,z\n" + beside(EXCEL, "p,2001 p,2002 q,2001"), "--skip-columns 2", FLOATS),
        (beside(INTEGERS, "p,0 p,1 q,0"), "--skip-columns 2", WHOLE),
        ("10,20,30\n" + savetxt(A, delimiter=","), "--skip-rows 1", A),
        ("2020,2010,1990\n" + INTEGERS, "--skip-rows 1", WHOLE),
        ("400,410,420\n" + INTEGERS, "--skip-rows 1", WHOLE),
        ("400.5,401,401.5\n" + INTEGERS, "--skip-rows 1", WHOLE),
        ("1,5,10\n" + EXCEL, "--skip-rows 1", FLOATS),
        ("0.5,1.0,2.5\n" + PANDAS, "--skip-rows 1", FLOATS),
        ("k,1990,2000,2005\n" + beside(INTEGERS, "a b c"), "--skip-rows 1", WHOLE),
    ],
    ids=short,
)
def test_numbers_that_may_be_labels_are_settled_by_the_user_or_the_shape(
    cli, same, content, flag, a
):
    outcome = cli("lu", saved(content))
    assert outcome.refused(f"ambiguous; give {flag} if it is "), outcome
    same(f"lu a.csv {flag}", a)
    assert same("hessenberg a.csv", a).startswith("skipped the ")


@pytest.mark.parametrize("corner", ["", "node"])
def test_a_corner_that_may_be_a_damaged_entry(cli, same, corner):
    saved(f"{corner},3,7,12\n" + beside(INTEGERS, "3 7 12"))
    assert cli("lu a.csv").refused("are labels, give --skip-rows 1 --skip-columns 1")
    same("lu a.csv --skip-rows 1 --skip-columns 1", WHOLE)


def test_whole_numbers_above_the_floats_of_pandas_are_a_header(same):
    assert same("lu " + saved("5,1,10\n" + PANDAS), FLOATS) == f"skipped {HEADER}"


@pytest.mark.parametrize("fmt", ["%.18e", "%.15g", "%s"], ids=["NumPy", "MATLAB", "pandas"])
@pytest.mark.parametrize(
    "a",
    [
        [[1, 2], [3, 4]],
        [[1, 0.5], [2, 0.25]],
        [[1, 2, 3], [0, 1, 4], [5, 6, 0]],
        [[1, 1, 1], [1, 2, 3], [1, 3, 6], [1, 4, 10]],
        [[2000, -1000, 0], [-1000, 2000, -1000]],
        [[2001, 2002, 2003], [2002, 2003, 2004], [2003, 2004, 2005]],
        [[1, 1, 0.5], [2, 1, 0.25], [3, 1, 1.5], [4, 1, 2.5], [5, 1, 0.75]],
        np.vander([1, 2, 3, 4], 3),
        np.vander([2, 1.5, 0.5, 0.25], 3, increasing=True),
        np.vander([0.25, 0.5, 0.75], 5, increasing=True).T[1:],
    ],
    ids=short,
)
def test_a_clean_matrix_is_all_entries(same, a, fmt):
    a = np.array(a, float)
    assert "skipped" not in same("lu " + saved(savetxt(a, fmt=fmt, delimiter=",")), a)


def test_a_flag_for_tables_is_not_ignored_on_other_files(cli):
    np.save("a.npy", A)
    assert cli("lu a.npy --skip-rows 1").refused("--skip-rows is for a table")


def test_text_that_unpacks_to_more_than_the_memory_is_not_read_to_its_end(cli, monkeypatch):
    monkeypatch.setattr(inputs, "host_memory", lambda: 2**28)
    saved(gzip.compress(b"0,0\n" * 2**20) * 1000 + b"never reached", "a.csv.gz")
    assert cli("lu a.csv.gz").refused("too large")
