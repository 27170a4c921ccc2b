"""What the server needs to know of JSON schemas."""


def smallest_instance(schema, root=None):
    root = root or schema
    if "$ref" in schema:
        _, section, name = schema["$ref"].split("/")
        return smallest_instance(root[section][name], root)
    if "const" in schema:
        return schema["const"]
    if "enum" in schema:
        return schema["enum"][0]
    if choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return smallest_instance(choices[0], root)
    kind = schema.get("type", "object")
    kind = kind[0] if isinstance(kind, list) else kind
    if kind == "object":
        properties = schema.get("properties", {})
        return {n: smallest_instance(properties[n], root) for n in schema.get("required", ())}
    if kind == "array":
        return _smallest_array(schema, root)
    lowest = schema.get("minimum", 1)
    text = "text".ljust(schema.get("minLength", 0), "x")[: schema.get("maxLength")]
    return {"string": text, "integer": lowest, "number": lowest, "boolean": True}.get(kind)


def _smallest_array(schema, root):
    count, items = schema.get("minItems", 0), schema.get("items", {})
    if len(items.get("enum", ())) >= count > 0:
        return items["enum"][:count]
    return [smallest_instance(items, root) for _ in range(count)]


def subschemas(schema):
    yield schema
    children = [*schema.get("anyOf", ()), *schema.get("allOf", ())]
    children += [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    for child in children + ([schema["items"]] if "items" in schema else []):
        yield from subschemas(child)


def is_closed(schema):
    objects = [part for part in subschemas(schema) if part.get("type") == "object"]
    return all(part.get("additionalProperties") is False for part in objects)


def requires_everything(schema):
    return all(
        set(part.get("required", ())) == set(part.get("properties", ()))
        for part in subschemas(schema)
    )
