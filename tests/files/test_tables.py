import pytest

from pam_seg.files.tables import reading
from pam_seg.files.tables.reading import read_table


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "name,a,b\nx,0.5,1200.25\ny,2,-3\n",
        "\ufeffName ,A,B,\r\nx, 0.5, 1200.25,\r\n\r\n  \r\ny,2,-3,\r\n,,,\r\n",
        "name;a;b\rx;0,5;1200,25\ry;2;-3",
        "sep=;\nname;a;b\nx;0,5;1.200,25\ny;2;-3\n",
        "name\ta\tb\nx\t0,5\t1\u00a0200,25\ny\t2\t-3\n",
        '"name","a","b"\n"x","5E-1","1,200.25"\n"y","2.0","-3"\n',
        'name,a,b\nx,"0,5","1200,25"\ny,2,-3\n',
        "Losses; by day,,\nRows,2\n\nname,a,b\nx,.5,1200.25\ny,2,-3\n",
        ",Group,\nname,a,b\nx,0.5,1200.25\ny,2,-3\n",
        ",b,,a,name\n,1200.25,,0.5,x\n,-3,,2,y\n",
    ],
)
def test_saved_forms_read_as_the_clean_table(read, text):
    table = read(text)
    assert table.text("name") == ("x", "y")
    assert table.numbers("a").tolist() == [0.5, 2]
    assert table.numbers("b").tolist() == [1200.25, -3]


@pytest.mark.parametrize("text", ["x\n1.5\n2\n", "x\n1,5\n2\n", "Load\n\nx\n1.5\n2\n"])
def test_a_single_column(read, text):
    assert read(text).numbers("x").tolist() == [1.5, 2]


def test_a_doubtful_mark_is_refused_until_it_is_given(read):
    text = "a;b\n1.234;5\n"
    with pytest.raises(ValueError, match=r"line 2, column 'a': '1\.234' may have"):
        read(text).numbers("a")
    assert read(text, decimal=",").numbers("a") == [1234]
    assert read(text, decimal=".").numbers("a") == [1.234]
    assert read("a,b\n1.234,5\n").numbers("a") == [1.234]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("1,2\n3,4\n", "column names"),
        ("a,A\n1,2\n", "2 columns are named 'a'"),
        ("a,b\n0,5,1,5\n", "line 2 has 4 cells"),
        ("a,b\n1,2\n\n,3\n", "line 4, column 'a': the value is missing"),
        ("a,b\nn/a,n/a\n1,2\n", "line 2, column 'a': 'n/a'"),
        ('a,note\n1,"oops\n2,lost\n', "stray quote"),
        ("a,b\nnan,2\n", "'nan' is not a finite number"),
        ("a,b\n1_0,2\n", "'1_0' is not"),
        ("a,b\n1e999,2\n", "too large"),
        ("a;b\n0,5;2\n0.5;2\n", "line 3.*decimal mark ','"),
        ("b,c\n1,2\n", "no column 'a'; its columns are 'b', 'c'"),
        ("a,b\n1,2\n".encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text).numbers("a")


def test_an_oversized_file_is_refused(read, monkeypatch):
    monkeypatch.setattr(reading, "MAX_TABLE_BYTES", 4)
    with pytest.raises(ValueError, match="over the limit"):
        read("a,b\n1,2\n")
