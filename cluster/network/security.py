"""Keeping other users out: TLS keys, and no HTTP.

Dask's plain TCP lets whoever reaches the port run code, and on a login node loopback is everyone's.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from distributed import Security

from .keys import CERTIFICATE, KEY, Handover, remove_keys

PRIVATE_HTTP = "127.0.0.1:0"
"""Dask always opens an HTTP port outside TLS. It is kept on loopback, and `DASK_CONFIG` leaves it no pages."""

DASK_CONFIG = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.worker.use-file-locking": False,  # some file systems have no locks
    "distributed.admin.low-level-log-length": 0,  # or the last thousand messages are kept, with their data
    "distributed.admin.tick.limit": "1h",
    # Connections outlast a cut in the network of a few minutes.
    "distributed.comm.timeouts.tcp": "300s",
    "distributed.comm.timeouts.connect": "300s",
    "distributed.scheduler.worker-ttl": "300s",
}


@contextmanager
def temporary_keys(folder: Path) -> Iterator[Security]:
    """Fresh keys in a folder that only the user can enter, removed afterwards."""
    remove_keys(folder, driver_returns=True)  # left by a driver that was killed
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    driver_returns = False
    try:
        fresh = Security.temporary()
        for name, text in {CERTIFICATE: fresh.tls_worker_cert, KEY: fresh.tls_worker_key}.items():
            (folder / name).touch(mode=0o600)
            (folder / name).write_text(text)
        yield load_keys(folder)
    except Handover:
        driver_returns = True
        raise
    finally:
        remove_keys(folder, driver_returns)


def load_keys(folder: Path) -> Security:
    files = {
        f"tls_{role}_{part}": str(folder / name)
        for role in ("client", "scheduler", "worker")
        for part, name in {"cert": CERTIFICATE, "key": KEY}.items()
    }
    return Security(require_encryption=True, tls_ca_file=str(folder / CERTIFICATE), **files)
