"""Text as people type it, to the types that a model declares."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from cdrl_harness.errors import UserError, choose, find

ModelT = TypeVar("ModelT", bound=BaseModel)


def canonical_keys(values: Mapping[Any, Any], known: Iterable[str], kind: str) -> dict[str, Any]:
    known = list(known)
    result: dict[str, Any] = {}
    for typed, value in values.items():
        key = choose(kind, str(typed), known)
        if key in result:
            raise UserError(f"the {kind} {key!r} is repeated")
        result[key] = value
    return result


def whole_number(value: Any) -> Any:
    """`2e6` as 2000000. Anything else is left for validation to judge."""
    if isinstance(value, str) and re.fullmatch(r"\d{1,20}(\.\d{0,20})?[eE]\+?\d{1,2}", value.strip()):
        number = Decimal(value)
        return int(number) if number == int(number) else value
    return str(value) if isinstance(value, bool) else value


def _alternatives(annotation: Any) -> list[Any]:
    return [annotation, *get_args(annotation)]


def takes_list(annotation: Any) -> bool:
    return any((get_origin(option) or option) in (list, tuple) for option in _alternatives(annotation))


def as_declared(annotation: Any, value: Any) -> Any:
    options = _alternatives(annotation)
    if isinstance(value, str):
        if type(None) in options and value.lower() in ("", "~", "null", "none"):
            return None
        if get_origin(annotation) is Literal:
            return next((option for option in options[1:] if find(value, [str(option)])), value)
    return whole_number(value) if int in options else value


def convert(model: type[ModelT], values: Any) -> ModelT:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise UserError(_explain(model, error.errors()[0])) from None


def convert_settings(model: type[ModelT], values: Mapping[str, Any]) -> ModelT:
    fields = model.model_fields
    return convert(model, {key: as_declared(fields[key].annotation, v) for key, v in values.items()})


def _explain(model: type[BaseModel], problem: Any) -> str:
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "missing":
        field = model.model_fields.get(key)
        return f"{key} needs a value" + (f". {field.description}" if field and field.description else "")
    if problem["type"] == "value_error":
        return (f"{key}: " if key else "") + str(problem["ctx"]["error"])
    if problem["input"] is None:
        return f"{key} is empty"
    return f"{key}={str(problem['input'])[:80]}: {problem['msg'].replace('Input should', 'should')}"
