"""Reading YAML safely, within limits, and leaving every scalar as text for its declared type to convert."""

from pathlib import Path
from typing import Any

import yaml

from cdrl_harness.errors import UserError

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_VALUES = 200_000


class _TextLoader(yaml.CSafeLoader):
    """YAML's own guesses would take `no` for false and `010` for 8, yet `1e-3` for text."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        "<": yaml.CSafeLoader.yaml_implicit_resolvers["<"],
        "": yaml.CSafeLoader.yaml_implicit_resolvers[""],
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise UserError(f"line {key.start_mark.line + 1}: the key {key.value!r} is repeated")
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"cannot be read: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise UserError(f"is larger than the limit of {MAX_BYTES:,} bytes")
    return parse_yaml(content)


def parse_yaml(content: bytes | str) -> Any:
    try:
        _check_limits(content)
        return yaml.load(content, _TextLoader)
    except yaml.MarkedYAMLError as error:
        number = error.problem_mark.line if error.problem_mark else 0
        # As Python would write it, so that a tab or a non-breaking space shows.
        text = content.decode(errors="replace") if isinstance(content, bytes) else content
        line = "".join(text.splitlines()[number : number + 1])[:60]
        raise UserError(f"line {number + 1}: not valid YAML: {error.problem}: {line!r}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise UserError(f"not valid YAML in UTF-8: {str(error).splitlines()[0]}") from None


def _check_limits(content: bytes | str) -> None:
    """Count on the stream of events, before anything is built or any alias expanded."""
    sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    total = 0
    for event in yaml.parse(content, _TextLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, total))
            sizes[event.anchor] = MAX_VALUES  # until it closes, an alias to it would expand for ever
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_collections.pop()
            sizes[anchor] = total - start
        total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(open_collections) > MAX_DEPTH:
            raise UserError(f"is nested deeper than the limit of {MAX_DEPTH} levels")
        if total > MAX_VALUES:
            raise UserError(f"holds more than the limit of {MAX_VALUES:,} values, with aliases expanded")
