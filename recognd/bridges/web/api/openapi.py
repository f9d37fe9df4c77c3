"""The OpenAPI document, made from the types that check the requests."""

from collections.abc import Sequence
from http import HTTPStatus
from importlib.metadata import version
from typing import Any, TypeAlias, get_args

import msgspec

from recognd.bridges.web.api.operation import Body, Operation
from recognd.bridges.web.guard import API
from recognd.bridges.web.messages import STATUSES
from recognd.protocol.errors import Code
from recognd.protocol.events import Event
from recognd.protocol.requests import MAX_PICTURES, Jpeg

Schema: TypeAlias = dict[str, Any]

BINARY = {"type": "string", "format": "binary"}
LAST_EVENT_ID = {"name": "Last-Event-ID", "in": "header", "schema": {"type": "string"}}


class Refusal(msgspec.Struct):
    """Some codes bring more fields."""

    error: str
    code: Code


def describe(operations: Sequence[Operation]) -> Schema:
    types: list[Any] = [Refusal, *get_args(Event)]
    types += [each.in_body for each in operations if each.body is Body.JSON]
    types += [each.reply for each in operations if each.reply is not Jpeg]
    types = [kind for kind in types if not isinstance(kind, str)]
    parameters = [part for each in operations for part in (each.in_path, each.in_query)]
    references, components = msgspec.json.schema_components(
        types + parameters, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(types, references, strict=False))
    schemas |= {part: components.pop(part.__name__) for part in parameters}
    paths: dict[str, Schema] = {}
    for each in operations:
        paths.setdefault(API + each.path, {})[each.method.lower()] = _operation(each, schemas)
    document = {
        "openapi": "3.1.0",
        "info": {"title": "recognd", "version": version("recognd")},
        "paths": paths,
        "components": {
            "schemas": components,
            "responses": _refusals(schemas[Refusal]),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
    # Python's `\Z` is the `$` of JSON Schema's patterns.
    return msgspec.json.decode(msgspec.json.encode(document).replace(rb'\\Z"', b'$"'), type=Schema)


def _operation(operation: Operation, schemas: dict[Any, Schema]) -> Schema:
    parameters = _parameters(schemas[operation.in_path], "path")
    parameters += _parameters(schemas[operation.in_query], "query")
    if operation.reply == "text/event-stream":
        parameters.append(LAST_EVENT_ID)
    refusals = {status: {"$ref": f"#/components/responses/{status}"} for status in _statuses()}
    success = {"description": "OK", "content": _reply(operation, schemas)}
    described: Schema = {
        "operationId": operation.name,
        "summary": operation.summary,
        "security": [{"token": list(operation.scopes)}],
        "parameters": parameters,
        "responses": {"200": success, **refusals},
    }
    if operation.body is not Body.NONE:
        described["requestBody"] = {"required": True, "content": _body(operation, schemas)}
    return described


def _parameters(struct: Schema, place: str) -> list[Schema]:
    return [
        {
            "name": name,
            "in": place,
            "required": place == "path" or name in struct.get("required", ()),
            "schema": _without_null(schema),
        }
        for name, schema in struct["properties"].items()
    ]


def _without_null(schema: Schema) -> Schema:
    """An address cannot hold a null: the parameter is left out instead."""
    choices: list[Schema] = schema.get("anyOf", [schema])
    return next(each for each in choices if each.get("type") != "null")


def _body(operation: Operation, schemas: dict[Any, Schema]) -> Schema:
    if operation.body is Body.JSON:
        return {"application/json": {"schema": schemas[operation.in_body]}}
    if operation.body is Body.FILE:
        return {"application/octet-stream": {"schema": BINARY}}
    several = {"type": "array", "items": BINARY, "minItems": 1, "maxItems": MAX_PICTURES}
    file = several if operation.body is Body.PHOTOS else BINARY
    form = {"type": "object", "properties": {"file": file}, "required": ["file"]}
    return {"application/octet-stream": {"schema": BINARY}, "multipart/form-data": {"schema": form}}


def _reply(operation: Operation, schemas: dict[Any, Schema]) -> Schema:
    if isinstance(operation.reply, str):
        return {operation.reply: {}}
    if operation.reply is Jpeg:
        return {"image/jpeg": {}}
    return {"application/json": {"schema": schemas[operation.reply]}}


def _statuses() -> list[str]:
    return sorted({str(status) for status in STATUSES.values()})


def _refusals(schema: Schema) -> Schema:
    return {
        status: {
            "description": HTTPStatus(int(status)).phrase,
            "content": {"application/json": {"schema": schema}},
        }
        for status in _statuses()
    }
