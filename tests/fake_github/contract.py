"""Holds the fake's traffic to GitHub's OpenAPI description, which .ci/fetch-openapi fetches."""

import json
import re
from functools import cache
from pathlib import Path

from jsonschema import Draft4Validator

DESCRIPTION = Path(__file__).parents[2] / ".cache/github-openapi-24.0.0.json"
_BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}
# Errors that GitHub gives more widely than its description lists them.
_ALWAYS_POSSIBLE = {401, 403, 404, 410, 429, 500, 502, 503}


class Violation(AssertionError):
    pass


@cache
def load_contract():
    if not DESCRIPTION.exists():
        raise FileNotFoundError(f"run .ci/fetch-openapi to get {DESCRIPTION}")
    return Contract(json.loads(DESCRIPTION.read_bytes(), object_hook=_allow_null))


def _allow_null(schema):
    """OpenAPI's `nullable`, said in JSON Schema."""
    if schema.get("nullable") is True:
        del schema["nullable"]
        return {"anyOf": [{"type": "null"}, schema], "x-nullable": True}
    return schema


class Contract:
    def __init__(self, description):
        self._description = description
        self._validator = Draft4Validator(description)
        self._blanks = {}

    def request(self, method, template, query, body):
        operation = self._description["paths"][template][method.lower()]
        parameters = map(self._resolve, operation.get("parameters", []))
        known = {each["name"]: each["schema"] for each in parameters if each["in"] == "query"}
        for name, value in query.items():
            if name not in known:
                raise Violation(f"{method} {template} takes no parameter {name}")
            number = self._resolve(known[name]).get("type") == "integer"
            self._validate(known[name], int(value) if number else value)
        if body is not None:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            self._validate(schema, body)
            self._complete(schema, body)  # for its check of the names

    def response(self, method, template, status, body):
        """The body, with blanks for the required fields that the fake has no use for."""
        responses = self._description["paths"][template][method.lower()]["responses"]
        if str(status) not in responses:
            if status in _ALWAYS_POSSIBLE:
                return body
            raise Violation(f"{method} {template} never answers {status}")
        content = self._resolve(responses[str(status)]).get("content", {})
        return self._whole(content["application/json"]["schema"], body) if content else body

    def webhook(self, event, payload):
        name = re.sub("_", "-", f"{event}-{payload['action']}")
        content = self._description["x-webhooks"][name]["post"]["requestBody"]["content"]
        return self._whole(content["application/json"]["schema"], payload)

    def _whole(self, schema, value):
        value = self._complete(schema, value)
        self._validate(schema, value)
        return value

    def _validate(self, schema, value):
        for error in self._validator.evolve(schema=schema).iter_errors(value):
            while error.context:
                error = error.context[-1]
            raise Violation(f"{error.json_path}: {error.message[:300]}")

    def _resolve(self, schema):
        while "$ref" in schema:
            *_, section, name = schema["$ref"].split("/")
            schema = self._description["components"][section][name]
        return schema

    def _flatten(self, schema):
        """One plain schema: all of an `allOf`, and the first object among alternatives."""
        schema = self._resolve(schema)
        choices = [self._resolve(each) for each in schema.get("anyOf", schema.get("oneOf", []))]
        choices = [each for each in choices if each.get("type") != "null"]
        parts = schema.get("allOf", []) + ([] if "properties" in schema else choices[:1])
        flat = {name: value for name, value in schema.items() if not name.endswith("Of")}
        for part in map(self._flatten, parts):
            required = flat.get("required", []) + part.get("required", [])
            properties = dict(flat.get("properties", {}))
            for name, each in part.get("properties", {}).items():
                properties[name] = (
                    {"allOf": [properties[name], each]} if name in properties else each
                )
            flat = {**part, **flat, "required": required, "properties": properties}
        return flat

    def _complete(self, schema, value):
        """Refuses a field that GitHub does not know, which its schemas would let pass."""
        flat = self._flatten(schema)
        if isinstance(value, list):
            return [self._complete(flat.get("items", {}), item) for item in value]
        if not isinstance(value, dict) or not (properties := flat.get("properties")):
            return value
        if unknown := value.keys() - properties.keys():
            raise Violation(f"GitHub knows no field {sorted(unknown)}")
        blanks = {
            n: self._blank(properties.get(n, {}))
            for n in flat.get("required", [])
            if n not in value
        }
        return blanks | {name: self._complete(properties[name], v) for name, v in value.items()}

    def _blank(self, schema):
        key = repr(schema)
        if key not in self._blanks:
            self._blanks[key] = self._make_blank(schema)
        return self._blanks[key]

    def _make_blank(self, schema):
        if self._validator.evolve(schema=schema).is_valid(None):
            return None
        flat = self._flatten(schema)
        if "enum" in flat:
            return flat["enum"][0]
        if flat.get("format") == "date-time":
            return "2020-01-01T00:00:00Z"
        if flat.get("type") in _BLANKS:
            return _BLANKS[flat["type"]]
        return self._complete(schema, {})
