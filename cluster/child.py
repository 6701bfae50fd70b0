"""The child process that does the work, and that may crash or hang while doing it.

`supervisor` runs this module as a program. Its one argument is the file descriptor of the pipe to the supervisor.
"""

import faulthandler
import pickle
import signal
import sys
import time
import traceback
from multiprocessing.connection import Connection

from osseo.errors import OsseoError, describe
from osseo.processes import RETIRING, die_with_parent

from .messages import ItemDone, OrderDone, OrderFailed, WorkOrder


def serve(supervisor: Connection) -> None:
    """Carry out the supervisor's orders, one after another, until the pipe closes."""
    while True:
        pickled_order = supervisor.recv_bytes()
        try:
            _carry_out(pickled_order, supervisor)
        except OsseoError as error:
            supervisor.send(OrderFailed(error))
        except Exception as error:
            if not isinstance(error, OSError):
                traceback.print_exc()
            supervisor.send(OrderFailed(OsseoError(describe(error))))
        else:
            supervisor.send(OrderDone(retiring=RETIRING.is_set()))


def _carry_out(pickled_order: bytes, supervisor: Connection) -> None:
    """Send each result as soon as it is known, so that a later crash cannot lose it."""
    started_at = time.monotonic()
    order: WorkOrder[object, object] = pickle.loads(pickled_order)  # this imports the work's modules, and so may fail
    for bundle in order.bundles:
        for result in order.work(bundle):
            supervisor.send_bytes(pickle.dumps(ItemDone(result)))
        if RETIRING.is_set() or time.monotonic() - started_at > order.seconds:
            break


def main() -> None:
    """Serve the supervisor that started this process."""
    faulthandler.enable()
    die_with_parent()
    # SLURM signals every process of a job. If the child died before its supervisor, the item would get the blame.
    signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        serve(Connection(int(sys.argv[1])))
    except (EOFError, ConnectionError):
        sys.exit()


if __name__ == "__main__":
    main()
