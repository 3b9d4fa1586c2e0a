"""JSON that a user gives, checked against a typed class."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from data_pipelines.errors import InputError
from data_pipelines.prepare.collection import ImagePlace
from data_pipelines.storage.files import MAX_TEXT_BYTES, decode_lines

_Typed = TypeVar("_Typed", bound=BaseModel)


def read_typed(kind: type[_Typed], location: ImagePlace, what: str) -> _Typed:
    try:
        return kind.model_validate_json("\n".join(decode_lines(location.read(limit=MAX_TEXT_BYTES), location)))
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        raise InputError(f"{location}: not {what}: {key + ': ' if key else ''}{fault['msg']}") from None
