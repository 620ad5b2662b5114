import duckdb
import pytest
import topsketch


@pytest.fixture
def db():
    with duckdb.connect(config={"allow_unsigned_extensions": True, "threads": 4}) as connection:
        topsketch.duckdb.load(connection)
        connection.execute("set TimeZone = 'UTC'")
        yield connection


@pytest.fixture
def plays(db):
    """Enough rows for several threads, with a skewed `track` and some NULLs."""
    db.execute("""
        create table plays as
        select range as id, range % 7 as country, nullif(range % 5, 4) as weight,
            nullif(pow(200000, hash(range) % 1000000 / 1000000)::bigint, 3) as number,
            'track-' || number || repeat('x', number % 9) as track
        from range(400000)
    """)
    return db
