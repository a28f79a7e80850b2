"""Writes the JSON Schemas of the public messages: `python -m model.schemas FOLDER`."""

import json
import sys
from pathlib import Path

from model.messages import Alert, Finding, Post, Rejection, StancedPost, Tick, Verdict
from model.resolutions import Mark, Resolution


def schemas() -> dict[str, str]:
    """Return each file's name and text. What users write may omit fields; what we write has all."""
    found = {
        "post": Post.model_json_schema(),
        "tick": Tick.model_json_schema(),
        "finding": Finding.model_json_schema(),
        "resolution": Resolution.model_json_schema(),
        "mark": Mark.model_json_schema(),
        "stanced-post": StancedPost.model_json_schema(),
        "verdict": Verdict.model_json_schema(mode="serialization"),
        "alert": Alert.model_json_schema(mode="serialization"),
        "rejection": Rejection.model_json_schema(mode="serialization"),
    }
    return {f"{name}.json": json.dumps(schema, indent=2) + "\n" for name, schema in found.items()}


if __name__ == "__main__":
    for file_name, text in schemas().items():
        Path(sys.argv[1], file_name).write_text(text, encoding="utf-8")
