"""Keeping other users out: TLS keys, and no HTTP.

Dask's plain TCP lets whoever reaches the port run code, and on a login node loopback is everyone's.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from distributed import Security

from .settings import remove_keys

PRIVATE_HTTP = "127.0.0.1:0"
"""Dask always opens an HTTP port outside TLS. It is kept on loopback, and `QUIET` leaves it no pages."""

QUIET = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.limit": "1h",
}


@contextmanager
def temporary_keys(folder: Path) -> Iterator[Security]:
    """Fresh keys in a folder that only the user can enter, removed afterwards."""
    remove_keys(folder)  # left by a driver that was killed
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    try:
        fresh = Security.temporary()
        for name, text in {"cert.pem": fresh.tls_worker_cert, "key.pem": fresh.tls_worker_key}.items():
            (folder / name).touch(mode=0o600)
            (folder / name).write_text(text)
        yield load_keys(folder)
    finally:
        remove_keys(folder)


def load_keys(folder: Path) -> Security:
    files = {
        f"tls_{role}_{part}": str(folder / f"{part}.pem")
        for role in ("client", "scheduler", "worker")
        for part in ("cert", "key")
    }
    return Security(require_encryption=True, tls_ca_file=str(folder / "cert.pem"), **files)
