"""The kinds of value that study.toml's sections share."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

# Spreadsheets, R and pandas read these as a missing value or a truth value.
_NOT_TEXT = {"na", "nan", "null", "none", "true", "false"}


def _check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
        raise ValueError(f"{name!r} must be a letter followed by up to 39 letters, digits or underscores")
    if name.lower() in _NOT_TEXT:
        raise ValueError(f"{name!r} would not be read back from a CSV file as a name. Choose another")
    return name


Name = Annotated[str, AfterValidator(_check_name)]
Count = Annotated[int, Field(ge=1)]
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Label = Annotated[Words, Field(max_length=64)]  # for a button or a link
Brief = Annotated[Words, Field(max_length=200)]  # for one line; Telegram allows no more in the notice after a tap
Paragraph = Annotated[Words, Field(max_length=600)]


class Section(BaseModel):
    """The base of every table in study.toml.

    The versions stored in a database are read through these classes too. So a validation rule may be loosened but
    never tightened, or an old database would not open.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)
