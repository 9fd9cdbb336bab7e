"""What a request's tools may hold. The largest of 757 real tools is 8 levels deep and 7 kB.

Within these limits nothing is refused for its cost: see `budget.py`.
"""

MAX_DEPTH = 64
MAX_TOOLS = 2048
MAX_TOOLSET_BYTES = 4 * 1024 * 1024
MAX_NAME_LENGTH = 512
MAX_NAME_BYTES = 128 * MAX_TOOLS
"""For all names together. A name cannot be relaxed, and each of its bytes takes time to compile."""


class SchemaError(ValueError):
    """A strict tool is malformed, or a request is past a limit. Hosts answer it with a 400."""

    def in_tool(self, name: str) -> "SchemaError":
        return SchemaError(f"tool {name[:80]!r}: {self}")


def too_deep() -> SchemaError:
    return SchemaError(f"the schema nests deeper than the limit of {MAX_DEPTH} levels. Flatten it.")
