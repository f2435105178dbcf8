"""What statistics offices, survey tools, loggers and banks write above and below a table."""

from datetime import date

import pytest

from glassnet.model.columns import Column

ROWS = [(date(2024, 1, 1 + n), "ab"[n % 2], 10.25 + n * n, 3 + 7 * n) for n in range(20)]
NAMES = ["day", "kind", "level", "flow"]
HEADER, BODY = "day,kind,level,flow\n", "".join(",".join(map(str, row)) + "\n" for row in ROWS)
MODEL = {"day": Column("", "date"), "kind": Column("", "category", ("a", "b")), "level": Column("", "number")}

ABOVE = [
    "lat,lon,height,offset\n52.5,13.4,38,0\n\n",
    "source,site,lat,lon,height,version\nmodel,12,52.5,13.4,38,3\n",
    "channel,gain,offset\n1,2.5,0.1\n2,2.5,0.3\n\n",
    "LOG5,site,unit 9,1234,os 2,prog,5678,table\n",
    "".join(f"Setting {n}: on\n" for n in range(90)),
    "".join(f"key{n},{n}\n" for n in range(60)),
    "[Device]\nSerial,12\n\n[Site]\nName,Ayr\nHeight,3\n\n[Data]\n",
]
BELOW = [
    "TS,,metres,litres\n,,Avg,Avg\n",
    'Day,"Which\n\nkind?",The level,The flow\n"{""id"":1}","{""id"":2}","{""id"":3}","{""id"":4}"\n',
    "Code,K1,LV,FL\nUnit,,m,%\nReleased,,14-10-2025,14-10-2025\nNotes,,,\n",
    "Latitude,,52.1,48.3\nLongitude,,4.5,2.25\nHeight,,12,30\n",
    ",Response,Open answer,Open answer\n",
    "10d,5s,14n,14n\n",
]
AFTER = [
    "合計,,2675,1390\n",
    ",Razem,2675.00,1390\n",
    ",,2675,1390\n",
    "Tous,Ensemble,2675,1390\n",
    "Yhteensä,,2675,\n",
    "Keskiarvo,,133.75,69.5\nHajonta,,119.5,41.4\n",
    "\nRows exported,20\nExported on,2024-02-01\n",
    "__________\nUntil 1999: old basis\n(c) An office\n",
    "\nFlag code,Meaning,Since,By\np or e,provisional,May,us\n",
]


@pytest.mark.parametrize("expected", [None, MODEL], ids=["fit", "predict"])
@pytest.mark.parametrize(
    "text",
    [above + HEADER + BODY for above in ABOVE]
    + [HEADER + below + BODY for below in BELOW]
    + [HEADER + BODY + after for after in AFTER],
    ids=range(len(ABOVE + BELOW + AFTER)),
)
def test_only_the_table_is_read(read_text, text, expected):
    frame = read_text(text, expected).frame
    assert (frame.columns, frame.rows()) == (NAMES, ROWS)


@pytest.mark.parametrize("below", BELOW, ids=range(len(BELOW)))
def test_details_are_reported_even_below_a_given_header(read_text, below):
    reading = read_text(HEADER + below + BODY, header=1)
    assert reading.frame.rows() == ROWS
    assert "details of the columns" in reading.notes[0]


def test_values_above_the_header_are_reported(read_text):
    assert "Left out line 2: values above the header" in read_text(ABOVE[0] + HEADER + BODY).notes[0]


@pytest.mark.parametrize("above", ["Site,Ayr\nOperator,Kim\n", "Serial,4711\nHeight,12.5\n"])
def test_details_as_wide_as_the_table(read_text, above):
    frame = read_text(above + "day,level\n" + "".join(f"{row[0]},{row[2]}\n" for row in ROWS)).frame
    assert (frame.columns, frame.height) == (["day", "level"], 20)


def test_a_total_among_labels_is_known_by_its_sum(read_text):
    text = "miasto;kwota\nA;1.200,50\nB;300,25\nC;10,00\nD;5,25\n"
    reading = read_text(text + "Ogółem;1.516,00\n")
    assert (reading.frame.height, reading.notes) == (4, ["Left out line 6: a total or summary."])
    assert read_text(text + "Opole;1.616,00\n").frame.height == 5


@pytest.mark.parametrize(
    "text",
    [
        "name,x\na,4e-20\nb,1e-19\nc,3e-20\nd,2.5e-20\n",
        "name,x,y\na,37.36,-121.87\nb,37.37,-121.89\nc,37.35,-121.88\nd,37.36,-121.88\n",
        "name,price\na,100\nb,100\nc,100\nd,300\n",
        "name,n\na,1\nb,2\nc,3\nd,6\n",
        "name,x,y\na,,\nb,,\nc,1,2\nd,3,4\ne,5,7\n",
        "site,x,y\na,<LOD,n.q.\na,<LOD,n.q.\nb,1,2\na,3,4\nb,5,7\n",
        "name,x,y\na,1,2\nb,3,5\n\nc,4,1\nd,9,2\n",
        "day,x,y\n2024-01-01,1,2\n2024-01-02,3,5\n2024-01-03,4,1\n2024-01-04,,2\n",
    ],
)
def test_odd_rows_of_data_are_kept(read_text, text):
    assert read_text(text).frame.height == len(text.split()) - 1


@pytest.mark.parametrize(
    "text",
    [
        HEADER + ",,-,\n" + BODY,
        HEADER + ",,Persons,\n" + BODY,
        HEADER + BODY + ",,Figures are rounded here,\n",
        HEADER + BODY + "\nFootnotes:\n1,,Final up to 2020\n2,,Revised\n",
    ],
    ids=range(4),
)
def test_training_leaves_out_what_prediction_might_need(read_text, text):
    reading = read_text(text)
    assert reading.frame.rows() == ROWS
    assert reading.notes[0].startswith("Left out line")
