"""Reads a config file into settings: checked against the schema, with every default filled in."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import jsonschema
import yaml

from fluidlean.core import shipped
from fluidlean.core.errors import InputError
from fluidlean.core.spelling import did_you_mean

MAX_BYTES = 1 << 20


def schema() -> dict[str, Any]:
    sections = sorted(path.name.split(".")[0] for path in (shipped.SCHEMAS / "config").iterdir())
    own = shipped.schema("config")
    return {
        **own,
        "properties": own["properties"] | {name: shipped.schema(f"config/{name}") for name in sections},
    }


def locate(choice: str) -> Path:
    """The file of a shipped config's name, or of a path."""
    names = {path.stem: path for path in (shipped.HOME / "config").glob("*.yaml")}
    names["nse"] = names.pop("config")
    path = Path(choice).expanduser()
    if path.is_file():
        return path.resolve()
    if choice in names:
        return names[choice]
    raise InputError(f"There is no config file {choice}. The shipped configs are {', '.join(sorted(names))}.")


def load(path: Path, overrides: dict[str, Any] | None = None) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than 1 MB, which no config is.")
    try:
        node = yaml.compose(path.read_bytes())
        return resolve(_merge(_value(node, schema(), "") if node else {}, overrides or {}))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}, is not YAML: {error.problem}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not UTF-8 text: {str(error).splitlines()[0]}.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be a config.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def resolve(given: dict[str, Any]) -> dict[str, Any]:
    """Checked settings, with the defaults."""
    rules = schema()
    if error := jsonschema.exceptions.best_match(jsonschema.Draft202012Validator(rules).iter_errors(given)):
        place = ".".join(map(str, error.absolute_path))
        raise InputError(f"{place}: {error.message}." if place else f"{error.message}.")
    settings: dict[str, Any] = _with_defaults(given, rules)
    return settings


def _merge(base: Any, over: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return base | {key: _merge(base.get(key), value) for key, value in over.items()}


def _with_defaults(value: Any, rules: dict[str, Any]) -> Any:
    if not (isinstance(value, dict) and "properties" in rules):
        return value
    return {
        key: _with_defaults(value[key] if key in value else deepcopy(rule["default"]), rule)
        for key, rule in rules["properties"].items()
        if key in value or "default" in rule
    }


def _value(node: yaml.Node, rules: dict[str, Any], place: str) -> Any:
    """Reads by the schema, so that a hash such as 0012e45 or a date stays the text that was typed."""
    types = rules.get("type", [])
    types = [types] if isinstance(types, str) else types
    line = f"line {node.start_mark.line + 1}"
    if isinstance(node, yaml.MappingNode) and "object" in types:
        return _mapping(node, rules, place)
    if isinstance(node, yaml.SequenceNode) and "array" in types:
        return [_value(item, rules.get("items", {}), place) for item in node.value]
    if not isinstance(node, yaml.ScalarNode):
        found = "a list" if isinstance(node, yaml.SequenceNode) else "a mapping"
        raise InputError(f"{line}: {place or 'the config'} cannot be {found}.")
    kind = node.tag.rpartition(":")[2]
    if kind == "null":
        return {} if "object" in types else [] if "array" in types else None
    if kind not in ("bool", "int", "float") or ("string" in types and "integer" not in types):
        return node.value
    try:
        return yaml.constructor.SafeConstructor().construct_object(node)
    except (KeyError, ValueError):
        raise InputError(f"{line}: {place} is no {kind}.") from None


def _mapping(node: yaml.MappingNode, rules: dict[str, Any], place: str) -> dict[str, Any]:
    known, found = rules.get("properties", {}), {}
    for key_node, child in node.value:
        key = str(_value(key_node, {"type": "string"}, "a key"))
        line, name = f"line {key_node.start_mark.line + 1}", f"{place}.{key}".lstrip(".")
        rule = known.get(key, rules.get("additionalProperties", {}))
        if rule is False:
            raise InputError(f"{line}: unknown key {name}.{did_you_mean(key, known)}")
        if key in found:
            raise InputError(f"{line}: the key {name} is given twice.")
        found[key] = _value(child, rule, name)
    return found
