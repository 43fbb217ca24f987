"""Which currency, unit or percent sign a number is written with."""

import re

import numpy as np
import polars as pl

from fitwright.io.numerals import UNIT

PERCENT, BARE, DAYS = "%", "", "days"
FAR = 5  # Sizes that differ by more than this factor may be on different scales.

# Spellings of one unit are joined by a bar. They match in any case.
_CURRENCIES = (
    "$|USD|US$ €|EUR £|GBP ¥|JPY ₹|INR CHF CNY CAD|C$|CA$ AUD|A$|AU$ NZD|NZ$ HKD|HK$ SGD|S$ "
    "SEK NOK DKK PLN BRL|R$ MXN|MX$ KRW"
)
_MEASURES = (
    "kg|kgs|kilograms g|gram|grams mg lb|lbs|pound|pounds oz t|tonnes "
    "km|kms m|metres|meters cm mm mi|mile|miles ft|feet in|inch|inches yd "
    "l|litre|litres|liter|liters ml cl gal cc m²|sqm ft²|sqft ha acres|acre "
    "°C °F km/h|kph|kmh mph m/s KB MB GB TB Kbps Mbps Gbps MHz GHz "
    "W kW hp|bhp Wh kWh kJ kcal bar psi "
    "k b|bn years|year|yr|yrs months|month weeks|week|wk|wks days|day|d h|hr|hrs|hour|hours "
    "min|mins|minute|minutes s|sec|secs|second|seconds ms"
)
_SPELLINGS = [unit.split("|") for unit in f"{_CURRENCIES} {_MEASURES}".split()]
_USUAL = {it.lower(): spellings[0] for spellings in _SPELLINGS for it in spellings}
# Units that only their case tells from another: a megabit is no megabyte.
_CASED = ("Kb", "Mb", "Gb", "Tb", "KBps", "MBps", "GBps", "mM", "mHz", "mW", "MW", "mWh", "MWh")
_MULTIPLIERS = ("k", "b")  # 950 beside 1.2K is surely on another scale.
_CODES = "|".join(re.findall(r"\b[A-Z]{3}\b", _CURRENCIES))
_SYMBOL = r"[A-Z]{0,3}\p{Sc}|%"
_QUANTITY = (
    rf"^[-+−–(<>≤≥=\s]*(?<before>{_SYMBOL}|[A-Z]{{3}})?[-+(\s]*[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?"
    rf"\+?\s*(?<after>{_SYMBOL}|[\p{{L}}°][\p{{L}}°/²³]{{0,9}})?[-+)]?$"
)


def usual_spelling(unit: str) -> str:
    return unit if unit in _CASED else _USUAL.get(unit.lower(), unit)


def units_of(cells: pl.Series) -> pl.Series:
    """Each trimmed cell's unit in its usual spelling; BARE for none, and null for no number."""
    cells = cells.str.replace("％", PERCENT)
    before, after = (
        side.replace({unit: usual_spelling(unit) for unit in side.drop_nulls().unique()})
        for side in cells.str.extract_groups(_QUANTITY).struct.unnest()
    )
    after = after.set(after.eq_missing(before), None)  # $5 USD
    units = before.fill_null("") + after.fill_null("")
    return units.set(~cells.str.contains(_QUANTITY), None).alias(cells.name)


def shapes_of(cells: pl.Series) -> pl.Series:
    """The few different cells that are left when every number is 1."""
    return cells.str.replace_all("[0-9][0-9.,]*", "1").unique()


def different_units(cells: pl.Series) -> tuple[str, ...]:
    """The units, sorted. Having none counts only beside percentages, whose scale may differ."""
    units = set(units_of(shapes_of(cells.filter(cells.str.contains("[1-9]")))).drop_nulls())
    return tuple(sorted(units if PERCENT in units else units - {BARE}))


def units_in_use(cells: pl.Series, values: pl.Series) -> tuple[str, ...]:
    """As `different_units`, but bare numbers also count if their size suggests another unit."""
    units = different_units(cells)
    if len(units) != 1 or BARE not in units_of(shapes_of(cells)):
        return units
    sizes, is_bare = values.abs().to_numpy(), (units_of(cells) == BARE).fill_null(False).to_numpy()
    bare, others = sizes[is_bare & (sizes > 0)], sizes[~is_bare & (sizes > 0)]
    if not len(bare) or not len(others):
        return units
    is_near = others.min() / FAR <= np.median(bare) <= others.max() * FAR
    return units if is_near and units[0] not in _MULTIPLIERS else (BARE, *units)


def in_rarer_units(cells: pl.Series, units: tuple[str, ...]) -> pl.Series:
    """Which trimmed cells are in one of these `units` other than the commonest. Zero suits any."""
    own = units_of(cells)
    counted = own.is_in(units).fill_null(False) & cells.str.contains("[1-9]").fill_null(False)
    return counted & own.ne_missing(own.filter(counted).mode().min())


def is_known(unit: str) -> bool:
    """An amount of money may have a unit too, as in €5M."""
    measure = re.sub(f"^([A-Z]*[$€£¥₹]|{_CODES})", "", unit) or unit
    return unit == PERCENT or measure in _CASED or measure.lower() in _USUAL


def are_measurements(cells: pl.Series) -> bool:
    """Whether these are amounts with units, such as 12 kg and 3 lb, and not codes such as 12A."""
    units = units_of(cells)
    if 10 * units.null_count() > len(cells):
        return False
    different = set(units.drop_nulls().unique()) - {BARE}
    has_fractions = 2 * cells.str.contains(r"\d[.,]\d").sum() > len(cells)
    are_set_apart = 4 * cells.str.contains(r"\d [\p{L}°/]{2}").sum() > len(cells)  # 5 mg/dL
    most = 10 if has_fractions else 4 if are_set_apart else 0
    return all(map(is_known, different)) or len(different) <= most


def respelt(cells: pl.Series, unit: str) -> pl.Series:
    """With `unit` in place of its other spellings, such as kg for KG and kgs.

    A currency also loses its country, as in HK$5 and CAD 5, so that the number can be read.
    """
    cells = cells.str.replace(rf"[A-Z]{{1,3}}(\p{{Sc}})|^(?:{_CODES}) ", "${1}")
    if not unit or cells.str.ends_with(unit).all():
        return cells
    written = shapes_of(cells).str.replace("+", "", literal=True).str.extract(UNIT).drop_nulls()
    same = {re.escape(it) for it in written if usual_spelling(it) == usual_spelling(unit)}
    return cells.str.replace(rf"([\d+] ?)(?:{'|'.join({*same, unit})})$", f"${{1}}{unit}")
