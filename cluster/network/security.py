"""Keeps other users away from the scheduler and the workers, with TLS keys and by serving no HTTP pages.

Over Dask's plain TCP, whoever reaches the port can run code. Loopback is no protection, since all users of a login
node share it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from distributed import Security

from .keys import CERTIFICATE, PRIVATE_KEY, Handover, remove_keys

PRIVATE_HTTP = "127.0.0.1:0"
"""Dask always opens an HTTP port outside TLS. It is kept on loopback, and `DASK_CONFIG` leaves it no pages."""

DASK_CONFIG: dict[str, object] = {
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
"""Dask's settings for both the driver and the workers."""


@contextmanager
def temporary_keys(keys: Path) -> Iterator[Security]:
    """Write fresh TLS keys into a folder that only the user can enter, yield them, and remove them afterwards.

    After a `Handover` the empty folder stays, which tells the workers to wait for the next driver.
    """
    remove_keys(keys, driver_returns=True)  # a driver that was killed leaves its files
    keys.mkdir(mode=0o700, parents=True, exist_ok=True)
    keys.chmod(0o700)
    driver_returns = False
    try:
        fresh = Security.temporary()
        _write_privately(keys / CERTIFICATE, fresh.tls_worker_cert)
        _write_privately(keys / PRIVATE_KEY, fresh.tls_worker_key)
        yield load_keys(keys)
    except Handover:
        driver_returns = True
        raise
    finally:
        remove_keys(keys, driver_returns)


def load_keys(keys: Path) -> Security:
    """Return Dask's security settings for the keys in a folder. One self-signed certificate serves every role."""
    certificate = str(keys / CERTIFICATE)
    private_key = str(keys / PRIVATE_KEY)
    return Security(
        require_encryption=True,
        tls_ca_file=certificate,
        tls_client_cert=certificate,
        tls_client_key=private_key,
        tls_scheduler_cert=certificate,
        tls_scheduler_key=private_key,
        tls_worker_cert=certificate,
        tls_worker_key=private_key,
    )


def _write_privately(file: Path, text: str) -> None:
    file.touch(mode=0o600)
    file.write_text(text)
