"""JavaScript can cut a string in the middle of an emoji. msgspec refuses that half, and so do UTF-8 and SQLite."""

import json


def mended_json(value: object) -> bytes:
    """JSON with a question mark for each such half."""
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")
