"""The process that does the work, and may crash or hang doing it. `supervisor` starts it."""

import faulthandler
import pickle
import signal
import sys
import time
import traceback
from multiprocessing.connection import Connection

from osseo.errors import OsseoError, describe
from osseo.processes import RETIRING, die_with_parent


def serve(parent: Connection) -> None:
    """For each request, send the results one by one, then whether this process retires, or the error that ended it."""
    while True:
        request, start = parent.recv_bytes(), time.monotonic()
        try:
            function, bundles, seconds = pickle.loads(request)
            for bundle in bundles:
                for result in function(bundle):
                    parent.send_bytes(pickle.dumps((result,)))
                if RETIRING.is_set() or time.monotonic() - start > seconds:
                    break
        except OsseoError as error:
            parent.send(error)
        except Exception as error:
            if not isinstance(error, OSError):
                traceback.print_exc()
            parent.send(OsseoError(describe(error)))
        else:
            parent.send(RETIRING.is_set())


if __name__ == "__main__":
    faulthandler.enable()
    die_with_parent()
    # SLURM signals every process of a job. Dying before the supervisor would blame the case.
    signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        serve(Connection(int(sys.argv[1])))
    except (EOFError, ConnectionError):
        sys.exit()
