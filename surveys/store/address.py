"""DATABASE_URL as providers give it, turned into what asyncpg takes."""

import os
import ssl
from dataclasses import dataclass
from pathlib import Path

import certifi
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from hare_core.errors import InputError

# These tune libpq, Prisma or another client. asyncpg would send them on as settings, and the server would refuse.
_FOR_OTHER_CLIENTS = {
    *("fallback_application_name", "gssencmode", "load_balance_hosts", "sslcompression", "sslsni", "tcp_user_timeout"),
    *("keepalives", "keepalives_count", "keepalives_idle", "keepalives_interval"),
    *("connection_limit", "pool_mode", "pool_timeout", "socket_timeout", "statement_cache_size"),
    *("supa", "uselibpqcompat", "workaround"),
}
# How JDBC and Node spell an sslmode.
_SSL_MODES = {"true": "require", "1": "require", "no-verify": "require", "false": "disable", "0": "disable"}


@dataclass(frozen=True)
class Address:
    dsn: str
    connect_seconds: int
    pooled: bool


def read_address(text: str) -> Address:
    try:
        url = make_url(text)
        options = {name: values[-1] for name, values in url.normalized_query.items() if name not in _FOR_OTHER_CLIENTS}
        seconds = max(0, int(options.pop("connect_timeout", 0))) or 10
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
        raise InputError(
            "DATABASE_URL must look like postgresql://user:password@host/database, with a number for any "
            "connect_timeout. Leave it unset to use responses.db in the study folder."
        )
    pooled = options.pop("pgbouncer", "") == "true"
    if (schema := options.pop("schema", "public")) != "public":
        options["search_path"] = schema
    _secure(options, local=url.host in (None, "localhost", "127.0.0.1", "::1"))
    return Address(
        url.set(drivername="postgresql", query=options).render_as_string(hide_password=False), seconds, pooled
    )


def _secure(options: dict[str, str], local: bool) -> None:
    if mode := options.pop("sslmode", options.pop("ssl", "")):
        options["sslmode"] = _SSL_MODES.get(mode, mode)
    # asyncpg has no channel binding. Checking the certificate keeps out an impostor just as well.
    if (options.pop("channel_binding", "") == "require" and not local) or options.get("sslrootcert") == "system":
        options["sslmode"] = "verify-full"
    own_root = os.environ.get("PGSSLROOTCERT") or Path("~/.postgresql/root.crt").expanduser().exists()
    if options.get("sslmode") == "verify-full" and options.get("sslrootcert", "" if own_root else "system") == "system":
        options["sslrootcert"] = ssl.get_default_verify_paths().cafile or certifi.where()
