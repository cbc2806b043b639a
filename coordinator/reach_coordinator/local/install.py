"""PostgreSQL and RabbitMQ from conda-forge, installed once into a cache."""

import hashlib
import os
import shutil
import sys
from pathlib import Path

from filelock import AsyncFileLock
from platformdirs import site_cache_path, user_cache_path

from reach_contracts.errors import ReachError

PACKAGES = ("postgresql=18", "rabbitmq-server=4.2")


async def installed_servers() -> Path:
    """The folder whose `bin` holds both servers, installing them if need be."""
    cache = _cache_folder()
    prefix = cache / f"servers-{hashlib.sha256(repr(PACKAGES).encode()).hexdigest()[:8]}"
    # Programs are bound to the folder they are installed in, so a mark stands in for a rename.
    finished = prefix / ".finished"
    if finished.exists():
        return prefix
    umask = os.umask(0o022)  # PostgreSQL may run as another user
    try:
        cache.mkdir(parents=True, exist_ok=True)
        async with AsyncFileLock(cache / "install.lock"):
            if not finished.exists():
                shutil.rmtree(prefix, ignore_errors=True)
                await _install(prefix, cache / "downloads")
                finished.touch()
    except OSError as error:
        raise ReachError(
            "install_failed",
            f"cannot install PostgreSQL and RabbitMQ: {error}; "
            "set REACH_CACHE_DIR to a folder with 1 GB free that you may write to",
        ) from None
    finally:
        os.umask(umask)
    return prefix


def _cache_folder() -> Path:
    if chosen := os.environ.get("REACH_CACHE_DIR"):
        return Path(chosen).absolute()
    # Root's home is closed to the user that PostgreSQL then runs as.
    return (site_cache_path if os.geteuid() == 0 else user_cache_path)("agent-reach")


async def _install(prefix: Path, downloads: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    print(f"Installing PostgreSQL and RabbitMQ into {prefix} (once)", file=sys.stderr, flush=True)
    try:
        records = await solve(
            ["conda-forge"],
            PACKAGES,
            gateway=Gateway(cache_dir=downloads / "index", show_progress=True),
            virtual_packages=VirtualPackage.detect(),
        )
        megabytes = sum(record.size or 0 for record in records) / 1e6
        print(f"Fetching {len(records)} packages, {megabytes:.0f} MB", file=sys.stderr, flush=True)
        await install(records, prefix, cache_dir=downloads / "packages", show_progress=True)
    except Exception as error:  # rattler's errors have no common base
        raise ReachError(
            "install_failed",
            f"cannot install PostgreSQL and RabbitMQ from conda-forge: {error}\n"
            "Check the network and try again, or use your own servers: set REACH_DATABASE_URL, "
            "REACH_AMQP_URL and REACH_MANAGEMENT_URL",
        ) from None
    shutil.rmtree(downloads)
