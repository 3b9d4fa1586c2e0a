"""YAML as text, lists and dicts. Values stay text, as on the command line, until their setting types them."""

from itertools import count
from pathlib import Path
from typing import Any

import yaml

from data_pipelines.errors import InputError
from data_pipelines.storage.files import read_lines

MAX_BYTES = 256 << 10
MAX_DEPTH = 20
MAX_VALUES = 100_000


def read_yaml(path: Path) -> Any:
    values = count()

    def fault(node: yaml.Node, problem: str) -> InputError:
        return InputError(f"{path}, line {node.start_mark.line + 1}: {problem}")

    def convert(node: yaml.Node, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise RecursionError
        if next(values) > MAX_VALUES:
            raise fault(node, f"its aliases expand past the limit of {MAX_VALUES:,} values")
        if isinstance(node, yaml.ScalarNode):
            return node.value
        if isinstance(node, yaml.SequenceNode):
            return [convert(item, depth + 1) for item in node.value]
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise fault(key, "a key must be text")
            if key.value in mapping:
                raise fault(key, f"the key {key.value!r} is given twice")
            mapping[key.value] = convert(value, depth + 1)
        merged = mapping.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise fault(node, "'<<' must name a mapping")
            mapping = defaults | mapping
        return mapping

    try:
        root = yaml.compose("\n".join(read_lines(path, limit=MAX_BYTES)), yaml.BaseLoader)
        return None if root is None else convert(root, 0)
    except RecursionError:
        raise InputError(f"{path}: nested past the limit of {MAX_DEPTH} levels") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cause = ", ".join(filter(None, [error.context, error.problem]))
        raise InputError(f"{path}{line}: not valid YAML: {cause}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None
