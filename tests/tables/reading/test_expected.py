"""Reading for a fitted model."""

from dataclasses import replace
from datetime import date

import pytest

from glassnet.model.columns import Column
from glassnet.tables.reading import Expected


def column(kind, spelling=None, levels=()):
    return Column("", kind, levels, spelling)


NUMBER, LABEL = column("number", "1234.5"), column("category", None, ("red", "NA", "None"))


def as_the_model_has_them(read_text, text, columns, layouts=()):
    expected = Expected([replace(columns[name], name=name) for name in columns], layouts)
    frame = read_text(text, expected).frame
    return frame[[expected.match(frame.columns)[name] for name in columns]].rows()


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (" COLOUR ,X\nNA,1\n", [(1, "NA")]),
        ("Export\n\nx;colour;when\n1,5;007;01/02/2024\n", [(1.5, "007")]),
        ("x,colour\n1,red\n,\n\nNone,None\n,\n", [(1, "red"), (None, None), (None, "None")]),
        ("x,colour\noops,\n1,RED\nbad,\n2,red\n", [(None, None), (1, "RED"), (None, None), (2, "red")]),
        ("x,colour\n", []),
    ],
)
def test_the_model_decides_and_no_row_is_lost(read_text, text, rows):
    assert as_the_model_has_them(read_text, text, {"x": NUMBER, "colour": LABEL}) == rows


def test_empty_cells_of_a_single_column_are_rows(read_text):
    assert read_text('x\n\n1\n\n2\n""\n', {"x": NUMBER}).frame["x"].to_list() == [None, 1, None, 2, None]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("9,red,1.5\n", [("red", 1.5)]),
        ("9,red,\n", [("red", None)]),
        ("red,1.5\n", [("red", 1.5)]),
        ("#1,#2,#3\n9,red,1.5\n", [("red", 1.5)]),
    ],
)
def test_files_without_a_header(read_text, text, rows):
    assert (
        as_the_model_has_them(
            read_text, text, {"#2": LABEL, "#3": NUMBER}, [["#1", "#2", "#3"], ["#2", "#3"]]
        )
        == rows
    )


def test_empty_rows_below_the_data_are_reported(read_text):
    reading = read_text("x,y\n1,2\n,\n\n", {"x": NUMBER})
    assert (reading.frame.height, reading.notes) == (
        1,
        ["Left out line 3: no values, below the last row of data."],
    )


def test_a_name_that_is_a_number_is_not_a_position(read_text):
    assert read_text("x,y\n1,2\n", {"x": NUMBER, "2": NUMBER}).frame.columns == ["x", "y"]


@pytest.mark.parametrize(
    ("trained_on", "text", "value"),
    [
        ("x;y\n1.234,5;a\n", "x;y\n1.234;a\n", 1234),
        ("x;y\n1.234,5;a\n", "x;y\n1,234;a\n", 1.234),
        ("x;y\n1.234,5;a\n", "x,y\n1.234,0.5\n", 1.234),
        ("x;y\n1,5;a\n", "x,y\n1.234,a\n", 1.234),
        ("x,y\n1.5,a\n", "x;y\n1,234;a\n", 1.234),
        ("x,y\n1500,a\n", "x;y\n1.234;a\n", 1234),
        ("x;y\n1.5;2,5\n", "x;y\n1.234;2,5\n", 1.234),
    ],
)
def test_training_settles_only_what_the_file_leaves_open(read_text, trained_on, text, value):
    expected = {
        name: column("number", spelling) for name, spelling in read_text(trained_on).spellings.items()
    }
    assert read_text(text, expected).frame["x"].to_list() == [value]


def test_training_settles_the_order_of_dates(read_text):
    expected = {"d": column("date", read_text("d\n13/02/2024\n").spellings["d"])}
    assert read_text("d\n01/02/2024\n", expected).frame.item() == date(2024, 2, 1)
    assert read_text("d\n01/02/2024\n01/13/2024\n", expected).frame["d"][0] == date(2024, 1, 2)


def test_a_change_of_unit_is_reported(read_text):
    assert "is in lb, but was in kg" in read_text("x\n5 lb\n", {"x": column("number", "1234 kg")}).notes[0]
    assert "5000%" in read_text("x\n50\n", {"x": column("number", "1234 %")}).notes[0]


def test_other_marks_between_words_match_if_that_leaves_no_doubt(read_text):
    columns = {"bill_length": NUMBER, "wing_span": NUMBER}
    assert as_the_model_has_them(read_text, "Title\nWing.Span;bill length\n1;2\n", columns) == [(2, 1)]
    expected = Expected([Column("a_b", "number")])
    assert expected.match(["a b", "a-b"]) == {}
    assert expected.match(["a b", "A_B"]) == {"a_b": "A_B"}


@pytest.mark.parametrize(("cell", "value"), [("3M", 3e6), ("70.5 p", 70.5), ("70*", 70), (": c", None)])
def test_one_number_with_a_suffix(read_text, cell, value):
    assert read_text(f"x,y\n{cell},1\n", {"x": NUMBER}).frame["x"].to_list() == [value]
