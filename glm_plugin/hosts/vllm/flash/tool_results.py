"""Tool results in the order in which Flash's template writes them.

vLLM collects images in the order sent, and binds them to the prompt's placeholders from left to right.
If only the template sorted, two screenshots would silently swap.
"""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

Message = Mapping[str, Any]


def in_call_order(messages: Sequence[Message]) -> list[Message]:
    ordered: list[Message] = []
    for are_results, group in groupby(messages, key=lambda message: message.get("role") == "tool"):
        run = list(group)
        if are_results and ordered and ordered[-1].get("role") == "assistant":
            run = _sorted(run, ordered[-1].get("tool_calls"))
        ordered += run
    return ordered


def _sorted(results: list[Message], calls: object) -> list[Message]:
    """Like the template, this leaves the order alone unless every id is present, unique and known."""
    if not isinstance(calls, list):
        return results
    call_ids = [call.get("id") if isinstance(call, Mapping) else None for call in calls]
    result_ids = [result.get("tool_call_id") for result in results]
    if not (_are_distinct(call_ids) and _are_distinct(result_ids) and set(result_ids) <= set(call_ids)):
        return results
    by_id = dict(zip(result_ids, results, strict=True))
    return [by_id[call_id] for call_id in call_ids if call_id in by_id]


def _are_distinct(ids: list[Any]) -> bool:
    return all(each and isinstance(each, str) for each in ids) and len(set(ids)) == len(ids)
