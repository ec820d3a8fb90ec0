from concurrent.futures import ThreadPoolExecutor
from threading import Event

from gigachad.pipeline.switchboard import Switchboard


class Scheduler:
    """Its first batch lasts until every other caller is waiting."""

    def __init__(self):
        self.batches, self.started, self.go_on = [], Event(), Event()

    def run(self, cases, loading):
        self.batches.append(sorted(ask for steps in cases for ask in next(steps)))
        self.started.set()
        self.go_on.wait()
        return ()


def test_callers_that_wait_share_the_next_batch():
    scheduler = Scheduler()
    board = Switchboard(scheduler)
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(board.complete, [0])]
        scheduler.started.wait()
        calls += [pool.submit(board.complete, [number]) for number in (1, 2, 3)]
        with board._changed:
            board._changed.wait_for(lambda: len(board._waiting) == 3)
        scheduler.go_on.set()
    assert [call.exception() for call in calls] == [None] * 4
    assert scheduler.batches == [[0], [1, 2, 3]]
