import pytest

from glassnet.errors import GlassnetError
from glassnet.tables.reading import find_column

TABLE = {"id": [1, 2, 3], "town": ["New York", "Paris", "Rome"], "size": [1.5, 2.25, 30.0]}
HEADER, ROWS = "id,town,size\n", "1,New York,1.5\n2,Paris,2.25\n3,Rome,30\n"
CLEAN = HEADER + ROWS


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        HEADER + ROWS.replace("\n", ",\n"),
        "id,town,size,,\n" + ROWS,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "# one, two, three, four\n#\n" * 200 + CLEAN,
        "Station,4711\nExported,2024-01-01\n\n" + CLEAN,
        "Place,,Measures\n" + CLEAN,
        "# " + CLEAN,
        HEADER + ",,km\n" + ROWS,
        HEADER + "count,words,acres\n" + ROWS,
        CLEAN + "Total,,33.75\n",
        CLEAN + "Source: census, 2016\n",
        CLEAN + "\nFigures are rounded, and may change, often, without notice\n",
        CLEAN + ",,\n,,\n",
        CLEAN.replace("2,Paris", ",,\nSecond part,,\n" + HEADER + "2,Paris"),
        "```csv\n" + CLEAN + "```\n",
        "|id|town|size|\n|---|---|---|\n|1|New York|1.5|\n|2|Paris|2.25|\n|3|Rome|30|\n",
        'id, town, size\n1, "New York", 1.5\n2, "Paris", 2.25\n3, "Rome", 30\n',
        'id town size\n1 "New York" 1.5\n2   Paris\t2.25\n  3 Rome 30\n',
        "id  town       size\n1   New York   1.5\n2   Paris      2.25\n3   Rome       30\n",
    ],
    ids=range(23),
)
def test_reads_like_the_clean_file(read_text, text):
    assert read_text(text).frame.to_dict(as_series=False) == TABLE


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ("1,5;2,5\n3,5;4,25\n", {"#1": [1.5, 3.5], "#2": [2.5, 4.25]}),
        ("x\n1,5\n2,25\n", {"x": [1.5, 2.25]}),
        ("full name\nAda King\nAlan Turing\n", {"full name": ["Ada King", "Alan Turing"]}),
        ("n,tags\n1,a|b\n2,c|d\n", {"n": [1, 2], "tags": ["a|b", "c|d"]}),
        ("land,2015,2016\nA,1.5,2\nB,3,4\n", {"land": ["A", "B"], "2015": [1.5, 3], "2016": [2, 4]}),
        ("0,1\n.5,.25\n.1,.2\n", {"0": [0.5, 0.1], "1": [0.25, 0.2]}),
        ("0,1\n.1,.9\n.2,.7\n", {"#1": [0, 0.1, 0.2], "#2": [1, 0.9, 0.7]}),
        (
            "x,,,1\ny,3,4,5\nz,7,1,9\n",
            {"#1": ["x", "y", "z"], "#2": [None, 3, 7], "#3": [None, 4, 1], "#4": [1, 5, 9]},
        ),
        ("text,n\nhi,1\nok,2\n# tag,3\n", {"text": ["hi", "ok", "# tag"], "n": [1, 2, 3]}),
        ("0,1\n1,0\n1,1\n", {"#1": [0, 1, 1], "#2": [1, 0, 1]}),
        ("red,x\nblue,x\nred,y\n", {"#1": ["red", "blue", "red"], "#2": ["x", "x", "y"]}),
        ("#,Na\n1,5\n2,6\n", {"#": [1, 2], "Na": [5, 6]}),
        ("a, a ,,a\n1,2,3,4\n", {"a": [1], "a_2": [2], "#3": [3], "a_3": [4]}),
        ("^a$,*\n1,x\n2,y\n", {"^a$": [1, 2], "*": ["x", "y"]}),
        ('"v"\t"w"\n"r1"\t1\t2\n"r2"\t3\t4\n', {"#1": ["r1", "r2"], "v": [1, 3], "w": [2, 4]}),
        ("a,b,c\n1,2\n3,4,5\n6\n", {"a": [1, 3, 6], "b": [2, 4, None], "c": [None, 5, None]}),
        ("name,v\nx,1\ny,2\nz\n", {"name": ["x", "y", "z"], "v": [1, 2, None]}),
        ('a,b\n1,5" x\n2,6" y\n', {"a": [1, 2], "b": ['5" x', '6" y']}),
        ("colour,n\n#fff,1\n#000,2\n", {"colour": ["#fff", "#000"], "n": [1, 2]}),
    ],
)
def test_awkward_tables(read_text, text, table):
    assert read_text(text).frame.to_dict(as_series=False) == table


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,x\n2,y,z\n3,w\n", "Line 3 has 3 cells.*`separator`"),
        ("a b c\n1 2 3\n4 5\n6 7 8\n", "Line 3 has 2 cells"),
        ('a,b\n1,"x\n2,y\n3,"z"\n', "Line 2 opens a quote"),
        ("1,x,3\n1,2,3\n4,5,6\n", "Line 1 may be a header or data.*header=1.*header=0"),
        ("a,b\n1,2\n3,4\n\nb,a\n6,5\n8,7\n", "second table starts on line 5"),
        ("a,b\n", "no rows of data"),
    ],
)
def test_unclear_layouts_are_refused(read_text, text, message):
    with pytest.raises(GlassnetError, match=message):
        read_text(text)


def test_lines_are_counted_as_an_editor_counts_them(read_text):
    reading = read_text('Title\n\nn;note\n1,5;"two\nlines"\n\n2;b\nn;note\n3;c\noops;d\nSource: me\n')
    assert [reading.place(row) for row in range(4)] == ["line 4", "line 7", "line 9", "line 10"]
    assert reading.layout == "semicolon-separated, header on line 3, decimal commas"
    assert reading.notes == [
        "Left out line 11: a title or note.",
        "Left out line 8: the header again.",
        "Column 'n' has 'oops' on line 10, where a number belongs: read as missing.",
    ]


def test_options_override_the_layout(read_text):
    assert read_text("a:b\n1:2\n", separator=":").frame.rows() == [(1, 2)]
    assert read_text("x,y\n7,8\n1,2\n", header=2).frame.columns == ["7", "8"]
    assert read_text("a,b\nc,d\n", header=0).frame.height == 2
    assert read_text("1,5\n2,5\n", decimal=",").frame.rows() == [(1.5,), (2.5,)]
    assert read_text(CLEAN, drop=["TOWN ", "#1"]).frame.columns == ["size"]


def test_verbatim_keeps_the_spelling_and_the_rows(read_text):
    reading = read_text("id,price,x\n007,$1.50,1.50\n\n008,NA,2.0\n", drop=["id"])
    assert reading.verbatim(["x", "id", "price"]).rows() == [("1.50", "007", "$1.50"), ("2.0", "008", "NA")]


def test_find_column():
    names = ["Age ", "age", "2", "Home  town"]
    found = [find_column(wanted, names) for wanted in ("age", "home town", "2", "#2", "4")]
    assert found == ["age", "Home  town", "2", "age", "Home  town"]
    with pytest.raises(GlassnetError, match="Did you mean 'Home  town'"):
        find_column("hometown", names)
