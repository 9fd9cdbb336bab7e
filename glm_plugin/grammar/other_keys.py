"""Any key but the declared ones, so that a declared key cannot come back with another type."""

from collections.abc import Iterable

from glm_plugin.grammar.rules import Rules, literal
from glm_plugin.wire import pattern_char

_NOTHING = r"[^\x00-\U0010ffff]"
_Trie = dict[str, "_Trie"]
_WHOLE_KEY = ""


def other_key(rules: Rules, declared: Iterable[str], banned: str, ending: str, lookahead: str) -> str:
    """A key without the characters of `banned` or control characters, and then `ending`.

    `lookahead` must cover the tokens that reach from within a key into `ending`.

    A trie of the declared keys, left through any other character, says what is allowed. Masks over
    it would cost a pass through the vocabulary for each of its nodes. So its steps admit only
    one-character tokens, and a parallel path that never completes admits the longer ones.
    """
    outside = r"\x00-\x1f" + "".join(map(pattern_char, banned))
    run = "[^" + "".join(f"\\u{ord(char):04x}" for char in banned) + r"\u0000-\u001f]*"
    rest = rules.shared(f"{run} {ending}")
    trie: _Trie = {}
    for key in declared:
        if all(char >= " " and char not in banned for char in key):
            node = trie
            for char in (*key, _WHOLE_KEY):
                node = node.setdefault(char, {})
    if not trie:
        return rest

    end = rules.shared(ending)
    nodes = [trie]
    for node in nodes:
        nodes += [child for char, child in node.items() if char]
    names: dict[int, str] = {}
    for node in reversed(nodes):
        chars = [char for char in node if char]
        leave = rules.regex(f"[^{outside}{''.join(map(pattern_char, sorted(chars)))}]", lookahead)
        ways = [
            f"{rules.shared(f'{literal(char)} (={lookahead})')} {names[id(node[char])]}" for char in chars
        ]
        names[id(node)] = rules.choice([*ways, f"{leave} {rest}", *([] if _WHOLE_KEY in node else [end])])
    return rules.choice([names[id(trie)], rules.shared(f"{run} {_NOTHING}")])
