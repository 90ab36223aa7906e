import csv
import gzip
import io
import re

import pytest
from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st

from exactbayes.errors import InputError
from exactbayes.language.data import datafile
from exactbayes.language.data.datafile import DataFile, is_missing_number

CLEAN = "kind,mass\ncafé,1.5\ntea,2.25\n"


@pytest.fixture
def load(tmp_path):
    def load(content, name="data.csv", columns=None):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return DataFile(tmp_path / name, columns)

    return load


def cells(data):
    return [row.cells for row in data.rows()]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        gzip.compress(CLEAN.encode(), mtime=0),
        "kind;mass\ncafé;1,5\ntea;2,25",
        "sep=;\nkind;mass\ncafé;1,5\ntea;2,25\n",
        'kind,mass\ncafé,"1,5"\ntea,"2,25"\n',
        ' "kind" , mass \n café\xa0, 1.5\n"tea" ,2.25 \n',
        "\nkind,mass\n\ncafé,1.5\n,\n  \ntea,2.25\n,\n",
        "Drinks\n" + CLEAN,
        "Drinks,\nby weight,\n,\n" + CLEAN,
        "Drinks, 2024\nkind;mass\ncafé;1,5\ntea;2,25\n",
        "kind,mass,,\ncafé,1.5,,\ntea,2.25\n",
        ",kind,mass\n0,café,1.5\n1,tea,2.25\n",
        ",Drinks,\n,kind,mass\n,café,1.5\n,tea,2.25\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(load, content):
    data = load(content)
    assert data.columns == ("kind", "mass")
    assert [(kind, data.number(mass)) for kind, mass in cells(data)] == [("café", fmpq(3, 2)), ("tea", fmpq(9, 4))]


@given(
    table=st.lists(st.lists(st.text('ab,;" \n', max_size=5).map(str.strip), min_size=3, max_size=3).filter(any)),
    separator=st.sampled_from(",;"),
)
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, table, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["x", "y", "z"], *table])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    assert cells(DataFile(path)) == table


def test_quotes_are_ordinary_in_tsv(load):
    data = load('ham\t"Hi, you\nspam\twin; now"\n', "sms.tsv", ["label", "message"])
    assert list(data.rows()) == [(1, ["ham", '"Hi, you']), (2, ["spam", 'win; now"'])]


def test_named_columns_pass_over_a_header_that_says_the_same(load):
    assert cells(load(CLEAN, columns=["Kind", "Mass"])) == cells(load(CLEAN))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n1\n\n2\n\n \n", ["1", "", "2"]),
        ('x\n""\n1\n""\n', ["", "1", ""]),
        ("x,\n1,\n,\n2,\n,\n", ["1", "", "2"]),
        ("Times\n\nx\n1\n", ["1"]),
        ("# by: me\nx\nNA\n1\n", ["NA", "1"]),
        ("x\na\xa0b\n", ["a b"]),
        ("x\n1,5\n2\n3,25\n", ["1,5", "2", "3,25"]),
        ('x\n"a, b"\nc\n', ["a, b", "c"]),
    ],
)
def test_one_column(load, content, expected):
    data = load(content)
    assert (data.columns, cells(data)) == (("x",), [[cell] for cell in expected])


def test_total_can_be_a_category(load):
    assert len(cells(load("loss,n\ntotal,1\npartial,2\ntotal,3\n"))) == 3


def test_a_row_of_bare_separators_is_empty(load):
    assert cells(load("a,b\n,\n\n1,\n")) == [["1", ""]]


@pytest.mark.parametrize(
    ("content", "cause", "line"),
    [
        (CLEAN + "milk\n", "1 cell, but the table has 2", 4),
        (CLEAN + "milk,1,5\n", "3 cells", 4),
        ("x\nred\nblue, dark\ngreen\n", "2 cells", 3),
        ('kind,mass\n"tea,1\n"milk",2\n', "quote", 2),
        ('"kind,mass\ntea,1\n', "quote", 1),
        ("a,,c\n1,2,3\n", "column 2 holds a value", 2),
        ("a,b,a\n1,2,3\n", "two columns are named `a`", 1),
        (CLEAN + CLEAN, "repeats the header", 4),
        (CLEAN + "Total,3.75\n", "`Total` looks like a total", 4),
        (CLEAN + "AVERAGE:,1.9\nmilk,1\n", "`AVERAGE:` looks like", 4),
        (CLEAN + "Subtotal,3.75\nmilk,1\nSubtotal,1\n", "`Subtotal` looks like", 4),
        (CLEAN + "Hot drinks total,3.75\nmilk,1\n", "`Hot drinks total` looks like", 4),
        ("a,b,c\n,Mean,2\nx,y,2\n", "`Mean` looks like", 2),
        (CLEAN + ",\nSource: the menu,\n", "is a note", 5),
        ("x\r\r\n1\r\r\n2\r\r\n3\r\r\n", "every other line", 2),
        ("\n \n", "empty", 0),
        (b"PK\x03\x04\x14\0", "Excel", 0),
    ],
)
def test_a_fault_is_named_with_its_line(load, content, cause, line):
    with pytest.raises(InputError, match=re.escape(cause)) as caught:
        cells(load(content))
    assert caught.value.mistakes[0].span.line == line


def test_columns_are_found_loosely(load):
    data = load("Kind,kind,Body mass\na,b,1\n")
    assert [data.column(name) for name in ("Kind", "kind", " body MASS")] == [0, 1, 2]
    with pytest.raises(InputError, match="did you mean `Body mass`"):
        data.column("bodymass")


def test_a_span_underlines_its_cell(load):
    assert load('a,b,c\n"x,y",, oops\n').span(2, 2).underlined() == ['"x,y",, oops', "        ^^^^"]


@pytest.mark.parametrize(
    ("content", "cell", "expected"),
    [
        (CLEAN, "1.234", fmpq(617, 500)),
        (CLEAN, "−1e-2", fmpq(-1, 100)),
        (CLEAN, "1,234.5", fmpq(2469, 2)),
        (CLEAN, "1,234,567", 1234567),
        (CLEAN, "1.2.3", None),
        (CLEAN, "heavy", None),
        (CLEAN, "3/4", fmpq(3, 4)),
        ("x\n950\n1.200\n0.5", "1.200", fmpq(6, 5)),
        ("x\n1.200\n12.500", "1.200", fmpq(6, 5)),
        ("a;b\n1,5;2", "1,234", fmpq(617, 500)),
        ("a;b\n1,5;2", "1.234,5", fmpq(2469, 2)),
        ("a;b\n1,5;2", "1\xa0234,5", fmpq(2469, 2)),
        ("a;b\n1.5;2", "1.234", fmpq(617, 500)),
    ],
)
def test_numbers(load, content, cell, expected):
    assert load(content).number(cell) == expected


@pytest.mark.parametrize(
    ("content", "cell"),
    [
        (CLEAN, "1,234"),
        ("a;b\n1,5;2", "1.234"),
        ("a;b\n1;2", "1.234"),
        ("x\n1,234", "1,234"),
        ("x\n950\n1.200\n12.500", "1.200"),
        ("a;b\n950;1\n1,200;1", "1,200"),
    ],
)
def test_a_possible_thousands_separator_is_not_guessed(load, content, cell):
    with pytest.raises(InputError, match="ambiguous"):
        load(content).number(cell)


@pytest.mark.parametrize("cell", ["03/2024", "11/2024", "2024/03"])
def test_a_month_is_not_a_fraction(load, cell):
    with pytest.raises(InputError, match="month"):
        load(CLEAN).number(cell)


def test_marks_of_missing_numbers():
    assert [cell for cell in ["", "NA", "n/a", "NaN", "NULL", "0", "no"] if not is_missing_number(cell)] == ["0", "no"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("head_bytes", range(40, 46))
def test_a_long_file_is_streamed(load, monkeypatch, encoding, head_bytes):
    monkeypatch.setattr(datafile, "_HEAD_BYTES", head_bytes)
    data = load(("a,b\r\n" + "é,1\r\n" * 100).encode(encoding))
    assert cells(data) == cells(data) == [["é", "1"]] * 100
    assert data.span(101, 1).line == 101


def test_a_late_change_of_encoding_is_named(load, monkeypatch):
    monkeypatch.setattr(datafile, "_HEAD_BYTES", 20)
    with pytest.raises(InputError, match="encoding"):
        cells(load(("a,b\n" + "e,1\n" * 100 + "é,1\n").encode("cp1252")))


@pytest.mark.parametrize("units", ["(kg),(name),", "kg,,", "kg,name,cm", "[kg],name,", "-,,-"])
def test_a_row_of_units_is_refused(load, units):
    with pytest.raises(InputError, match="looks like units"):
        load(f"mass,who,height\n{units}\n1,a,5\n2,b,6\n".encode())


@pytest.mark.parametrize("first", ["NA,c,?", "none,c,7", "none,c,", "-,a,-"])
def test_a_first_row_with_words_may_be_data(load, first):
    assert len(cells(load(f"mass,who,height\n{first}\n1,a,5\n2,b,6\n".encode()))) == 3


def test_full_width_numbers_are_numbers_but_labels_stay(load):
    assert cells(load("a,b\n－１２．５,第１\n３,１組\n".encode())) == [["-12.5", "第１"], ["3", "１組"]]


def test_a_comment_above_one_column_of_words_is_no_header(load):
    assert load(b"# exported: today\nside\nheads\ntails\n").columns == ("side",)


def test_a_markdown_fence_is_no_data(load):
    data = load(b"```csv\nside\nheads\ntails\n```\n")
    assert (data.columns, cells(data)) == (("side",), [["heads"], ["tails"]])
    with pytest.raises(InputError, match="fence"):
        load(b"```\nside\nheads\n```\nThat is all.\n")
