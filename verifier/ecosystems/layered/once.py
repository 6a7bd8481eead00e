"""Results that are costly to make, and that several threads may ask for at the same time."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass
class _Slot(Generic[T]):
    making: threading.Lock = field(default_factory=threading.Lock)
    value: T | None = None


class Once(Generic[T]):
    """Makes the value of each key once, and keeps the `limit` values that were asked for last."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._lock = threading.Lock()
        self._slots: OrderedDict[Hashable, _Slot[T]] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """Return the key's value. While one thread makes it, only those that want the same key wait."""
        with self._lock:
            slot = self._slots.setdefault(key, _Slot())
            self._slots.move_to_end(key)
            if len(self._slots) > self._limit:
                self._slots.popitem(last=False)
        with slot.making:
            if slot.value is None:
                slot.value = make()
            return slot.value
