"""`response_format` as an `output_type`: a pydantic model that a JSON schema validates."""

import copy
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from jsonschema import (
    Draft201909Validator,
    Draft202012Validator,
    SchemaError,
    ValidationError,
    validators,
)
from jsonschema.exceptions import best_match
from pydantic import BaseModel, RootModel, field_validator
from pydantic_core import SchemaError as PatternError
from pydantic_core import SchemaValidator, core_schema
from referencing import Registry, Resource, Specification
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT201909, DRAFT202012

from mullover.core.text import headline
from mullover.server.errors import ApiError, invalid
from mullover.server.request import ResponseFormat

Schema = dict[str, Any]


class Format(NamedTuple):
    output_type: type[BaseModel] | None = None
    warnings: tuple[str, ...] = ()
    """The parts of the schema that a model is shown, and that are not checked."""


def _matcher(pattern: str) -> SchemaValidator:
    """Compile a pattern to run in linear time. With `re`, one could stall every request."""
    return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))


def _pattern(_: object, pattern: str, value: object, schema: Schema) -> Iterator[Exception]:
    if isinstance(value, str) and not _matcher(pattern).isinstance_python(value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def format_of(wanted: ResponseFormat) -> Format:
    if wanted.type == "text":
        return Format()
    if wanted.type == "json_object":
        return _format_for({"type": "object", "additionalProperties": True})
    if not (given := wanted.json_schema):
        raise _bad_schema("It is missing. Give it as `json_schema.schema`")
    about = {"title": given.name, "description": given.description}
    body = {key: value for key, value in given.body.items() if key != "$schema"}
    return _format_for({key: text for key, text in about.items() if text} | body)


def _dialect(schema: Schema) -> tuple[Any, Specification[Any]]:
    """Return 2020-12 or, for a list as `items`, the last draft that had such tuples."""
    try:
        Draft202012Validator.check_schema(schema, format_checker=None)
    except SchemaError:
        Draft201909Validator.check_schema(schema, format_checker=None)
        return Draft201909Validator, DRAFT201909
    return Draft202012Validator, DRAFT202012


def _format_for(schema: Schema) -> Format:
    try:
        checked = copy.deepcopy(schema)
        standard, specification = _dialect(checked)
        root = specification.create_resource(checked)
        unchecked = dict.fromkeys(_remove_uncheckable(root))
        _resolve_references(root, Registry().resolver_with_root(root))
        linear = validators.extend(standard, {"pattern": _pattern})
        validator = linear(checked, registry=Registry())  # which, being empty, fetches nothing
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

    return Format(Output, tuple(f"In the schema, {part} was not checked." for part in unchecked))


def _remove_uncheckable(resource: Resource[Any]) -> Iterator[str]:
    """Take out what cannot be checked in linear time, and name it."""
    if not isinstance(schema := resource.contents, dict):
        return
    schema.pop("$schema", None)  # It would switch to a validator without `_pattern`.
    if schema.pop("patternProperties", None):
        for rest in ("additionalProperties", "unevaluatedProperties"):  # which would now be all
            schema.pop(rest, None)
        yield "`patternProperties`"
    if schema.pop("dependencies", None):  # of draft 7
        yield "`dependencies`"
    try:
        _matcher(schema.get("pattern", ""))
    except PatternError:
        yield f"the pattern {headline(schema.pop('pattern'))}"
    for part in resource.subresources():
        yield from _remove_uncheckable(part)


def _resolve_references(resource: Resource[Any], resolver: Any) -> None:
    """Find now a `$ref` that would fail only once an answer is paid for."""
    if isinstance(schema := resource.contents, dict):
        for key in schema.keys() & {"$ref", "$dynamicRef"}:
            resolver.lookup(schema[key])
        for part in resource.subresources():
            _resolve_references(part, resolver.in_subresource(part))


def _bad_schema(cause: str) -> ApiError:
    return invalid("response_format", f"The JSON schema cannot be used. {headline(cause, 400)}.")
