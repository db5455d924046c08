import asyncio
import ssl
from functools import partial
from unittest.mock import Mock
from urllib.parse import parse_qs, urlsplit

import pytest
from sqlalchemy import text

from hare_core.errors import InputError
from surveys.rehearsal import rehearse
from surveys.store import meta
from surveys.store.database import Unavailable, open_database
from surveys.store.postgresql import read_address
from tests.support.people import Run
from tests.support.postgres import PgBouncer, Postgres, find_pgbouncer, relay
from tests.support.process import until


async def setting(address, query):
    async with open_database(address) as database:
        return await database.read(lambda connection: connection.scalar(text(query)))


@pytest.mark.parametrize(
    "options",
    [
        "sslmode=require&channel_binding=require",
        "sslmode=require&connect_timeout=15&keepalives=1&keepalives_idle=30&gssencmode=disable",
        "sslmode=require&pgbouncer=true&connection_limit=1&schema=public",
        "sslmode=require&supa=base-pooler.x",
        "sslmode=no-verify",
        "ssl=true",
        "sslmode=require&options=-c%20geqo%3Doff&application_name=hare",
    ],
)
async def test_an_address_is_taken_as_a_provider_gives_it(postgres_url, options):
    assert await setting(f"{postgres_url}?{options}", "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")


@pytest.mark.parametrize("options", ["sslrootcert=system", "sslmode=verify-full", "sslmode=require&sslrootcert=system"])
async def test_a_certificate_is_checked_against_the_systems(postgres, postgres_url, monkeypatch, options):
    with pytest.raises(Unavailable, match="certificate"):
        await setting(f"{postgres_url}?{options}", "SELECT 1")
    monkeypatch.setenv("SSL_CERT_FILE", str(postgres.certificate))
    assert await setting(f"{postgres_url}?{options}", "SELECT 1")


def test_channel_binding_to_a_remote_server_becomes_a_certificate_check():
    dsn = read_address("postgresql://u:p@db.example/x?sslmode=require&channel_binding=require").dsn
    options = parse_qs(urlsplit(dsn).query)
    assert options.pop("sslmode") == ["verify-full"]
    assert ssl.create_default_context(cafile=options.pop("sslrootcert")[0]).get_ca_certs() and not options


async def test_a_misspelt_option_is_named(postgres_url):
    with pytest.raises(InputError, match="sslmod"):
        await setting(f"{postgres_url}?sslmod=require", "SELECT 1")
    with pytest.raises(InputError, match="connect_timeout"):
        await setting(f"{postgres_url}?connect_timeout=soon", "SELECT 1")


@pytest.mark.parametrize("options", ["", "?pgbouncer=true"])
async def test_a_study_runs_again_and_again_behind_a_transaction_pooler(postgres, postgres_url, sample_study, options):
    if not (program := find_pgbouncer()):
        pytest.skip("PgBouncer is not installed")

    async def one_run(seed):
        async with open_database(address) as database:
            run = await Run(database, sample_study).restart()
            assert not await rehearse(database, run.study, sample_study, 1, seed)
            return len(await run.rows("participants", pilot=True))

    with PgBouncer(program, postgres) as pooler:
        address = postgres_url.replace(f":{postgres.port}/", f":{pooler.port}/") + options
        assert await one_run(0) == 1
        assert max(await asyncio.gather(*map(one_run, (1, 2, 3)))) == 4


async def test_writers_take_turns_and_a_failure_stores_nothing(postgres_url):
    def add_one(connection, fail):
        meta.put(connection, "n", str(int(meta.get(connection, "n") or 0) + 1))
        if fail:
            raise ZeroDivisionError

    async with open_database(postgres_url) as one, open_database(postgres_url) as other:
        writes = (database.write(partial(add_one, fail=n % 3 == 0)) for n in range(9) for database in (one, other))
        await asyncio.gather(*writes, return_exceptions=True)
        assert await one.read(partial(meta.get, key="n")) == "12"


@pytest.mark.parametrize("noticed", [True, False])
async def test_connections_that_were_closed_while_idle_cost_no_error(postgres, postgres_url, sample_study, noticed):
    async with open_database(postgres_url) as database:
        person = await (await Run(database, sample_study).restart()).reading()
        drivers = await asyncio.gather(*(database.read(lambda c: c.connection.driver_connection) for _ in range(3)))
        postgres.hang_up(postgres_url)
        if noticed:
            await until(lambda: all(driver.is_closed() for driver in drivers))
        assert (await person.tap("Accept")).remarks.new


async def test_a_silent_server_holds_up_neither_a_cancelled_write_nor_closing(postgres, postgres_url):
    async with (
        relay(postgres.port) as (port, flowing),
        open_database(postgres_url.replace(f":{postgres.port}/", f":{port}/")) as database,
    ):
        await asyncio.gather(*(database.read(lambda connection: None) for _ in range(2)))
        flowing.clear()
        flowing.wait = Mock(wraps=flowing.wait)  # the relay calls this when it has data to hold back
        writing = asyncio.create_task(database.write(lambda connection: None))
        await until(lambda: flowing.wait.called)
        writing.cancel()
        # Well short of the 30 s after which a statement is given up.
        assert (await asyncio.wait([writing, asyncio.create_task(database.close())], timeout=15))[1] == set()


async def test_postgresql_is_used_again_after_it_crashes(postgres, sample_study):
    # A server of its own, because recovering from a crash syncs every database that other tests have made.
    with Postgres(postgres.programs) as server:
        async with open_database(server.new_database()) as database:
            person = await (await Run(database, sample_study).restart()).reading()
            server.stop()
            try:
                for _ in range(2):
                    with pytest.raises(Unavailable):
                        await person.tap("Accept")
            finally:
                server.start()
            assert (await person.tap("Accept")).remarks.new
