"""One reading of a tool's JSON Schema, shared by the prompt, the parser and the grammar."""
