"""Model text in, events out. No I/O, and the same result however the text is cut.

docs/format.md specifies what these modules implement.
"""
