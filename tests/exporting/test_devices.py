"""Exports link for small devices, in the memory that they report, and a simulated AVR gives the right answers."""

import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from exporting.runners import STRICT, c_results, finished, tool
from sklearn.datasets import load_iris
from tabular import fitting

import glassnet
from glassnet.engine.activations import ACTIVATIONS
from glassnet.model.adjustments import UNBOUNDED, Blend, Clip, Known, Shrink, Trend
from glassnet.model.operations import Dense, Ensemble, Member, OneHot, Rescale, Standardise
from glassnet.persistence import as_object, describe

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

CORTEX = "-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "--specs=nosys.specs"
DEVICES = {"avr": ("avr-", ["-mmcu=atmega328p"]), "cortex-m4f": ("arm-none-eabi-", CORTEX)}
X = np.random.default_rng(0).normal(size=(40, 3))

# It prints each output's bits and the status, and last how deep the stack went below main's own.
AVR_PROGRAM = r"""
#include <avr/io.h>
#include <avr/sleep.h>
#include "model.h"
extern unsigned char __heap_start;
static void put(char letter) { while (!(UCSR0A & 1 << UDRE0)) {} UDR0 = letter; }
static void show(unsigned long bits)
{
    put('<');
    for (int shift = 28; shift >= 0; shift -= 4) put("0123456789abcdef"[bits >> shift & 15]);
    put('\n');
}
int main(void)
{
    NUMBER rows[][MODEL_COLUMNS] = {ROWS};
    static union { NUMBER values[3][MODEL_OUTPUTS]; unsigned long bits[3][MODEL_OUTPUTS]; } out;
    volatile unsigned char *const top = (unsigned char *)SP, *byte;
    UCSR0B = 1 << TXEN0;
    for (byte = &__heap_start; byte < top; byte++) *byte = 0xa5;
    for (unsigned row = 0; row < sizeof rows / sizeof *rows; row++) {
        const int status = CALL;
        for (int part = 0; part < PARTS; part++)
            for (int i = 0; i < MODEL_OUTPUTS; i++) show(out.bits[part][i]);
        show(status);
    }
    for (byte = &__heap_start; *byte == 0xa5;) byte++;
    show(top - byte);
    sleep_mode();
}
"""


def small_table_model():
    """One with every operation, whose networks are small enough for a device."""
    frame = pl.DataFrame({"size": X[:, 0], "count": np.arange(40) % 7, "city": ["ab", "abc", "é", "z"] * 10})
    model = describe(fitting.regressor(frame, X[:, 0] + X[:, 1]))
    ensemble, one = model.find(Ensemble), np.ones(1)
    members = [
        Member(glassnet.Network([member.network.sizes[0], 4, 1], seed=seed), member.tables)
        for seed, member in enumerate([ensemble.members[0]] * 2)
    ]
    encoding = OneHot(np.array([0, 1, 2]), np.array([OneHot.VALUE, OneHot.MISSING, 1]), np.array([0.5, 0, 0]))
    steps = Clip(np.full(3, -1.0), np.full(3, UNBOUNDED)), encoding, Standardise(X[0], np.abs(X[1]))
    operations = (
        replace(ensemble, members=tuple(members)),
        Blend(steps, (Dense(glassnet.Network([3, 1], seed=0)),), one / 3, Rescale(one, 2 * one)),
        Trend(np.array([0]), one, UNBOUNDED * one, one[:, None], one[:, None] / 9),
        Shrink(Known(1, np.arange(7.0), False), 0.5, one),
        Clip(-9 * one, UNBOUNDED * one),
    )
    columns = replace(model.columns[0], markers=("-999",)), *model.columns[1:]
    rows = {
        "size": [0.3, 4.0, -999.0, -2.0],
        "count": [2.0, 9.0, None, 3.0],
        "city": ["abc", "é", "z", "new"],
    }
    return as_object(replace(model, operations=operations, columns=columns)), pl.DataFrame(rows), None


@pytest.fixture(scope="module")
def models():
    """Each with some rows, and the coverage of its intervals."""
    iris, species = load_iris(return_X_y=True)
    sizes = [3, *[5] * len(ACTIVATIONS), 2]
    return {
        "iris": (glassnet.MLPClassifier(random_state=0).fit(iris, species), iris[::50], None),
        "activations": (glassnet.Network(sizes, ACTIVATIONS, seed=0, dtype="float64"), X[:3], None),
        "polynomial": (
            glassnet.PolynomialRegressor(3, interactions=True).fit(X, np.sin(X[:, :2])),
            X[:3],
            0.9,
        ),
        "table": small_table_model(),
    }


def gcc(device, *arguments, cwd):
    prefix, flags = DEVICES[device]
    return tool(f"{prefix}gcc", *flags, "-std=c99", *STRICT, *arguments, cwd=cwd)


def linked_sizes(device, folder, *objects):
    """The flash, and the RAM that is not stack, of a program that does nothing but hold these objects."""
    (folder / "empty.c").write_text("int main(void) { return 0; }\n")
    gcc(device, "-Os", "empty.c", *objects, "-lm", "-o", "linked.elf", cwd=folder)
    text, data, bss = map(
        int, tool(f"{DEVICES[device][0]}size", folder / "linked.elf").splitlines()[1].split()[:3]
    )
    return np.array([text + data, data + bss])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("dtype", "level"), [("float32", "-Os"), ("float64", "-O2")])
@pytest.mark.parametrize("name", ["iris", "activations", "polynomial", "table"])
def test_it_links_in_the_memory_that_it_reports(models, name, dtype, level, device, tmp_path):
    model, _, interval = models[name]
    result = glassnet.export(model, tmp_path / "model.c", dtype=dtype, interval=interval)
    gcc(device, level, "-Wdouble-promotion", "-fstack-usage", "-c", "model.c", cwd=tmp_path)
    empty = linked_sizes(device, tmp_path)
    flash, data = linked_sizes(device, tmp_path, "model.o") - empty
    stack = sum(int(line.split("\t")[1]) for line in (tmp_path / "model.su").read_text().splitlines())
    own = result["devices"][device]
    assert flash <= own["flash_bytes"] <= min(result["flash_bytes"], 1.1 * flash + 4000)
    assert data + stack <= own["ram_bytes"] <= min(result["ram_bytes"], data + stack + 1200)
    assert data < 64
    if dtype == "float32":
        assert "double" not in (tmp_path / "model.c").read_text()
    if device == "cortex-m4f":  # Its hardware has float32 alone, so a double would show as a library call.
        symbols = tool("arm-none-eabi-nm", tmp_path / "linked.elf")
        assert bool(re.search(r"__aeabi_(d[a-z]|\w+2d)", symbols)) == (dtype == "float64")


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("iris", "float64"), ("activations", "float32"), ("polynomial", "float32"), ("table", "float64")],
)
def test_a_simulated_avr_reads_its_constants_from_flash(models, name, dtype, tmp_path):
    model, rows, interval = models[name]
    statuses, expected, _ = c_results(model, rows, tmp_path, interval=interval)
    result = glassnet.export(model, tmp_path / "model.c", dtype=dtype, interval=interval)

    def spelt(value):
        return (
            f'model_category(2, "{value}")'
            if isinstance(value, str)
            else "NAN"
            if value is None
            else str(value)
        )

    listed = rows.tolist() if isinstance(rows, np.ndarray) else rows.rows()
    ends = "_interval(rows[row], out.values[0], out.values[1], out.values[2])"
    macros = {
        "ROWS": ", ".join("{" + ", ".join(map(spelt, row)) + "}" for row in listed),
        "NUMBER": "float" if dtype == "float32" else "double",
        "PARTS": 3 if interval else 1,
        "CALL": "model_predict" + (ends if interval else "(rows[row], out.values[0])"),
    }
    (tmp_path / "main.c").write_text(
        "".join(f"#define {key} {text}\n" for key, text in macros.items()) + AVR_PROGRAM
    )
    gcc("avr", "-Os", "main.c", "model.c", "-lm", "-o", "main.elf", cwd=tmp_path)
    printed = finished("simavr", "-m", "atmega328p", "-f", "16000000", "main.elf", cwd=tmp_path).stderr

    *words, stack = (int(word, 16) for word in re.findall(r"<([0-9a-f]{8})", printed))
    bits = np.array(words, np.uint32).reshape(len(listed), -1)
    assert bits[:, -1].tolist() == statuses.tolist()
    np.testing.assert_allclose(
        bits.view(np.float32)[:, :-1], np.hstack(expected) if interval else expected, atol=2e-5
    )
    assert 50 < stack + linked_sizes("avr", tmp_path, "model.c")[1] <= result["devices"]["avr"]["ram_bytes"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: glassnet.PolynomialRegressor().fit(1.7e9 + X, X[:, 0]), "needs a 64-bit double"),
        (lambda: glassnet.Network([80, 80, 80, 80, 1], seed=0), "64 KB of flash"),
    ],
)
def test_what_avr_would_get_wrong_does_not_compile_there(make, message, tmp_path):
    glassnet.export(make(), tmp_path / "model.c")
    gcc("cortex-m4f", "-fsyntax-only", "model.c", cwd=tmp_path)
    with pytest.raises(AssertionError, match=message):
        gcc("avr", "-fsyntax-only", "model.c", cwd=tmp_path)
