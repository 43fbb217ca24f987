"""Write the made-up files of docs/tutorial.md to the current folder."""

from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image
from sklearn.datasets import load_digits

rng = np.random.default_rng(0)


def customers(count=1500):
    months, fee = rng.integers(1, 72, count), rng.uniform(20, 110, count).round(2)
    plan = rng.choice(["monthly", "yearly", "two years"], count)
    risk = 2 * (plan == "monthly") + fee / 40 - np.sqrt(months) / 2 - 1
    table = pl.DataFrame({"months": months, "fee": [f"${it}" for it in fee], "plan": plan})
    churned = np.where(rng.logistic(size=count) < risk, "yes", "no")
    return table.with_columns(customer=pl.format("C{}", pl.int_range(count)), churned=churned)


def houses(count=1500):
    area, age = rng.lognormal(4.6, 0.35, count).round(), rng.integers(0, 90, count)
    district = rng.choice(["centre", "harbour", "hills"], count)
    price = area * (3000 + 1500 * (district == "centre") - 10 * age) * rng.lognormal(0, 0.1, count)
    return pl.DataFrame({"area": area, "age": age, "district": district, "price": price.round(-2)})


def sales(days=400):
    day, shop = np.tile(np.arange(days), 3), np.repeat([1, 2, 3], days)
    units = rng.poisson(shop * (40 + day / 20 + 25 * (day % 7 == 5)))
    return pl.DataFrame(
        {"day": np.datetime64("2024-01-01") + day.astype("m8[D]"), "shop": shop, "units": units}
    )


def write_digits():
    """Alpaydin and Kaynak's handwritten digits, which scikit-learn ships."""
    digits = load_digits()
    for number, (image, label) in enumerate(zip(digits.images, digits.target, strict=True)):
        Path("digits", str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray((image * 15).astype(np.uint8)).save(f"digits/{label}/{number}.png")


if __name__ == "__main__":
    for make in (customers, houses, sales):
        make().write_csv(f"{make.__name__}.csv")
    write_digits()
