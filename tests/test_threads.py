import threading
import time
import weakref

import pytest

from brs.threads import budget, parallel_map, stream_map


def test_nested_work_keeps_its_order_and_stays_within_the_budget():
    workers = set()

    def leaf(number):
        workers.add(threading.get_ident())
        time.sleep(0.001)
        return number

    with budget(3):
        nested = parallel_map(lambda i: parallel_map(leaf, range(i, i + 5)), range(8))
        streamed = list(stream_map(leaf, range(40)))
    assert nested == [list(range(i, i + 5)) for i in range(8)]
    assert streamed == list(range(40))
    assert 1 < len(workers) <= 3


def test_an_error_reaches_the_caller():
    with budget(2), pytest.raises(ZeroDivisionError):
        parallel_map(lambda i: parallel_map(lambda j: 1 / j, range(i, i + 2)), range(4))


def test_nested_work_lets_go_of_its_inputs_while_other_work_waits():
    class Table:
        pass

    def outer(_):
        table = Table()
        parallel_map(lambda _, held=table: None, range(50))
        gone = weakref.ref(table)
        del table
        return gone() is None

    with budget(2):
        assert sum(parallel_map(outer, range(12))) >= 10  # The last two may overlap with an idle worker.
