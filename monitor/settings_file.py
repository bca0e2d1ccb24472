"""Writing `driftgate.yaml`, and changing it without losing what people wrote in it."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import indent, wrap
from typing import Any

from ruamel.yaml import YAML

from filters.assumptions import Assumptions
from filters.settings import Columns, parse, read_yaml
from monitor.config import DEFAULT_LISTEN, DEFAULT_STATE, Settings
from monitor.sources.tabular.writing import replacing

COMMENT_WIDTH = 104

HEADER = f"""\
# driftgate's settings. Edit freely: every key is described in docs/settings.md.

state: {DEFAULT_STATE}  # a folder, or a postgresql:// URL for several replicas
listen: {DEFAULT_LISTEN}  # on any other host, all but /metrics and the health checks need DRIFTGATE_TOKEN
# kafka:
#   servers: 127.0.0.1:19092

"""

MODEL = """\
task: {task}
columns: {columns}
messages: {messages}  # flat JSON; for nested JSON, Avro or KServe see docs/messages.md
# topic: predictions
# labels_topic: labels
false_alarms_per_year: 1
segments: {segments}  # inputs such as a country, each of whose values is watched on its own
# accuracy:
#   labels_per_day: 100  # how many records to pick for labelling
baselines:  # one for each version of the model, the newest last
  {version}: {baseline}
assumptions:
"""


def add_model(
    path: Path,
    name: str,
    *,
    task: str,
    columns: Columns,
    segments: list[str],
    messages: dict[str, Any],
    version: str,
    baseline: str,
    assumptions: Assumptions,
) -> None:
    """Write the model's section, and leave the rest of an existing file as it is."""
    values = {"task": task, "columns": columns.model_dump(exclude_none=True), "segments": segments}
    values |= {"version": version, "baseline": baseline, "messages": messages}
    section = MODEL.format_map({key: one_line(value) for key, value in values.items()})
    section += indent(_assumptions_text(assumptions), "  ")
    text = f"models:\n  {one_line(name)}:\n{indent(section, '    ')}"
    if path.exists():
        with editing(path) as document:
            document.setdefault("models", {})[name] = _editor().load(text)["models"][name]
    else:
        _write(path, (HEADER + text).encode())


@contextmanager
def editing(path: Path) -> Iterator[Any]:
    """The file's content, to change in place. It is saved with its comments, if the result is valid."""
    read_yaml(path)  # for its clear errors
    editor = _editor()
    document = editor.load(path.read_bytes())
    yield document
    editor.dump(document, text := io.BytesIO())
    _write(path, text.getvalue())


def inline(value: Any) -> Any:
    """The value as a node that `editing` writes on one line."""
    return _editor().load(one_line(value))


def one_line(value: Any) -> str:
    writer = YAML(typ="safe", pure=True)
    writer.default_flow_style, writer.width, writer.sort_base_mapping_type_on_output = True, 2**30, False  # type: ignore[assignment]
    writer.representer.add_representer(str, _quoted_if_broken)
    writer.dump({"key": value}, text := io.StringIO())  # inside braces, so that it is safe anywhere
    return text.getvalue().strip().removeprefix("{key: ").removesuffix("}")


def _quoted_if_broken(representer: Any, text: str) -> Any:
    return representer.represent_scalar("tag:yaml.org,2002:str", text, style=None if text.isprintable() else '"')


def _editor() -> YAML:
    editor = YAML()
    editor.preserve_quotes, editor.width = True, 2**30
    editor.indent(mapping=2, sequence=4, offset=2)
    return editor


def _write(path: Path, content: bytes) -> None:
    parse(Settings, YAML(typ="safe", pure=True).load(content), path)
    with replacing(path) as file:
        file.write(content)


def _assumptions_text(assumptions: Assumptions) -> str:
    lines = []
    learned = assumptions.model_dump(mode="json", exclude_defaults=True, by_alias=True)
    for key, value in {"fields": learned.get("fields", {}), **learned}.items():
        lines += [f"# {line}" for line in wrap(Assumptions.model_fields[key].description or "", COMMENT_WIDTH)]
        if key == "fields" and value:
            lines += [f"{key}:", *(f"  {one_line(name)}: {one_line(rules)}" for name, rules in value.items())]
        elif isinstance(value, list) and value:
            lines += [f"{key}:", *(f"  - {one_line(entry)}" for entry in value)]
        else:
            lines.append(f"{key}: {one_line(value)}")
    return "\n".join(lines) + "\n"
