"""A strict tool's bounds on the length of a string or an array."""

from glm_plugin.grammar import costs
from glm_plugin.grammar.rules import Rules
from glm_plugin.schema.nodes import Shape
from glm_plugin.schema.relaxation import TOO_COSTLY

Counts = tuple[int, int | None]
"""The least and the most, which is None for no limit."""
ANY_COUNT: Counts = 0, None


def count_range(rules: Rules, shape: Shape, least_keyword: str, most_keyword: str, limit: int) -> Counts:
    """The bounds that the grammar will enforce. It counts no further than `limit`."""
    if not shape.strict:
        return ANY_COUNT
    least = int(max([0, *shape.bounds(least_keyword)]))
    most = min(map(int, shape.bounds(most_keyword)), default=None)
    too_large = f"the grammar counts no further than {limit}"
    if most is not None and most > limit:
        rules.relax_bounds(shape, [most_keyword], too_large)
        most = None
    if least > limit:
        reason = too_large
    elif most is not None and most < least:
        reason = "the bounds contradict each other"
    elif (least, most) != ANY_COUNT and not rules.account.pay(costs.of_repeat(least, most)):
        reason = TOO_COSTLY
    else:
        return least, most
    rules.relax_bounds(shape, [least_keyword, most_keyword], reason)
    return ANY_COUNT
