"""How bundles are put together into batches, which needs no worker."""

import math

from osseo.cluster.backlog import MOST_LOSSES, Backlog


def take(backlog, running=(), slots=1, most_tasks=math.inf):
    return backlog.take_batches(running, slots, most_tasks)


def test_each_slot_gets_two_tasks_unless_fewer_may_run():
    backlog = Backlog(range(100), total=100, capacity=2)
    assert take(backlog, slots=2) == [[0], [1], [2], [3]]
    assert take(backlog, running=[[0], [1], [2]], slots=2) == [[4]]
    assert take(backlog, slots=2, most_tasks=1) == [[5]]


def test_batches_of_quick_bundles_grow_at_most_eightfold():
    backlog = Backlog(range(1000), total=1000, capacity=1)
    sizes = []
    for _ in range(3):
        (batch,) = take(backlog, most_tasks=1)
        sizes.append(len(batch))
        backlog.record_reply(batch, len(batch), seconds=1e-6)
    assert sizes == [1, 8, 64]


def test_bundles_that_a_task_did_not_get_to_go_out_next():
    backlog = Backlog(range(3, 6), total=6, capacity=1)
    backlog.record_reply([0, 1, 2], finished_count=1, seconds=10)
    assert backlog.take_all() == [1, 2, 3, 4, 5]


def test_a_lost_bundle_goes_alone_and_is_given_up_in_the_end():
    backlog = Backlog([], total=2, capacity=1)
    assert backlog.record_loss([0, 1])
    assert take(backlog) == [[0], [1]]
    for _ in range(MOST_LOSSES - 2):
        assert backlog.record_loss([0])
        assert take(backlog) == [[0]]
    assert not backlog.record_loss([0])
    assert len(backlog) == 0


def test_two_suspects_never_run_together():
    backlog = Backlog([], total=2, capacity=4)
    for _ in range(MOST_LOSSES // 2):
        backlog.take_all()
        backlog.record_loss([0, 1])
    assert take(backlog, slots=4) == [[0]]
    assert take(backlog, running=[[0]], slots=4) == []
    assert take(backlog, slots=4) == [[1]]
