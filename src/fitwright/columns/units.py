"""Which currency, unit or percent sign a number is written with."""

import re

import polars as pl

PERCENT, BARE, DAYS = "%", "", "days"

# Spellings of one unit are joined by a bar. They match in any case.
_CURRENCIES = "$|usd|us$ €|eur £|gbp ¥|jpy ₹|inr chf cny cad aud nzd sek nok dkk pln brl mxn krw"
_MEASURES = (
    "kg|kgs|kilograms g|gram|grams mg lb|lbs|pound|pounds oz t|tonnes "
    "km|kms m|metres|meters cm mm mi|mile|miles ft|feet in|inch|inches yd "
    "l|litre|litres|liter|liters ml cl gal cc m²|sqm ft²|sqft ha acres|acre "
    "°c °f km/h|kph|kmh mph m/s kb mb gb tb mhz ghz w kw hp|bhp wh kwh kj kcal bar psi "
    "k b|bn years|year|yr|yrs months|month weeks|week days|day|d h|hr|hrs|hour|hours "
    "min|mins|minute|minutes s|sec|secs|second|seconds ms"
)
_SPELLINGS = [unit.split("|") for unit in f"{_CURRENCIES} {_MEASURES}".split()]
_USUAL = {spelling: spellings[0] for spellings in _SPELLINGS for spelling in spellings}
_SYMBOL = r"[A-Z]{0,3}\p{Sc}|%"
_QUANTITY = (
    rf"^[-+−–(<>≤≥=\s]*(?<before>{_SYMBOL}|[A-Z]{{3}})?[-+(\s]*[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?"
    rf"\+?\s*(?<after>{_SYMBOL}|[\p{{L}}°][\p{{L}}°/²³]{{0,9}})?[-+)]?$"
)


def units_of(cells: pl.Series) -> pl.Series:
    """Each trimmed cell's unit in its usual spelling; BARE for none, and null for no number."""
    cells = cells.str.replace("％", PERCENT)
    parts = cells.str.extract_groups(_QUANTITY).struct.unnest()
    before, after = (
        pl.col(side).str.to_lowercase().replace_strict(_USUAL, default=pl.col(side))
        for side in parts.columns
    )
    after = pl.when(after.ne_missing(before)).then(after)  # $5 USD
    units = parts.select(pl.concat_str(before, after, ignore_nulls=True)).to_series()
    return units.set(~cells.str.contains(_QUANTITY), None)


def shapes_of(cells: pl.Series) -> pl.Series:
    """The few different cells that are left when every number is 1."""
    return cells.str.replace_all("[0-9][0-9.,]*", "1").unique()


def different_units(cells: pl.Series) -> tuple[str, ...]:
    """Sorted. A bare number counts only beside a percentage, where it may be on another scale."""
    units = set(units_of(shapes_of(cells.filter(cells.str.contains("[1-9]")))).drop_nulls())
    return tuple(sorted(units if PERCENT in units else units - {BARE}))


def is_known(unit: str) -> bool:
    return unit == PERCENT or unit.lower() in _USUAL


def are_measurements(cells: pl.Series) -> bool:
    """Whether these are amounts with units, such as 12 kg and 3 lb, and not codes such as 12A."""
    units = units_of(cells)
    if 10 * units.null_count() > len(cells):
        return False
    different = set(units.drop_nulls().unique()) - {BARE}
    has_fractions = 2 * cells.str.contains(r"\d[.,]\d").sum() > len(cells)
    return all(map(is_known, different)) or (has_fractions and len(different) <= 10)


def respelt(cells: pl.Series, unit: str) -> pl.Series:
    """With `unit` in place of its other spellings, such as kg for KG and kgs."""
    usual = _USUAL.get(unit.lower())
    others = [re.escape(spelling) for spelling, it in _USUAL.items() if it == usual]
    if not others or cells.str.ends_with(unit).all():
        return cells
    return cells.str.replace(rf"(?i)([\d+] ?)(?:{'|'.join(others)})$", f"${{1}}{unit}")
