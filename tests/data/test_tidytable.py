import numpy as np
import openpyxl
import pandas as pd
import pytest

import tidytable
from tidytable import grid

CLEAN = "time,A,B\n0,1.5,1234.5\n2.5,,-0.003\n"
VALUES = [[0, 1.5, 1234.5], [2.5, np.nan, -0.003]]


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tidytable.read(path)

    return read


def values(sheet):
    return sheet.matrix([sheet.find(name) for name in ("time", "A", "B")])


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.upper(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("A", "A (µM)").encode("cp1252"),
        "Blot 3, repeated\n\n" + CLEAN + ",,\n,,\n",
        "Exported by,Ann\nTime,12:30\nVersion,3\n\n" + CLEAN,
        "```csv\n" + CLEAN + "```\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        "clock,cytosol,nucleus\n" + CLEAN,
        "# " + CLEAN + "# the end\n",
        "Time / min,A [mM],B (a.u.),\n0,1.5,1234.5,\n2.5,n/a,−0.003,\n",
        "time,A,B\nmin,nM,(per cell)\n0,1.5,1234.5\n2.5,NA,-3e-3\n",
        'time,A,B\n0,1.5,"1,234.5"\n2.5,,-0.003\n',
        "time;A;B\n0;1,5;1.234,5\n2,5;;-0,003\n",
        "time;A;B\n0;1,5;1\N{NO-BREAK SPACE}234,5\n2,5;;-0,003\n",
        "time  A    B\n0     1.5  1234.5\n2.5   nan  -0.003\n",
        ",time,A,B\n0,0,1.5,1234.5\n1,2.5,,-0.003\n",
    ],
)
def test_every_way_of_saving_gives_the_same_numbers(read, content):
    sheet = read(content)
    assert len(sheet.columns) == 3
    np.testing.assert_array_equal(values(sheet), VALUES)


def test_frames_with_time_as_column_or_index():
    frame = pd.DataFrame(VALUES, columns=["time", "A", "B"])
    for each in (frame, frame.set_index("time"), frame.set_index("time", drop=False), frame.convert_dtypes()):
        np.testing.assert_array_equal(values(tidytable.read(each)), VALUES)
    nameless = tidytable.read(frame.set_index("time").rename_axis(None))
    assert nameless.columns == ["A", "B"]
    assert list(nameless.numbers("")) == [0, 2.5]


def test_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    book.active.append(["Notes on the blots"])
    page = book.create_sheet("first")
    for row in (["A title"], [], ["time", "A", "B"], [0, "1.5", 1234.5], [2.5, None, -0.003]):
        page.append(row)
    book.save(path)
    sheet = tidytable.read(path)
    np.testing.assert_array_equal(values(sheet), VALUES)
    assert sheet.rows == [4, 5]

    book.copy_worksheet(page).title = "second"
    book["second"]["A4"] = 7
    book.save(path)
    with pytest.raises(ValueError, match="first, second"):
        tidytable.read(path)
    assert tidytable.read(f"{path}#second").numbers("time")[0] == 7


def test_empty_rows_and_repeated_headers_start_blocks(read):
    sheet = read("time,G\n\n0,1\n1,2\n\n\n0,9\n1,8\ntime,G\n0,5\n")
    assert list(sheet.blocks) == [0, 0, 1, 1, 2]
    assert sheet.rows == [3, 4, 7, 8, 10]


def test_units(read):
    assert read("time (min),[A],[B] (nM)\n0,1,2\n").units == {"time (min)": "min", "[A]": "", "[B] (nM)": "nM"}
    assert read("time,A\nh,mol/l\n0,1\n").units == {"time": "h", "A": "mol/l"}


def test_every_bad_cell_is_named(read):
    with pytest.raises(tidytable.TableError) as caught:
        values(read("Title\ntime,A,B\n0,high,inf\n\n1,#DIV/0!,10²\n"))
    places = [problem.split(":")[0] for problem in caught.value.problems]
    assert sorted(places) == [f"table.csv, row {row}, column {column}" for row in (3, 5) for column in "AB"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("time,G1,G1\n0,1,2\n", "G1 is there 2 times"),
        ("Time (h),A,B,TIME\n0,1,2,3\n", "both mean time"),
        ("time\tA\tB\n0\t1,234\t1\n", "could be 1.234 or 1234"),
        ("time;A;B\n0,5;1.234;1\n", "could be 1.234 or 1234"),
        ("time,A,B\n0,1,5,2\n1,2,3\n", "row 2: '2' is under no column name"),
        ("0,1,2\n1,2,3\n", "row of column names"),
        ("time,A,B\n", "no rows"),
        ("", "empty"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(40), "save it as"),
        (b"PK\x03\x04 broken", "not an Excel workbook"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        values(read(content))


def test_missing_file(tmp_path):
    with pytest.raises(ValueError, match="nowhere.csv"):
        tidytable.read(tmp_path / "nowhere.csv")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(grid, limit, 5)
    with pytest.raises(ValueError, match="the limit"):
        read(CLEAN)
