"""The one kind of state that outlives a request."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class SizedCache(Generic[K, V]):
    """A least-recently-used cache, bounded by the size of its entries, which clients choose."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self.size = 0
        self._entries: OrderedDict[K, tuple[V, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: K) -> V | None:
        with self._lock:
            entry = self._entries.get(key)
            if entry is None:
                return None
            self._entries.move_to_end(key)
            return entry[0]

    def put(self, key: K, value: V, size: int) -> V:
        """An entry larger than the whole cache is not kept, and pushes out no other."""
        with self._lock:
            if key not in self._entries and size <= self._capacity:
                self._entries[key] = value, size
                self.size += size
                while self.size > self._capacity:
                    self.size -= self._entries.popitem(last=False)[1][1]
        return value
