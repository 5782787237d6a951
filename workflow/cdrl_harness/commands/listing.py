"""`cdrl list`: the methods with their settings, the environments and the studies."""

import textwrap
from typing import Any, Literal, get_args, get_origin

from cdrl.settings import Settings
from cdrl_harness.methods import BUILT_IN, Method, find_method
from cdrl_harness.spec import RunSettings, setting_fields
from cdrl_harness.study_files import built_in_studies, read_study_file
from cdrl_harness.tasks import PAPER_TASKS


def _assignment(name: str, field: Any) -> str:
    default = "?" if field.is_required() else field.get_default(call_default_factory=True)
    return f"{name}={str(default).lower() if default is None or isinstance(default, bool) else default}"


def _line(lead: str, text: str, width: int = 19) -> None:
    print(
        textwrap.fill(text, 110, initial_indent=f"  {lead} ".ljust(width), subsequent_indent=" " * width) or f"  {lead}"
    )


def explain(method: Method) -> None:
    print(f"{method.name} ({method.path}, revision {method.revision})")
    for name, field in setting_fields(method).items():
        # A subclass that changes a default keeps its parent's description.
        declared = [getattr(parent, "model_fields", {}).get(name) for parent in method.settings.__mro__]
        text = next((f.description for f in (field, *declared) if f and f.description), "")
        if get_origin(field.annotation) is Literal:
            text += f" One of: {', '.join(map(str, get_args(field.annotation)))}."
        _line(_assignment(name, field), text, 30)


def show(method_name: str | None) -> None:
    if method_name:
        return explain(find_method(method_name))
    common = Settings.model_fields | RunSettings.model_fields
    print("Methods, with their settings (cdrl list METHOD explains them)")
    _line("all", " ".join(_assignment(name, field) for name, field in common.items()))
    for method in BUILT_IN.values():
        fields = method.settings.model_fields.items()
        own = [_assignment(n, f) for n, f in fields if n not in common or f.default != common[n].default]
        _line(method.name, " ".join(own))
    _line("module:Class", "your own")
    print("\nEnvironments")
    for task in PAPER_TASKS.values():
        _line(task.name, task.gymnasium_id)
    _line("[module:]Id-v0", "any Gymnasium id with a bounded Box of actions")
    print("\nStudies")
    for name, path in built_in_studies().items():
        _line(name, read_study_file(path)[0].title)
