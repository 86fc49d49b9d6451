"""Parallel mapping: order, thread count and buffering."""

import threading
from itertools import count

import pytest

from spate import compute
from spate.compute import map_parallel


@pytest.mark.parametrize("thread_count", [1, 5])
def test_thread_count_is_read_at_each_call(monkeypatch, thread_count):
    monkeypatch.setattr(compute, "THREAD_COUNT", thread_count)
    barrier = threading.Barrier(thread_count, timeout=10)

    def get_thread_id(_):
        barrier.wait()
        threading.Event().wait(0.01)  # a larger pool would start another thread meanwhile
        return threading.get_ident()

    assert len(set(map_parallel(get_thread_id, range(4 * thread_count)))) == thread_count


def test_results_are_complete_and_ordered():
    assert list(map_parallel(str, range(1000))) == list(map(str, range(1000)))


def test_items_are_consumed_only_a_bounded_distance_ahead(monkeypatch):
    monkeypatch.setattr(compute, "THREAD_COUNT", 2)
    items = count()
    results = map_parallel(str, (next(items) for _ in range(1000)))
    assert next(results) == "0"
    results.close()
    assert next(items) < 12
