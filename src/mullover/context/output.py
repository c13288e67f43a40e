"""Replies as pydantic models: a strict JSON schema to ask with, and a lenient parser.

Servers that ignore schemas send near misses, so a `Hint` steers decoding and is not enforced.
"""

from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, GetJsonSchemaHandler, ValidationError

from mullover.models.profile import ModelProfile
from mullover.runtime import replies
from mullover.runtime.replies import ParseError

T = TypeVar("T")
Schema = dict[str, Any]

_BOUNDED = "x-bounded"  # holds the keywords that only a profile with `bounded_replies` gets


class Hint(Schema):
    """JSON schema keywords for a field, given in `Annotated` or to `Reply.shape`."""

    def __get_pydantic_json_schema__(self, core: Any, handler: GetJsonSchemaHandler) -> Schema:
        return handler(core) | self


def bounded(**keywords: object) -> Hint:
    """Return limits that apply only to a model that needs bounded replies."""
    return Hint({_BOUNDED: keywords})


def sentence(characters: int) -> Hint:
    """Bound a text to one sentence. A limit on length alone would cut the second one off."""
    return bounded(pattern=rf'^([^"\\\n.]|[0-9][.][0-9]){{0,{characters}}}[.]?$')


def one_of(choices: Iterable[str] | Iterable[int]) -> Hint:
    listed = list(choices)
    return Hint(type="string" if isinstance(listed[0], str) else "integer", enum=listed)


def any_of(schemas: list[Schema]) -> Schema:
    return {"anyOf": schemas} if len(schemas) > 1 else schemas[0]


def object_of(title: str, properties: dict[str, Schema]) -> Schema:
    """Return the schema of an object, in the closed form that every provider accepts."""
    closed = {"required": list(properties), "additionalProperties": False}
    return {"title": title, "type": "object", "properties": properties, **closed}


def objects(value: object) -> list[dict[str, Any]]:
    """Read a list of objects. One alone counts as a list, and other entries are dropped."""
    return [item for item in (value if isinstance(value, list) else [value]) if type(item) is dict]


def bare_as(key: str) -> BeforeValidator:
    """Read a value that is not an object as an object with this one key."""
    return BeforeValidator(lambda value: value if isinstance(value, dict) else {key: value})


STRING: Schema = {"type": "string"}
Text = Annotated[str, BeforeValidator(replies.prose)]
Texts = Annotated[
    list[Text], BeforeValidator(lambda v: v if isinstance(v, list) else [v] * bool(v))
]
Flag = Annotated[bool, BeforeValidator(lambda value: str(value).lower() in ("true", "yes", "1"))]
Items = Annotated[list[T], BeforeValidator(objects)]


class Reply(BaseModel):
    """The base of a structured reply. A field without a default identifies it in the text."""

    model_config = ConfigDict(defer_build=True)

    feedback: ClassVar[str] = "Reply in the form asked for."
    """What the model is told if its reply does not validate."""

    @classmethod
    def parse(cls, text: str) -> Self:
        required = [name for name, field in cls.model_fields.items() if field.is_required()]
        return cls.of(replies.json_object(text, required or list(cls.model_fields)))

    @classmethod
    def of(cls, fields: object) -> Self:
        try:
            return cls.model_validate(fields)
        except ValidationError:
            raise ParseError(cls.feedback) from None

    @classmethod
    def shape(cls, extra: dict[str, Schema] | None = None, /, **hints: Schema | None) -> Schema:
        """Return the JSON schema, with the `extra` keys first.

        A hint narrows the field of its name at any depth. None leaves that field out.
        """
        whole = _json_schema(cls)

        def closed(schema: Schema) -> Schema:
            if "$ref" in schema:
                return closed(whole["$defs"][schema["$ref"].rpartition("/")[2]])
            if "properties" in schema:
                fields = {
                    name: closed(field) | hint
                    for name, field in schema["properties"].items()
                    if (hint := hints.get(name, {})) is not None
                }
                first = extra if extra and schema is whole else {}
                return object_of(schema["title"].lower(), first | fields)
            kept = {k: v for k, v in schema.items() if k not in ("title", "default", "description")}
            return kept | ({"items": closed(schema["items"])} if "items" in schema else {})

        return closed(whole)


@cache
def _json_schema(model: type[Reply]) -> Schema:
    return model.model_json_schema()


def for_profile(schema: Any, profile: ModelProfile) -> Any:
    """Return the schema with its `bounded` limits applied, or removed."""
    if isinstance(schema, list):
        return [for_profile(item, profile) for item in schema]
    if not isinstance(schema, dict):
        return schema
    plain = {key: for_profile(value, profile) for key, value in schema.items()}
    limits = plain.pop(_BOUNDED, {})
    return plain | limits if profile.bounded_replies else plain
