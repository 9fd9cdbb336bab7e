"""What one request's grammar has cost so far, and what it can still afford. `costs.py` has the prices."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager

from glm_plugin.grammar import costs
from glm_plugin.grammar.costs import Cost
from glm_plugin.schema.budget import Budget, OverBudgetError
from glm_plugin.schema.parameters import Parameters


class Account:
    """A part is paid for before it is written, together with what it adds to the cost of all others.

    Those others include the tools that are still to come, which are expected to be like real ones.
    So an ordinary tool adds nothing that was not foreseen, even after a costly one. Only unusually
    long names raise the price for every tool.
    """

    def __init__(self, schemas: Iterable[Parameters], states_of_names: int) -> None:
        self._budget = Budget(costs.FOR_A_REQUEST)
        self._paid: set[Hashable] = set()
        self._bytes_to_come = sum(map(_foreseen_size, schemas))
        self._rules = 0
        self._states = min(states_of_names, self._bytes_to_come // costs.BYTES_FOR_A_STATE_OF_A_NAME)
        # Names cannot be relaxed, so where they are unusually long for their schemas, each rule costs more.
        self._excess_of_names = states_of_names - self._states
        self._foreseen_states = self._states + self._bytes_to_come // costs.BYTES_FOR_A_STATE
        self._covered_pairs = self._cost_of_pairs(self._rules, self._states)

    @property
    def is_half_spent(self) -> bool:
        return self._budget.left < costs.FOR_A_REQUEST // 2

    @contextmanager
    def for_tool(self, schema: Parameters, rules_so_far: int) -> Iterator[None]:
        """Add the tool's share. A costly tool leaves the later ones theirs, and some of the request's."""
        self._bytes_to_come -= _foreseen_size(schema)
        # A rule is paid for even if it turns out to exist already, so the estimate has run ahead.
        self._rules = rules_so_far
        with self._budget.holding_back(1 / 4):
            self._budget.grant(costs.FOR_A_BYTE_OF_SCHEMA * schema.counted_size)
            yield

    def pay(self, cost: Cost, once_for: Hashable = None) -> bool:
        """Whether the budget covers rules of this cost. If not, the caller writes cheaper ones.

        `once_for` identifies rules that may have been written before, and are then free.
        """
        if once_for in self._paid:
            return True
        rules, states = self._rules + cost.rules, self._states + cost.states
        for_new_pairs = max(0, self._cost_of_pairs(rules, states) - self._covered_pairs)
        for_names = costs.of_pairs(cost.rules, self._excess_of_names)
        try:
            self._budget.spend(cost.steps + for_new_pairs + for_names)
        except OverBudgetError:
            return False
        self._rules, self._states = rules, states
        self._covered_pairs += for_new_pairs
        if once_for is not None:
            self._paid.add(once_for)
        return True

    def pay_for_refinement(self, cost: Cost, once_for: Hashable = None) -> bool:
        """`pay`, for rules that matter less than the keys and types that are still to be written."""
        with self._budget.holding_back(1 / 2):
            return self.pay(cost, once_for)

    def _cost_of_pairs(self, rules: int, states: int) -> int:
        rules_to_come = self._bytes_to_come // costs.BYTES_FOR_A_RULE
        states_to_come = self._bytes_to_come // costs.BYTES_FOR_A_STATE
        # Writing fewer states than were foreseen buys no rules: each would cost more than real ones do.
        return costs.of_pairs(rules + rules_to_come, max(states + states_to_come, self._foreseen_states))


def _foreseen_size(schema: Parameters) -> int:
    """The most real tools that a request may hold have half as many bytes again as are counted."""
    return min(len(schema.source), schema.counted_size * 3 // 2)
