"""Patterns for a JSON string from just after its opening quote through its closing one."""

ESCAPE = r'(["\\/bfnrt]|u[0-9a-fA-F][0-9a-fA-F][0-9a-fA-F][0-9a-fA-F])'
"""What may follow a backslash."""


def _any_character_but(characters: str) -> str:
    return rf'[^"\\\x00-\x1f{characters}]|\\{ESCAPE}'


def _without_argument_markers() -> str:
    """Every state of this pattern that takes most characters costs a pass over the vocabulary, once."""
    after_arg = _any_character_but("<_")
    after_ar = f"{_any_character_but('<g')}|g({after_arg})"
    after_a = f"{_any_character_but('<r')}|r({after_ar})"
    harmless = f"{_any_character_but('</a')}|/({_any_character_but('<a')})|(/a|a)({after_a})"
    # The beginning of a marker is harmless too if another `<`, or the string's end, breaks it off.
    beginning = "(|/|a|ar|arg|/a|/ar|/arg)"
    bracket = f"<({beginning}<)*"
    return f'({_any_character_but("<")}|{bracket}({harmless}))*("|{bracket}{beginning}")'


ANY = f'({_any_character_but("")})*"'
WITHOUT_ARGUMENT_MARKERS = _without_argument_markers()
"""Never holds `<arg_` or `</arg_`, so a string that lacks its quote is refused while it can still get one."""
