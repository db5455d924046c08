"""The meta table of named values, and what is derived from its random salt: the study's id and the pseudonym key."""

import hmac
import secrets

from sqlalchemy import Connection, insert, select, update

from hare_core.errors import InputError
from surveys.store.schema import meta


def get(connection: Connection, key: str) -> str | None:
    value: str | None = connection.scalar(select(meta.c.value).where(meta.c.key == key))
    return value


def put(connection: Connection, key: str, value: str) -> None:
    if not connection.execute(update(meta).where(meta.c.key == key).values(value=value)).rowcount:
        connection.execute(insert(meta).values(key=key, value=value))


def study_id(connection: Connection) -> str:
    """A random id for this study, the same in every backup and export. This stores a salt if there is none yet."""
    return hmac.digest(_salt(connection).encode(), b"study id", "sha256").hex()[:16]


def pseudonym_key(connection: Connection, secret: str | None) -> bytes:
    """The key from which this study's pseudonyms are made. The first call with a secret ties the database to it.

    The salt gives one person a different pseudonym in each study. Without a secret (in the practice chat, which has
    no Telegram ids to protect) the key is the salt itself.
    """
    salt = _salt(connection)
    if secret is None:
        return salt.encode()
    check_secret(connection, secret)
    put(connection, "fingerprint", _fingerprint(secret, salt))
    return hmac.digest(secret.encode(), f"pseudonyms {salt}".encode(), "sha256")


def check_secret(connection: Connection, secret: str) -> None:
    """Raise InputError if the database was made with another HARE_SECRET."""
    if get(connection, "fingerprint") not in (None, _fingerprint(secret, get(connection, "salt"))):
        raise InputError(
            "HARE_SECRET is not the one that this database was made with, so every volunteer would become a "
            "stranger. Set the original. If none was set then, it was generated on the computer that first "
            "ran the study: `hare check` there says where it is kept."
        )


def _salt(connection: Connection) -> str:
    if not (salt := get(connection, "salt")):
        salt = secrets.token_hex(16)
        put(connection, "salt", salt)
    return salt


def _fingerprint(secret: str, salt: str | None) -> str:
    return hmac.digest(secret.encode(), f"fingerprint {salt}".encode(), "sha256").hex()
