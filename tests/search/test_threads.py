import itertools
import time

import pytest

from knnbatch import threads


@pytest.mark.parametrize(("quota", "cores"), [("max 100000", 8), ("150000 100000", 2), ("9900000 100000", 8)])
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, quota, cores):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr(threads, "_CPU_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    assert threads.cores.__wrapped__() == cores


def test_results_come_in_order_and_items_are_taken_as_needed():
    def slower_if_even(number):
        time.sleep(0.005 * (number % 2 == 0))
        return number

    numbers = itertools.count()
    assert list(itertools.islice(threads.in_order(slower_if_even, numbers, 3), 10)) == list(range(10))
    assert next(numbers) < 20
