import itertools
import threading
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


def test_shared_work_keeps_its_order_and_may_share_out_again():
    def row(number):
        time.sleep(0.005 * (number % 2 == 0))
        return threads.shared_out(lambda column: (number, column), 3, 2)

    assert threads.shared_out(row, 5, 3) == [[(number, column) for column in range(3)] for number in range(5)]


@pytest.mark.parametrize("failing", range(3))
def test_a_failure_on_any_thread_reaches_the_caller_and_ends_the_shared_work(failing):
    begun, together = [], threading.Barrier(3)

    def work(number):
        begun.append(number)
        if number < 3:
            together.wait(30)
        time.sleep(0.01 * (number != failing))
        return 1 / (number - failing)

    with pytest.raises(ZeroDivisionError):
        threads.shared_out(work, 10_000, 3)
    assert len(begun) < 10_000
