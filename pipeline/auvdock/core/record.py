"""The base of everything that is stored as JSON or read from a user's file."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from auvdock.core.errors import BadInput, unknown

Array = NDArray[Any]


class Record(BaseModel):
    """Checked, immutable data."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(str(unknown("key", str(key), cls.model_fields)))
        return data

    @classmethod
    def parse(cls, data: Any) -> Self:
        """Like `model_validate`, but a fault becomes one line that says where it is."""
        try:
            record = cls.model_validate(data)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"]))
            message = fault["msg"].removeprefix("Value error, ")
            raise BadInput(f"{place}: {message}" if place else message) from None
        _refuse_truth_as_number(data, record, ())
        return record

    def but(self, **changes: Any) -> Self:
        """A copy with some fields changed, checked again."""
        return self.parse({name: getattr(self, name) for name in type(self).model_fields} | changes)


def _refuse_truth_as_number(given: Any, kept: Any, place: tuple[object, ...]) -> None:
    """Pydantic reads true as 1, and its strict mode would also refuse a list for a tuple."""
    if isinstance(given, bool) and not isinstance(kept, bool | Record):
        raise BadInput(f"{'.'.join(map(str, place))}: a number is needed, not {str(given).lower()}")
    if isinstance(given, dict) and isinstance(kept, dict | Record):
        for key, value in dict(kept).items():
            _refuse_truth_as_number(given.get(key), value, (*place, key))
    elif isinstance(given, list) and isinstance(kept, tuple):
        for at, (entry, value) in enumerate(zip(given, kept, strict=False)):
            _refuse_truth_as_number(entry, value, (*place, at))


def as_list(names: Any) -> Any:
    """Users may give one name in place of a list of them."""
    return [names] if isinstance(names, str) else names


def round_to_single(value: float, towards: float) -> float:
    """`value` in single precision, rounded in the direction of `towards`, so that a limit is never widened."""
    with np.errstate(over="ignore"):
        single = np.float32(value)
    if float(single) != value and (float(single) < value) == (value < towards):
        single = np.nextafter(single, np.float32(towards))
    return float(single)
