"""Seeded regular expressions, of the kinds that the grammar can enforce."""


def random_pattern(rng):
    return rng.choice(["^", "^", ""]) + _series(rng, 0) + rng.choice(["$", "$", ""])


def _series(rng, depth):
    parts = []
    for _ in range(rng.randint(1, 3)):
        atom = rng.choice(["a", "b", "<", r"\.", ".", "[ab]", "[^a]", r"\d", r"\W", r"[\w-]", "é"])
        if depth < 2 and rng.random() < 0.3:
            atom = "(" + "|".join(_series(rng, depth + 1) for _ in range(rng.randint(1, 2))) + ")"
        parts.append(atom + rng.choice(["", "", "", "?", "*", "+", "{2}", "{0,2}", "{2,}", "+?"]))
    return "".join(parts)
