import html

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from workbench.io.secrets import holds_secret, mask, mask_url, register_secret, without_secrets


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://ann:p@ss@example.org/a", "https://***@example.org/a"),
        (
            "https://example.org/?securityToken=a&day=2",
            "https://example.org/?securityToken=***&day=2",
        ),
        ("https://example.org/?day=2&API_KEY=it's a key", "https://example.org/?day=2&API_KEY=***"),
        ("https://example.org/?to=/b?apikey=a", "https://example.org/?to=/b?apikey=***"),
        ("s3://bucket/a?X-Amz-Signature=f0#top", "s3://bucket/a?X-Amz-Signature=***#top"),
    ],
)
def test_a_url_loses_its_secrets_and_nothing_else(url, expected):
    assert mask_url(url) == expected
    assert mask_url(expected) == expected


def test_ordinary_parameters_stay_so_that_pages_can_be_told_apart():
    url = "https://example.org/@ann?pageToken=b2&sort_key=name&keyword=wind&mail=a@example.org"

    assert mask_url(url) == url


def test_a_url_inside_a_message_is_masked_up_to_its_end():
    assert mask("GET '/a?token=abc' failed") == "GET '/a?token=***' failed"


def test_a_registered_value_is_masked_however_it_is_quoted():
    register_secret("s3cr/et+ value\n")

    text = "s3cr/et+ value, s3cr%2Fet%2B+value, s3cr/et%2B%20value, s3cr\\/et+ value"

    assert mask(text) == "***, ***, ***, ***"
    assert holds_secret(text)


def test_a_secret_that_starts_another_leaves_no_remainder():
    register_secret("qz7-prefix")
    register_secret("qz7-prefix-and-more")

    assert mask("qz7-prefix-and-more") == "***"


def test_an_empty_or_tiny_value_does_not_garble_text():
    register_secret("")
    register_secret("a")

    assert mask("a table") == "a table"


SETTINGS = {
    "host=db user=me password=hid4 dbname=x": "host=db user=me password=*** dbname=x",
    "host=db password = 'hid \\' 4' dbname=x": "host=db password = '***' dbname=x",
    "password=hid;4 host=db": "password=*** host=db",
    "Driver={ODBC 18};UID=me;PWD={hid;}}4};DB=x": "Driver={ODBC 18};UID=me;PWD={***};DB=x",
    "Server=db; Password=hid den 4; Database=x": "Server=db; Password=***; Database=x",
    'Server=db;Password="hid;4";Database=x': 'Server=db;Password="***";Database=x',
    "AccountName=a;AccountKey=hid4+/==;Suffix=x": "AccountName=a;AccountKey=***;Suffix=x",
    "jdbc:sqlserver://db:1433;user=me;password=hid&4": "jdbc:sqlserver://db:1433;user=me;password=***",
    "jdbc:mysql://db/x?user=me&password=hid#4&ssl=1": "jdbc:mysql://db/x?user=me&password=***&ssl=1",
    "jdbc:oracle:thin:me/hid4@//db:1521/x": "jdbc:oracle:thin:***@//db:1521/x",
    "postgresql://me:hid#4@db/x": "postgresql://***@db/x",
    "postgresql://me:hid/4?a@b@db/x?app=a@b": "postgresql://***@db/x?app=a@b",
    "postgresql://me:123/hid@db/x": "postgresql://***@db/x",
    "mssql://me@server:hid4@db/x": "mssql://***@db/x",
    "rediss://hid4@cache": "rediss://***@cache",
    "https://ann.lee:2024#hid@example.org/a": "https://***@example.org/a",
    "redis://:hid4@cache:6379/0": "redis://***@cache:6379/0",
    "https://me:hid#4@example.org/@ann": "https://***@example.org/@ann",
    "https://example.org/r?$limit=5&$$app_token=hid4": "https://example.org/r?$limit=5&$$app_token=***",
    "https://example.org/r?%24%24app_token=hid4&a=1": "https://example.org/r?%24%24app_token=***&a=1",
    "https://example.org/r?auth[token]=hid4&a=1": "https://example.org/r?auth[token]=***&a=1",
    "md:warehouse?motherduck_token=hid4": "md:warehouse?motherduck_token=***",
    '{"user": "me", "client_secret": "hid4"}': '{"user": "me", "client_secret": "***"}',
    "psql --password=hid4 --host=db": "psql --password=*** --host=db",
    "Authorization: Bearer hid4.hid4": "Authorization: Bearer ***",
}


@pytest.mark.parametrize(("setting", "expected"), SETTINGS.items())
def test_a_connection_string_loses_its_secret_alone_or_in_a_message(setting, expected):
    assert without_secrets(setting) == expected
    assert mask(f"Cannot reach {setting} today.") == f"Cannot reach {expected} today."
    assert mask(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        "https://example.org:8443/@ann?mail=a@example.org",
        "http://localhost:8000/a@b",
        "postgresql://db:5432/prices?user=me@corp",
        "abfss://container@account.dfs.core.windows.net/a",
        "select * from trades where token = 'BTC' and passengers=3 and bypass=1",
        "Source(key='cik', api_key=None, password_file='/run/pw')",
        "Pass `api_key=` to the source, or write api_key=os.environ['KEY'].",
    ],
)
def test_ordinary_text_stays_as_it_is(text):
    assert mask(text) == without_secrets(text) == text


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("aB3#/?@:;%!$ +,", min_size=1, max_size=12))
def test_any_password_of_a_database_url_is_found_whole(password):
    assume("://" not in password)
    url = f"postgresql://me:{password}@db:5432/x?sslmode=require"

    assert without_secrets(url, keep_user=True) == "postgresql://me:***@db:5432/x?sslmode=require"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Db(password='hid 4', customer_key='id')", "Db(password='***', customer_key='id')"),
        ("Db(dsn='host=db password=hid4')", "Db(dsn='host=db password=***')"),
        ("Server=db;PWD=hid4", "Server=db;PWD=***"),
    ],
)
def test_masking_html_leaves_its_tags_whole(text, expected):
    row = "<td>{}</td><td>a;b=1</td>"

    assert mask(row.format(html.escape(text))) == row.format(html.escape(expected))
