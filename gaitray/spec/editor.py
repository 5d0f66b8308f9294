"""A JSON Schema of the study file, for editors."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import TypeAdapter

from gaitray.occlusion import FAMILIES
from gaitray.spec.registry import registry
from gaitray.spec.schema import SearchRequest, StudyFile


def editor_schema() -> dict[str, Any]:
    known, schema = registry(None), StudyFile.model_json_schema()
    named = {"name": {"type": "string"}}
    tunable = named | {"search": SearchRequest.model_json_schema()}
    fixed = [*FAMILIES, *(name for family in FAMILIES.values() for name in family), "sliding"]
    top, sections = schema["properties"], schema["$defs"]
    top["backbones"]["items"] = _entry(known.backbones, tunable)
    top["occlusions"]["items"] = _entry(known.occlusions, named, fixed)
    sections["Restoration"]["properties"]["methods"]["items"] = _entry(known.restorers, tunable)
    sections["Data"]["properties"]["where"] = {"type": "object"}
    for section in (schema, *sections.values()):
        for key in section["properties"].values():
            if key.get("type") == "array":  # one value may stand for a list
                key["type"] = ["array", "string"]
    return schema


def _entry(kinds: Mapping[str, type], extra: dict[str, Any], fixed: Iterable[str] = ()) -> dict:
    """Other names pass, since an included file may add them."""
    settings = {}
    for kind, cls in kinds.items():
        own = TypeAdapter(cls).json_schema()["properties"]
        swept = {key: {"anyOf": [one, {"type": "array", "items": one}]} for key, one in own.items()}
        settings[kind] = {"properties": swept | extra, "additionalProperties": False}
    return {
        "anyOf": [
            {"type": "string", "examples": [*kinds, *fixed]},
            {"type": "object", "maxProperties": 1, "properties": settings},
        ]
    }


if __name__ == "__main__":
    print(json.dumps(editor_schema(), separators=(",", ":")))
