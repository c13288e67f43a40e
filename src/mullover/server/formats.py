"""`response_format` as an `output_type`: a pydantic model that a JSON schema validates."""

import json
from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from pydantic import BaseModel, RootModel, field_validator
from pydantic_core import SchemaError as PatternError
from pydantic_core import SchemaValidator, core_schema
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from mullover.core.text import headline
from mullover.server.errors import ApiError, invalid
from mullover.server.request import ResponseFormat

Schema = dict[str, Any]


def _matcher(pattern: str) -> SchemaValidator:
    """Compile a pattern to run in linear time. With `re`, one could stall every request."""
    return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))


def _pattern(_: object, pattern: str, value: object, schema: Schema) -> Iterator[Exception]:
    if isinstance(value, str) and not _matcher(pattern).isinstance_python(value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


_Validator = validators.extend(Draft202012Validator, {"pattern": _pattern})


def output_type(wanted: ResponseFormat) -> type[BaseModel] | None:
    if wanted.type == "text":
        return None
    if wanted.type == "json_object":
        return _model_for({"type": "object", "additionalProperties": True})
    if not (given := wanted.json_schema):
        raise _bad_schema("It is missing. Give it as `json_schema.schema`")
    about = {"title": given.name, "description": given.description}
    return _model_for({key: text for key, text in about.items() if text} | given.body)


def _model_for(schema: Schema) -> type[BaseModel]:
    try:
        _Validator.check_schema(schema, format_checker=None)
        root = DRAFT202012.create_resource(schema)
        _prepare(root, Registry().resolver_with_root(root))
        validator = _Validator(schema, registry=Registry())  # which, being empty, fetches nothing
        validator.is_valid({})
    except SchemaError as error:
        raise _bad_schema(f"At {error.json_path}, {error.message}") from None
    except Unresolvable as error:
        raise _bad_schema(f"The $ref {error.ref} leads outside it. Put that in $defs") from None
    except RecursionError:
        raise _bad_schema("It is nested too deeply, or its $ref leads to itself") from None

    class Output(RootModel[Any]):
        @classmethod
        def model_json_schema(cls, *_: Any, **__: Any) -> Schema:
            return schema

        @field_validator("root")
        @classmethod
        def _fits(cls, value: object) -> object:
            json.dumps(value, allow_nan=False)  # pydantic reads NaN, which is not JSON.
            if fault := best_match(validator.iter_errors(value)):
                raise ValueError(f"At {fault.json_path}, {headline(fault.message, 300)}")
            return value

    return Output


def _prepare(resource: Resource[Any], resolver: Any) -> None:
    """Find now, in each part of a schema, what would fail only once an answer is paid for."""
    if not isinstance(schema := resource.contents, dict):
        return
    schema.pop("$schema", None)  # It would switch to a validator without `_pattern`.
    for key in schema.keys() & {"$ref", "$dynamicRef"}:
        resolver.lookup(schema[key])
    if "patternProperties" in schema:
        raise _bad_schema("patternProperties is not supported. Use propertyNames")
    try:
        _matcher(schema.get("pattern", ""))
    except PatternError:
        cure = "Write it without look-around or back-references"
        raise _bad_schema(f"The pattern {schema['pattern']} is not supported. {cure}") from None
    for part in resource.subresources():
        _prepare(part, resolver.in_subresource(part))


def _bad_schema(cause: str) -> ApiError:
    return invalid("response_format", f"The JSON schema cannot be used. {headline(cause, 400)}.")
