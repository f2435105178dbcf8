"""Reading dates and times of day. A moment with a time zone becomes UTC."""

import re
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from typing import Any

import polars as pl

from glassnet.tables.reading.conventions import Interpretation
from glassnet.tables.reading.options import DATE_ORDERS

_MONTH_NAMES = (
    "january januar janvier enero janeiro gennaio januari",
    "february februar février febrero fevereiro febbraio februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maio maggio mei",
    "june juni juin junio junho giugno",
    "july juli juillet julio julho luglio",
    "august août agosto augustus",
    "september septembre septiembre setembro settembre",
    "october oktober octobre octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dezembro dicembre",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, 5, None)
    if name[:length] != "jui"
}
_DAY_AND_CLOCK = r"^(?P<day>.*?)(?:(?:T|,? +)(?P<clock>\d{1,2}(?::\d\d|\.\d\d\.\d\d$| ?[AaPp][Mm]).*))?$"
_CLOCK = re.compile(
    r"(?i)(?P<h>\d{1,2})(?::(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d(?:[.,]\d+)?))?|\.(?P<dotted>[0-5]\d\.[0-5]\d)"
    r"|(?=\s?[ap]m))\s?(?:(?P<half>[ap])\.?m\.?)?"
    r"\s?(?:Z|UTC|GMT)?\s?(?:(?P<sign>[+-])(?P<zone_h>[01]?\d):?(?P<zone_m>[0-5]\d)?(?: ?[(\[].*[)\]]| [A-Z]+)?)?"
)
# Other orders and marks, each with its usual form. Python and Polars must both understand them.
_REWRITES = {
    r"^(\d{4})(\d\d)(\d\d)[T_ ](\d\d):?(\d\d):?(\d\d)": r"\1-\2-\3 \4:\5:\6",  # 20141013T000000
    r"^(\d{4})(\d\d)(\d\d)[T ](\d\d):?(\d\d)(Z?)$": r"\1-\2-\3 \4:\5\6",
    r"^(\D+ \d\d?) (\d\d:\d\d:\d\d.*) (\d{4})$": r"\1 \3 \2",  # Mon Oct 13 09:00:00 +0000 2014
    r"(\d{4})(?::| at | - )(\d\d?:\d\d)": r"\1 \2",  # 13/Oct/2014:09:00:00
}
# IST and CST are three zones each, so a name does not give the offset.
_ZONE_NAME = r"(:\d\d(?:\.\d+)?(?:\s?[AaPp][Mm])?) (?:[A-FH-Z][A-Z]{0,2}[A-Z]T|MES?Z|MSK|[A-Z][a-z]+/[\w/]+)$"
_MAY_BE_DATE = re.compile(r"(?=.*\d\d)(?:\d+[-/. 年]\D*\d|\d*[^\W\d]{3}|\d\d?(?:st|nd|rd|th))")
_MAY_HAVE_CLOCK = re.compile(r"\d:\d\d|\d{8}[T_ ]\d")
_FILLER = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? |(?<=\d)(st|nd|rd|th)\b|\b(of|de) |日$")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:(?P<gap>[T ])\d\d:\d\d:\d\d(?P<fraction>\.\d+)?(?P<utc>Z?))?")


def is_date(cell: str) -> bool:
    if len(cell) > 90:
        return False
    if _MAY_HAVE_CLOCK.search(cell):
        for pattern, usual in (*_REWRITES.items(), (_ZONE_NAME, r"\1")):
            cell = re.sub(pattern, usual, cell)
    if not _MAY_BE_DATE.match(cell) or not (parts := re.match(_DAY_AND_CLOCK, cell)):
        return False
    has_good_clock = not parts["clock"] or _since_midnight(parts["clock"]) is not None
    return has_good_clock and any(_day(parts["day"], order) for order in DATE_ORDERS)


def is_time(cell: str) -> bool:
    return _since_midnight(cell) is not None


def interpret_times(cells: pl.Series) -> list[Interpretation]:
    clocks = _mapped(
        cells.str.extract_groups(_DAY_AND_CLOCK).struct["clock"].fill_null(cells), _since_midnight
    )
    return [Interpretation((clocks.cast(pl.Duration("us")) + datetime(2000, 1, 1)).dt.time())]


def interpret_iso(cells: pl.Series, sample: Sequence[str]) -> Interpretation | None:
    """ISO 8601 dates, if every cell is written like the first."""
    if not sample or not (iso := _ISO.fullmatch(sample[0])):
        return None
    if iso["gap"]:
        iso_format = f"%Y-%m-%d{iso['gap']}%H:%M:%S{'%.f' if iso['fraction'] else ''}{iso['utc']}"
        values = cells.str.to_datetime(iso_format, time_unit="us", strict=False, cache=False)
    else:
        values = cells.str.to_date("%Y-%m-%d", strict=False, cache=False)
    has_full_years = str(values.min()) > "1000"  # %Y would take the 01 of 01-02-03 as a year.
    return Interpretation(narrowed(values)) if values.count() == cells.count() and has_full_years else None


def interpret(cells: pl.Series, given_order: str | None) -> list[Interpretation]:
    """One reading, or one for each order of day, month and year that the cells leave open."""
    cells, remark = _in_usual_form(cells)
    days, clocks = cells.str.extract_groups(_DAY_AND_CLOCK).struct.unnest()
    offsets = _mapped(clocks.fill_null("0:00"), _since_midnight).cast(pl.Duration("us"))
    distinct = days.drop_nulls().unique().to_list()
    readings = {order: {text: _day(text, order) for text in distinct} for order in DATE_ORDERS}
    orders = _open_orders(readings, given_order)
    matters = readings["day-first"] != readings["month-first"] or orders == ["year-first"]
    is_dotted = all("." in text for text in distinct)  # Dots say nothing about how the user writes slashes.

    def reading(order: str) -> Interpretation:
        values = narrowed(_mapped(days, readings[order].get).cast(pl.Datetime("us")) + offsets)
        convention = order if (matters or len(orders) > 1) and not is_dotted else None
        return Interpretation(values, convention or (order if len(orders) > 1 else None), convention, remark)

    return [reading(order) for order in orders]


def _in_usual_form(cells: pl.Series) -> tuple[pl.Series, str | None]:
    if not cells.str.contains(_MAY_HAVE_CLOCK.pattern).any():
        return cells, None
    for pattern, usual in _REWRITES.items():
        if cells.str.contains(pattern).any():
            cells = cells.str.replace(pattern, re.sub(r"\\(\d)", r"${\1}", usual))
    if not cells.str.contains(_ZONE_NAME).any():
        return cells, None
    return cells.str.replace(
        _ZONE_NAME, "${1}"
    ), "names its time zone but gives no offset: read as local times"


def _open_orders(readings: dict[str, dict[str, datetime | None]], given: str | None) -> list[str]:
    readable = {order: {text for text, day in days.items() if day} for order, days in readings.items()}
    best = max(readable.values(), key=len)
    if given and (readable[given] - best or len(readable[given]) == len(best)):
        return [given]
    # An order stays open unless nearly all the cells that tell it from the best speak against it.
    orders = [order for order, texts in readable.items() if len(best - texts) <= 5 * len(texts - best)]
    doubtful = [text for text in best if len({days[text] for days in readings.values()}) > 1]
    if not all("-" in text for text in doubtful) and orders != ["year-first"]:
        orders = [order for order in orders if order != "year-first"]
    if "day-first" in orders and all("." in text for text in doubtful):
        return ["day-first"]
    return orders[:1] if all(readings[order] == readings[orders[0]] for order in orders) else orders


def from_numbers(values: pl.Series) -> Interpretation:
    """Dates written as 20240131, or as a spreadsheet's count of days."""

    def moment(number: float) -> datetime | None:
        if 10_000 <= number < 100_000:
            return datetime(1899, 12, 30) + timedelta(seconds=round(number * 86_400))
        text = f"{number:.0f}"
        return _day(f"{text[:4]}-{text[4:6]}-{text[6:]}", "year-first") if len(text) == 8 else None

    return Interpretation(narrowed(_mapped(values, moment).cast(pl.Datetime("us"))))


def as_stored(values: pl.Series) -> Interpretation:
    if isinstance(values.dtype, pl.Datetime):
        if values.dtype.time_zone:
            values = values.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        values = values.dt.cast_time_unit("us")
    return Interpretation(values)


def _mapped(cells: pl.Series, convert: Callable[[Any], object]) -> pl.Series:
    """Convert each distinct cell once."""
    distinct = cells.drop_nulls().unique()
    converted = pl.Series([convert(cell) for cell in distinct.to_list()])
    if not converted.count():
        return pl.repeat(None, len(cells), eager=True)
    return cells.replace_strict(distinct, converted, default=None)


def narrowed(values: pl.Series) -> pl.Series:
    if values.dtype == pl.Date or not all(
        (part.dt.truncate("1d") == part).all() for part in (values[:20], values)
    ):
        return values
    return values.dt.date()


def _day(text: str, order: str) -> datetime | None:
    """Midnight on a day. `order` matters only if the text itself does not show it."""
    text = _FILLER.sub("", text.lower())
    parts = re.findall(r"\d+|[^\W\d年月]+", text)
    numbers = [part for part in parts if part.isdecimal()]
    if (
        not re.fullmatch(r"\w[\w/., -]*", text)
        or not 2 <= len(parts) <= 3
        or any(len(n) in (3, 5) for n in numbers)
    ):
        return None
    if len(numbers) == len(parts) - 1:
        month = str(_MONTHS.get(next(part for part in parts if part not in numbers), 0))
        numbers = numbers[::-1] if len(numbers[0]) == 4 else numbers
        day, year = numbers if len(numbers) == 2 else ("1", numbers[0] if len(numbers[0]) == 4 else "")
    elif re.fullmatch(r"\d{4}-\d\d|\d\d?/\d{4}", text):
        day, (month, year) = "1", sorted(numbers, key=len)
    elif not re.fullmatch(r"\d+([-/]|\. ?)\d+\1\d+\.?|\d{4}年\d+月\d+", text):
        return None
    elif "." in text and max(map(len, numbers)) < 4 and min(map(len, numbers)) < 2:
        return None  # A version, such as 1.2.10.
    elif len(numbers[0]) == 4 or (order == "year-first" and len(numbers[2]) == 2):
        year, month, day = numbers
    elif order == "year-first":
        return None
    else:
        day, month, year = numbers if order == "day-first" else (numbers[1], numbers[0], numbers[2])
    if len(year) == 2:
        year = ("20" if year < "69" else "19") + year
    try:
        return (
            datetime.combine(date(int(year), int(month), int(day)), datetime.min.time())
            if len(year) == 4
            else None
        )
    except (ValueError, OverflowError):
        return None


def _since_midnight(text: str) -> timedelta | None:
    if not (clock := _CLOCK.fullmatch(text)):
        return None
    minutes, seconds = (
        clock["dotted"].split(".") if clock["dotted"] else (clock["m"] or "0", clock["s"] or "0")
    )
    hours, fraction = int(clock["h"]), float(seconds.replace(",", "."))
    if hours > (12 if clock["half"] else 24) or (hours == 24 and (int(minutes) or fraction)):
        return None
    if clock["half"]:
        hours = hours % 12 + 12 * (clock["half"].lower() == "p")
    zone = timedelta(hours=int(clock["zone_h"] or 0), minutes=int(clock["zone_m"] or 0))
    return timedelta(hours=hours, minutes=int(minutes), seconds=fraction) + (
        zone if clock["sign"] == "-" else -zone
    )
