import pytest

from workbench.io.secrets import holds_secret, mask, mask_url, register_secret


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
