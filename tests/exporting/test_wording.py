"""Text gives the same answers in C as in Python, and ONNX says that it cannot read it."""

import ctypes
import re
import unicodedata
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from exporting.runners import c_results, cc, disagreement, finished, run_c, tool
from exporting.test_devices import AVR_PROGRAM, gcc, linked_sizes
from hypothesis import example, given
from hypothesis import strategies as st
from tabular import fitting
from tabular.test_text import SCRIPTS, reviews

import glassnet
from glassnet.model.operations import Ensemble, Member
from glassnet.persistence import as_object, describe

ODD = [
    None,
    "",
    " N/A\u2003",
    "NA",
    "NAN!",
    "none given",
    " none given.",
    "...",
    "a",
    "É\u200bté 😀?",
    "x" * 70_000,
]


def adverts(rows, seed, trades):
    random = np.random.default_rng(seed)
    parts = [reviews(rows // 3, script, seed) for script in SCRIPTS]
    rank, trade = random.integers(3, size=rows), random.integers(trades, size=rows)
    titles = [
        f"{['Junior', 'Senior', 'Chief'][r]} {chr(97 + t % 26)}{'aeiou'[t // 26]}list" if t else None
        for r, t in zip(rank, trade, strict=True)
    ]
    frame = pl.concat([part for part, _ in parts]).with_columns(
        x=random.normal(size=rows), title=pl.Series(titles), city=random.choice(["a", "b"], rows)
    )
    return frame, 2 * np.hstack([mood for _, mood in parts]) + rank + frame["x"].to_numpy() / 4


@pytest.fixture(scope="module")
def model():
    X, y = adverts(900, 0, 50)
    model = glassnet.TableRegressor("fast", missing=["none given", -9], random_state=0)
    model.fit(X, np.column_stack([y, -(y**2)]))
    worded = {column.name: column.kind for column in describe(model).columns if column.wording}
    assert worded == {"review": "text", "title": "category"}
    return model


def with_buckets(model, buckets):
    """Small enough for a device, but for its wordings."""
    own = describe(model)
    columns = tuple(
        replace(c, wording=replace(c.wording, weights=np.tile(c.wording.weights, 8)[:, :buckets].copy()))
        if c.wording
        else c
        for c in own.columns
    )
    ensemble = own.find(Ensemble)
    first = ensemble.members[0]
    network = glassnet.Network([first.network.sizes[0], 4, first.network.sizes[-1]], seed=0)
    ensemble = replace(ensemble, members=(Member(network, first.tables),))
    return as_object(replace(own, columns=columns, operations=(ensemble,), intervals=None))


@pytest.fixture(scope="module")
def text_alone():
    return fitting.regressor(*reviews(300))


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-4), ("float32", 1e-3)])
def test_texts_and_worded_categories(model, dtype, tolerance, tmp_path):
    X = adverts(300, 1, 70)[0]
    odd = X[: len(ODD)].with_columns(
        review=pl.Series(ODD),
        title=pl.Series([*ODD[7:], "N/A", "none given", *ODD[:2], "Chief É", "new", "-9"]),
        x=-9.0,
    )
    X = pl.concat([X, odd])
    assert disagreement(model, X, run_c(model, X, tmp_path, dtype)) < tolerance


def test_any_bytes_are_read_as_python_reads_them(model, tmp_path):
    X = adverts(3, 1, 50)[0]
    library, outputs = c_results(model, X, tmp_path)[2], np.zeros(2)
    row = np.array([0.5, 0.0])
    letters = (
        st.text("".join(letters[:9] for letters, _ in SCRIPTS.values()) + "ΑÉ \t\x85!NA\ufeff") | st.text()
    )

    @given(st.lists(letters.map(str.encode) | st.binary(max_size=4), max_size=5).map(b"".join))
    @example(b"a\xc0\x80b \xed\xa0\x80 \xf4\x90\x80\x80 \xf8\x88\x80\x80\x80 \xe0\x9f\xbf\xf0\x9f\x98")
    def check(data):
        text = data.replace(b"\0", b"").decode(errors="surrogateescape")
        data = unicodedata.normalize("NFC", text).encode(errors="surrogateescape")
        assert library.model_predict(row.ctypes, (ctypes.c_char_p * 2)(data, None), outputs.ctypes) == 0
        expected = model.predict({"review": [data], "x": [0.5], "title": [None], "city": ["a"]})
        np.testing.assert_allclose(outputs, expected[0], atol=1e-4)

    check()


def test_a_worded_column_cannot_be_given_by_halves(model, tmp_path):
    glassnet.export(model, tmp_path / "model.c")
    for statement, fault in [
        ("model_texts texts = {.text_title = 0}; return model_predict(row, &texts, out);", None),
        ("return model_predict(row, out);", "too few arguments"),
        ('row[0] = out[0] = model_category(MODEL_COLUMN_TITLE, "a"); return 0;', "undeclared"),
    ]:
        start = '#include "model.h"\nint f(double *row, double *out) {'
        (tmp_path / "main.c").write_text(f"{start} {statement} }}\n")
        if fault:
            with pytest.raises(AssertionError, match=fault):
                cc("-fsyntax-only", "main.c", cwd=tmp_path)
        else:
            cc("-fsyntax-only", "main.c", cwd=tmp_path)


def test_text_alone_needs_no_row_and_no_heap(text_alone, tmp_path):
    X = reviews(50, seed=1)[0]
    assert disagreement(text_alone, X, run_c(text_alone, X, tmp_path)) < 1e-4
    assert "alloc" not in tool("nm", "--undefined-only", tmp_path / "model.so")


def test_a_simulated_avr_reads_text(text_alone, tmp_path):
    small, texts = with_buckets(text_alone, 1024), [*reviews(3, seed=1)[0]["review"], " NA ", "É! 日本"]
    result = glassnet.export(small, tmp_path / "model.c", dtype="float32")
    listed = ", ".join(f'{{"{text}"}}' for text in texts)
    macros = {
        "MODEL_COLUMNS": 1,
        "ROWS": ", ".join(["{0}"] * len(texts)),
        "NUMBER": "float",
        "PARTS": 1,
        "CALL": f"model_predict((const model_texts[]){{{listed}}} + row, out.values[0])",
    }
    defined = "".join(f"#define {key} {text}\n" for key, text in macros.items())
    (tmp_path / "main.c").write_text(defined + AVR_PROGRAM)
    gcc("avr", "-Os", "main.c", "model.c", "-lm", "-o", "main.elf", cwd=tmp_path)
    printed = finished("simavr", "-m", "atmega328p", "-f", "16000000", "main.elf", cwd=tmp_path).stderr
    *words, stack = (int(word, 16) for word in re.findall(r"<([0-9a-f]{8})", printed))
    found = np.array(words[::2], np.uint32).view(np.float32)
    np.testing.assert_allclose(found, small.predict({"review": texts}), atol=1e-4)
    assert stack <= result["devices"]["avr"]["ram_bytes"]
    for device in "avr", "cortex-m4f":
        flash = (linked_sizes(device, tmp_path, "model.c") - linked_sizes(device, tmp_path))[0]
        assert flash <= result["devices"][device]["flash_bytes"]


def test_an_array_too_long_for_avr_is_refused_by_name(text_alone, tmp_path):
    result = glassnet.export(with_buckets(text_alone, 8192), tmp_path / "model.c", dtype="float32")
    assert "avr" not in result["devices"]
    assert result["flash_bytes"] < 2**16
    with pytest.raises(AssertionError, match="32 KB in one array"):
        gcc("avr", "-fsyntax-only", "model.c", cwd=tmp_path)


def test_onnx_names_the_columns_and_a_remedy_that_works(model, tmp_path):
    remedy = "`drop=['review']` and `types={'title': 'category'}`"
    with pytest.raises(glassnet.GlassnetError, match=f"'review'.*'title'.*{re.escape(remedy)}"):
        glassnet.export(model, tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())
    X, y = adverts(900, 0, 50)
    plain = glassnet.fit(
        X.with_columns(y=y), "y", preset="fast", drop=["review"], types={"title": "category"}
    )
    assert glassnet.export(plain, tmp_path / "model.onnx")["files"]
