"""The modalities by name."""

from fitwright.columns.schema import Schema
from fitwright.modalities.base import Modality
from fitwright.modalities.forecast.modality import ForecastModality
from fitwright.modalities.image.modality import ImageModality
from fitwright.modalities.sequence.modality import SequenceModality
from fitwright.modalities.table.modality import TableModality

MODALITIES: dict[str, type[Modality]] = {
    "table": TableModality,
    "sequences": SequenceModality,
    "forecast": ForecastModality,
    "images": ImageModality,
}


def modality_of(schema: Schema) -> Modality:
    return MODALITIES[schema.spec.kind](schema)
