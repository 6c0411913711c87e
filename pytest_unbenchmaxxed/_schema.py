"""The schema of `ubx.toml` for editors: python -m pytest_unbenchmaxxed._schema > docs/ubx.schema.json"""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from pytest_unbenchmaxxed._config.tables import CONTESTANT_NAME, OF_REQUESTS
from pytest_unbenchmaxxed._config.toml_reading import file_model
from pytest_unbenchmaxxed._llm import CHOOSABLE_KINDS, RESERVED_FIELDS


class _ForToml(GenerateJsonSchema):
    """TOML has no null, and a key that is left out has no value to show."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def toml_schema() -> dict[str, Any]:
    schema = file_model().model_json_schema(schema_generator=_ForToml)
    endpoint, contestant = schema["$defs"]["EndpointTable"], schema["$defs"]["ContestantTable"]
    endpoint["properties"]["kind"]["enum"] = list(CHOOSABLE_KINDS)
    endpoint["properties"]["key"]["pattern"] = r"^\$?\{?[A-Z_][A-Z0-9_]*\}?$"
    contestant["properties"]["extra"]["propertyNames"] = {
        "not": {"enum": sorted({*RESERVED_FIELDS, "temperature"})}
    }
    contestant["oneOf"] = [
        {"required": ["model"], "not": {"required": ["system", "system_file"]}},
        {"required": ["function"], "propertyNames": {"not": {"enum": list(OF_REQUESTS)}}},
    ]
    settings = schema["properties"]
    settings["contestants"]["propertyNames"] = {"pattern": CONTESTANT_NAME}
    settings["endpoints"] |= {"type": ["object", "array", "string"], "items": {"type": "string"}}
    return {"$schema": _ForToml.schema_dialect, **schema}


if __name__ == "__main__":
    print(json.dumps(toml_schema(), indent=2))
