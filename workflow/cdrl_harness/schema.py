"""What a study file may say. docs/studies.md is the reference."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from cdrl_harness.conversion import canonical_keys, whole_number
from cdrl_harness.errors import UserError
from cdrl_harness.spec import Edited, Seed, Steps

MAX_RUNS = 100_000


def as_list(value: Any) -> Any:
    """A single item, or items with commas between them, in place of a list."""
    if isinstance(value, str):
        value = [item.strip() for item in value.split(",") if item.strip()]
    if value is None or (isinstance(value, list | tuple) and not value):
        raise ValueError("the list is empty")
    return [value] if isinstance(value, dict) else value


def _distinct(items: list[Any]) -> list[Any]:
    seen = set()
    for item in items:
        if item in seen:
            raise ValueError(f"{item} is repeated")
        seen.add(item)
    return items


def _seeds(value: Any) -> Any:
    count = str(whole_number(value)).replace("_", "").strip()
    if not re.fullmatch(r"[-+]?\d+(\.0*)?", count):
        if isinstance(value, int | float):
            raise ValueError(f"{value} is neither a count nor a list of seeds")
        return as_list(value)
    if not 1 <= float(count) <= MAX_RUNS:
        raise ValueError(f"a bare number is a count of seeds, from 1 to {MAX_RUNS:,}; [{count}] names a seed")
    return list(range(int(float(count))))


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,79}", name, re.ASCII):
        raise ValueError(f"{name!r} must be letters, digits, '_', '-' and '.'; a label or title may be any text")
    return name


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _one_line(text: str) -> str:
    return " ".join(text.split())


Names = Annotated[list[str], BeforeValidator(as_list), AfterValidator(_distinct)]
Name = Annotated[str, AfterValidator(_plain_name)]
Text = Annotated[str, BeforeValidator(lambda value: value or ""), Field(max_length=500), AfterValidator(_one_line)]
Label = Annotated[str, Field(min_length=1, max_length=120), AfterValidator(_one_line)]
Values = Annotated[dict[str, Any], BeforeValidator(lambda value: {} if value is None else value)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def match_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        try:
            return canonical_keys(values, cls.model_fields, "key")
        except UserError as error:
            raise ValueError(error) from None


class MethodEntry(Section):
    method: str
    name: Name | None = None
    label: Label | None = None
    steps: Steps | None = None
    envs: Names | None = None
    settings: Values = {}
    env_settings: dict[str, Values] = {}


class ArtefactEntry(Section):
    title: Text = ""
    methods: Names | None = None
    envs: Names | None = None
    reference: str | None = None
    labels: dict[str, Label] = {}


class ComparisonEntry(Section):
    test: Annotated[
        Literal["greater", "equivalent", "spread", "cost_similar", "cost_greater", "contrast_vanishes"],
        BeforeValidator(_lower),
    ] = "greater"
    metric: Annotated[Literal["final", "mean"], BeforeValidator(_lower)] = "final"
    methods: Names
    than: Names | None = None
    envs: Names | None = None
    margin: Annotated[float, Field(gt=0)] | None = None
    effect: Annotated[float, Field(gt=0)] | None = None
    paper: Annotated[Literal["table2", "table3", "figure8", "figure9"], BeforeValidator(_lower)] | None = None

    @model_validator(mode="after")
    def is_complete(self) -> "ComparisonEntry":
        if self.than is None and self.test != "contrast_vanishes":
            raise ValueError(f"the test {self.test!r} needs 'than', the methods to compare with")
        if self.margin is None and self.test not in ("greater", "cost_greater"):
            raise ValueError(f"the test {self.test!r} needs a margin: finding no difference supports nothing")
        if self.margin and self.margin <= 1 and self.test in ("spread", "cost_similar"):
            raise ValueError(f"the margin of {self.test!r} is a ratio above 1, such as 1.5")
        return self


class ClaimEntry(Section):
    text: Text
    comparisons: Annotated[list[ComparisonEntry], BeforeValidator(as_list)]


def _method_entries(value: Any) -> Any:
    value = as_list(value)
    return [{"method": item} if isinstance(item, str) else item for item in value] if value else value


class StudyFile(Section):
    title: Text = ""
    note: Text = ""
    extends: str | None = None
    steps: Steps
    seeds: Annotated[list[Seed], BeforeValidator(_seeds), AfterValidator(_distinct)] = [0, 1, 2, 3, 4]
    envs: Names
    methods: Annotated[list[MethodEntry], BeforeValidator(_method_entries)]
    settings: Values = {}
    env_settings: dict[str, Values] = {}
    tables: dict[Name, ArtefactEntry | None] = {}
    figures: dict[Name, ArtefactEntry | None] = {}
    claims: dict[Name, ClaimEntry] | None = None
    shipped: bool = True
    edited: Annotated[Edited, BeforeValidator(_lower)] = "ask"
    job_minutes: Annotated[int, Field(ge=1)] = 240
