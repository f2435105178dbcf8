"""What a C caller gives a model, and the way from there to its raw values."""

import math
from collections.abc import Mapping

import numpy as np

from glassnet.exporting.c_program import TYPES, Program, Vector
from glassnet.exporting.c_text import identifier, quoted
from glassnet.exporting.interface import Names, given_columns, is_worded, meaning, utf8
from glassnet.model.columns import Column
from glassnet.model.fitted import FittedModel

_ROW = """\
#define {PREFIX}_COLUMNS {count}

/* The places in a row. {missing} */
enum {{
{places}
}};

extern const char *const {prefix}_columns[{PREFIX}_COLUMNS];"""
_TEXTS = """\
/* The columns that are read for their wording. Each is a string in UTF-8, or NULL if it is missing.
   Normalise it to NFC first: nothing here joins a letter to its marks. */
typedef struct {{
{members}
}} {prefix}_texts;"""
_LAST_SPACE = 0x3000


class Inputs:
    """A `row` of numbers, and a struct of `texts`. A column is in just one, so none can be given by halves."""

    def __init__(self, model: FittedModel, program: Program, prefix: str) -> None:
        self._model, self._program, self._prefix = model, program, prefix
        self._row = [column for column in given_columns(model)[0] if not is_worded(column)]
        names = Names()
        self._members = {
            index: names.new(f"text_{identifier(column.name) or index + 1}")
            for index, column in enumerate(model.columns)
            if is_worded(column)
        }
        row = f"const {TYPES[program.number]} row[{prefix.upper()}_COLUMNS]"
        given = {"row": row} if self._row else {}
        given |= {"texts": f"const {prefix}_texts *texts"} if self._members else {}
        self.arguments, self.parameters = ", ".join(given), ", ".join(given.values())
        if self._row:
            program.public_strings(f"{prefix}_columns", [column.name for column in self._row])
        self._is_raw = not self._define_read_row()

    def declarations(self) -> list[str]:
        model, prefix = self._model, self._prefix
        missing = "A missing value is NAN." if model.allows_missing else "No value may be missing."
        row = _ROW.format(
            prefix=prefix, PREFIX=prefix.upper(), count=len(self._row), missing=missing, places=self._places()
        )
        members = "\n".join(
            f"    const char *{member}; /* {quoted(model.columns[index].name)} */"
            for index, member in self._members.items()
        )
        return [row] * bool(self._row) + [_TEXTS.format(prefix=prefix, members=members)] * bool(members)

    def raw(self) -> Vector:
        """Add the statements that read a row, and refuse it where `predict` would."""
        program, raw = self._program, Vector("row", len(self._row))
        if not self._is_raw:
            raw = program.vector("raw", self._model.raw_width)
            program.statements.append(f"read_row({self.arguments}, {raw.name});")
        refused = "isinf" if self._model.allows_missing else "!isfinite"
        program.statements.append(
            f"for (int i = 0; i < {raw.size}; i++) if ({refused}({raw.name}[i])) return -1;"
        )
        return raw

    def find_category(self) -> bool:
        """Add the body of the function that finds a level for the `row`, if that has categories."""
        categories = {place: column for place, column in enumerate(self._row) if column.kind == "category"}
        if categories:
            found = _found(self._program, categories, "column", "text")
            self._program.statements.append(f"return {found};")
        return bool(categories)

    def _define_read_row(self) -> bool:
        """Unless the row is its own raw values."""
        model, program = self._model, self._program
        in_row = {column.name: place for place, column in enumerate(self._row)}
        places = [in_row.get(column.name, -1) for column in model.columns]
        places += [-1] * (model.raw_width - len(places))
        marked = [(at, value) for at, column in enumerate(model.columns) for value in column.marker_values]
        if places == list(range(len(self._row))) and not marked:
            return False
        kept = program.array("places", np.array(places), "int32")
        program.call("pick", len(places), kept, "row" if self._row else "0", "raw")
        if marked:
            program.call("unmark", len(marked), program.records("Marker", "markers", marked), "raw")
        for index, member in self._members.items():
            column, text = model.columns[index], f"texts->{member}"
            if column.kind == "category":
                program.statements.append(f"raw[{index}] = {_found(program, {0: column}, '0', text)};")
            if column.wording:
                program.call("score", _wording(program, column), text, f"raw + {model.slots[index][1]}")
            else:
                program.statements.append(f"(void){text};")
        program.end_function(f"static void read_row({self.parameters}, number *raw)")
        return True

    def _places(self) -> str:
        names, lines, used = Names(), [], {column.name for column in self._model.columns}
        for place, column in enumerate(self._row):
            name = names.new(f"{self._prefix}_column_{identifier(column.name) or place + 1}".upper())
            note = meaning(column) if column.name in used else "not used"
            lines.append(f"    /* {quoted(column.name)}: {note} */\n    {name} = {place}")
        return ",\n".join(lines)


def _found(program: Program, categories: Mapping[int, Column], column: str, text: str) -> str:
    """An expression for the raw value of `text`, in the category that `column` numbers."""
    levels = sorted(
        (index, utf8(level), -1 if math.isnan(place) else int(place))
        for index, category in categories.items()
        for level, place in category.places.items()
        if "\0" not in level  # No C string can hold it, and its first part must not match in its place.
    )
    rows = [(index, place, program.string(level.decode())) for index, level, place in levels]
    program.include("find")
    table = program.records("Level", "levels", rows) if rows else 0
    others = (f"{column} == {index} ? {len(own.levels)} : " for index, own in categories.items() if own.gaps)
    return f"find({len(rows)}, {table}, {column}, {text}, {''.join(others)}(number)NAN)"


def _wording(program: Program, column: Column) -> str:
    assert column.wording is not None
    alphabet, weights = column.wording.alphabet, column.wording.weights
    spaces = [code for code in range(_LAST_SPACE + 1) if chr(code).isspace()]
    words = sorted(
        word for word in column.missing_words if word and word == word.strip() and "\0" not in word
    )
    fields = (
        len(alphabet.characters),
        weights.shape[1],
        len(weights),
        program.array("characters", alphabet.characters, "long"),
        program.array("letters", alphabet.letters, "long"),
        program.array("spaces", np.array([*spaces, 0]), "int32"),
        program.string("".join(f"{word}\0" for word in words)),
        program.array("terms", weights.T, "float32"),
    )
    return program.records("Wording", "wording", [fields])
