"""Any key but the declared ones, so that a declared key cannot come back with another type."""

from collections.abc import Iterable

from glm_plugin.grammar.rules import Rules, literal
from glm_plugin.wire import pattern_char

_NO_CHARACTER = r"[^\x00-\U0010ffff]"
_Trie = dict[str, "_Trie"]
_WHOLE_KEY = ""
"""Marks the node of a trie at which a key ends."""


def other_key(rules: Rules, declared: Iterable[str], banned: str, ending: str, lookahead: str) -> str:
    """A key without the characters of `banned` or control characters, and then `ending`.

    `lookahead` must cover the tokens that reach from within a key into `ending`.

    A trie of the declared keys, left through any other character, says what is allowed. Masks over
    it would cost a pass through the vocabulary for each of its nodes. So its steps admit only
    one-character tokens, and a parallel path that never completes admits the longer ones.
    """
    any_run = "[^" + "".join(f"\\u{ord(char):04x}" for char in banned) + r"\u0000-\u001f]*"
    any_rest = rules.shared(f"{any_run} {ending}")
    trie = _trie_of(key for key in declared if all(char >= " " and char not in banned for char in key))
    if not trie:
        return any_rest

    never_allowed = r"\x00-\x1f" + "".join(map(pattern_char, banned))
    end = rules.shared(ending)
    nodes = [trie]
    for node in nodes:  # The list grows as it is read, so each node comes before its children.
        nodes += [child for char, child in node.items() if char != _WHOLE_KEY]
    names: dict[int, str] = {}
    for node in reversed(nodes):
        chars = [char for char in node if char != _WHOLE_KEY]
        leave = rules.regex(f"[^{never_allowed}{''.join(map(pattern_char, sorted(chars)))}]", lookahead)
        ways = []
        for char in chars:
            step = rules.shared(f"{literal(char)} (={lookahead})")
            ways.append(f"{step} {names[id(node[char])]}")
        ways.append(f"{leave} {any_rest}")
        if _WHOLE_KEY not in node:
            ways.append(end)
        names[id(node)] = rules.choice(ways)
    never_completes = rules.shared(f"{any_run} {_NO_CHARACTER}")
    return rules.choice([names[id(trie)], never_completes])


def _trie_of(keys: Iterable[str]) -> _Trie:
    trie: _Trie = {}
    for key in keys:
        node = trie
        for char in (*key, _WHOLE_KEY):
            node = node.setdefault(char, {})
    return trie
