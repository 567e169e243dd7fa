"""Rendering tool schemas as OpenAI's models are shown them, for `counter` to count.

They become TypeScript types. OpenAI does not publish this; it is inferred from real bills.
"""

import json

from ctxreplay.text.json_values import Object, as_list, as_object, as_text, dig, objects, unpacked

NAMESPACE = "# Tools\n\n## functions\n\nnamespace functions {\n\n} // namespace functions"
TOOL_END = ";\n\n"
_UNSHOWN = ("required", "additionalProperties")
_MAX_DEPTH = 8
_Path = tuple[object, ...]
"""The `$ref` of each enclosing type, so that one that holds itself is written out only once."""


def render_tool(definition: str) -> str:
    tool = as_object(unpacked(definition))
    if "name" not in tool:
        return definition
    schema = as_object(tool.get("parameters"))
    comments = _comments(tool.get("description"))
    arguments = ""
    if as_object(schema.get("properties")):
        lead = _comments(schema.get("description")).strip()
        body = _object(schema, schema, ())
        arguments = f"_: {lead}\n{body}" if lead else f"_: {body}"
    return f"{comments}type {tool['name']} = ({arguments}) => any{TOOL_END}"


def render_format(json_schema: Object) -> str:
    """A `response_format` schema, which stays JSON."""
    name, comments = as_text(json_schema.get("name")), _comments(json_schema.get("description"))
    schema = as_text(_shown(json_schema.get("schema")))
    return f"# Response Formats\n\n## {name}\n\n{comments}{schema}"


def _shown(value: object, holds_names: bool = False) -> object:
    if isinstance(value, list):
        return [_shown(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _shown(item, key == "properties" and not holds_names)
        for key, item in value.items()
        if holds_names or key not in _UNSHOWN
    }


def _comments(text: object) -> str:
    return "".join(f"// {line.strip()}\n" for line in as_text(text).split("\n") if line.strip())


def _object(schema: Object, root: Object, path: _Path) -> str:
    required = as_list(schema.get("required"))
    fields, is_annotated = [], False
    for name, raw in as_object(schema.get("properties")).items():
        field = _resolved(as_object(raw), root)
        title = _comments(field.get("title"))
        described = _comments(field.get("description"))
        comments = f"{title}//\n{described}" if title and described else title + described
        default = "null" if field.get("default") is None else as_text(field["default"])
        trailing = f" // default: {default}" if "default" in field else ""
        optional = "" if name in required else "?"
        fields.append((comments, f"{name}{optional}: {_type(field, root, path)}", trailing))
        is_annotated = is_annotated or bool(comments or trailing)
    if not is_annotated:
        return "{ " + ", ".join(field for _, field, _ in fields) + " }"
    return "{\n" + "".join(f"{above}{field},{after}\n" for above, field, after in fields) + "}"


def _resolved(schema: Object, root: Object) -> Object:
    reference = schema.get("$ref")
    if not isinstance(reference, str):
        return schema
    return as_object(dig(root, *reference.split("/")[1:])) | schema


def _type(schema: Object, root: Object, path: _Path) -> str:
    schema = _resolved(schema, root)
    reference = schema.get("$ref")
    if len(path) >= _MAX_DEPTH or (reference and reference in path):
        return "any"
    path, schema = (*path, reference), schema | {"$ref": None}
    if values := as_list(schema.get("enum")) or ([schema["const"]] if "const" in schema else []):
        return " | ".join(json.dumps(value, ensure_ascii=False) for value in values)
    if options := objects(schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")):
        return " | ".join(_type(option, root, path) for option in options)
    name = schema.get("type")
    if isinstance(name, list):
        return " | ".join(_type(schema | {"type": one}, root, path) for one in name)
    if name == "array":
        item = _type(as_object(schema.get("items")), root, path)
        return f"Array<{item}>" if " " in item else f"{item}[]"
    if as_object(schema.get("properties")):
        return _object(schema, root, path)
    return "number" if name == "integer" else as_text(name) or "any"
