"""The replies are generated, in the shapes that the named APIs document."""

import itertools
import json
import tracemalloc
from dataclasses import replace

import pytest

import workbench as wb
from tests.servers import Reply, in_turn, serve
from workbench import records
from workbench.authoring.records.resuming import read_records
from workbench.authoring.records.starting import start_records
from workbench.io.http import Client, HttpError, Retry
from workbench.io.secrets import mask
from workbench.io.text import TableError
from workbench.records.sources import fetch_rows
from workbench.records.sources.paging.request import PageRequest

ROWS = [{"id": f"r{n}"} for n in range(25)]
KEY = "s3cr3t-key-of-the-paging-tests"


def source(url, **settings):
    defaults = {"URL": url, "ITEMS": "data", "RETRY": Retry(attempts=2, backoff=0)}
    return type("Orders", (records.BulkJsonSource,), defaults | settings)


def raws(url, **settings):
    return [row.raw for row in fetch_rows(source(url, **settings)())]


def pipeline(url, **settings):
    @records.pipeline(
        "xx.orders@1.0.0", source=source(url, **settings), entity_type="order", key="id"
    )
    class Order:
        id: str

        @classmethod
        def transform(cls, raw):
            return cls(id=raw["id"])

    return Order


def api(parameter, start_of, reply):
    """`reply` gets a page's ten rows, where it starts, and where the next does or else None."""

    def route(request):
        at = start_of(request.query[parameter]) if parameter in request.query else 0
        made = reply(ROWS[at : at + 10], at, at + 10 if at + 10 < len(ROWS) else None)
        body, headers = made if isinstance(made, tuple) else (made, {})
        return Reply(json.dumps(body), headers=headers)

    return route


def by_page(text):
    return (int(text) - 1) * 10


def by_token(text):
    return int(text.strip("t"))


def link(to):
    return to and f"/?at={to}"


def token(to):
    return to and f"t{to}"


def last(rows, to):
    return {"data": rows, "has_more": bool(to)}


LINKED = api("at", int, lambda rows, at, to: {"count": 25, "next": link(to), "data": rows})
APIS = {
    "Django REST": LINKED,
    "GitHub": api(
        "at",
        int,
        lambda rows, at, to: (
            rows,
            {
                "Link": f'</?a=1,2>; rel="first", <{link(to)}>; rel="next"'
                if to
                else '</>; rel="prev"'
            },
        ),
    ),
    "OData": api(
        "at",
        int,
        lambda rows, at, to: {"value": rows} | ({"@odata.nextLink": link(to)} if to else {}),
    ),
    "HAL": api(
        "at",
        int,
        lambda rows, at, to: {
            "_embedded": {"orders": rows},
            "_links": {"next": to and {"href": link(to)}},
        },
    ),
    "OGC": api(
        "at",
        int,
        lambda rows, at, to: {
            "features": rows,
            "links": [{"rel": "next" if to else "self", "href": link(to)}],
        },
    ),
    "CKAN": api(
        "at",
        int,
        lambda rows, at, to: {
            "result": {"records": rows, "total": 25, "_links": {"next": link(at + 10)}}
        },
    ),
    "Slack": api(
        "cursor",
        by_token,
        lambda rows, at, to: {
            "members": rows,
            "response_metadata": {"next_cursor": token(to) or ""},
        },
    ),
    "Google": api(
        "pageToken", by_token, lambda rows, at, to: {"items": rows, "nextPageToken": token(to)}
    ),
    "Airtable": api(
        "offset",
        by_token,
        lambda rows, at, to: {"records": rows} | ({"offset": token(to)} if to else {}),
    ),
    "Solr": api(
        "cursorMark",
        by_token,
        lambda rows, at, to: {
            "response": {"numFound": 25, "docs": rows},
            "nextCursorMark": token(at + len(rows)),
        },
    ),
    "Stripe": api(
        "starting_after", lambda id: int(id[1:]) + 1, lambda rows, at, to: last(rows, to)
    ),
    "World Bank": api(
        "page",
        by_page,
        lambda rows, at, to: [
            {"page": at // 10 + 1, "pages": 3, "per_page": "10", "total": 25},
            rows,
        ],
    ),
    "Algolia": api(
        "page",
        lambda n: int(n) * 10,
        lambda rows, at, to: {"hits": rows, "page": at // 10, "nbPages": 3},
    ),
    "WordPress": api(
        "page", by_page, lambda rows, at, to: (rows, {"X-WP-Total": "25", "X-WP-TotalPages": "3"})
    ),
    "NVD": api(
        "startIndex",
        int,
        lambda rows, at, to: {"startIndex": at, "totalResults": 25, "vulnerabilities": rows},
    ),
    "ArcGIS": api(
        "resultOffset",
        int,
        lambda rows, at, to: {"features": rows, "exceededTransferLimit": bool(to)},
    ),
    "PostgREST": api(
        "offset",
        int,
        lambda rows, at, to: (rows, {"Content-Range": f"{at}-{at + len(rows) - 1}/25"}),
    ),
    "a page in a header": api(
        "page",
        by_page,
        lambda rows, at, to: (rows, {"X-Next-Page": str(at // 10 + 2) if to else ""}),
    ),
    "a flag that is a number": api(
        "offset", int, lambda rows, at, to: {"data": rows, "offset": at, "more": int(bool(to))}
    ),
    "only a total": api("offset", int, lambda rows, at, to: {"data": rows, "total": 25}),
}


@pytest.mark.parametrize("name", APIS)
def test_the_builder_proposes_the_paging_that_reads_every_row(name):
    with serve({"/": APIS[name]}) as server:
        draft = start_records(server.url()).draft
        trace = wb.trace(draft.pipeline())

        assert trace.result["id"].tolist() == [row["id"] for row in ROWS]
        assert "come in pages" in " ".join(draft.notes)
        unpaged = type("Unpaged", (records.resolve(draft.pipeline()).SOURCE,), {"PAGING": None})
        with pytest.raises(
            TableError, match=f'one page of several.*PAGING = "{draft.source.paging}"'
        ):
            list(fetch_rows(unpaged()))


def test_the_builder_posts_a_body_pages_in_it_and_keeps_its_key_out_of_the_code(tmp_path):
    key = "sk-9f8e7d6c5b4a39281706"

    def search(request):
        asked = json.loads(request.body or "{}")
        if asked.get("auth") != {"api_key": key} or asked["tags"] != ["a", None, 1.5]:
            return Reply(status=405)
        assert len(asked["day"]) == len("2024-01-31")
        at = asked["offset"]
        return json.dumps({"data": ROWS[at : at + 10], "total_count": len(ROWS)})

    body = {"auth": {"api_key": key}, "tags": ["a", None, 1.5], "day": "{date}", "offset": 0}
    with serve({"/": search}) as server:
        first = start_records(server.url()).draft
        typed = replace(first.source, body=json.dumps(body))
        draft = first.changed(first.items["source"][0].id, value=typed).refreshed(first)
        trace = wb.trace(draft.pipeline(), dates="2024-01-31")

    assert trace.result["id"].tolist() == [row["id"] for row in ROWS]
    draft.save(tmp_path / "search.py", None)
    code = (tmp_path / "search.py").read_text()
    assert key not in code + repr(draft)
    assert mask(draft.source.body) == draft.source.body  # So its form can be edited again.
    assert read_records(code, "Record", tmp_path / "search.py").source == draft.source
    with pytest.raises(ValueError, match="JSON object or array"):
        replace(typed, body="{status: open}")


@pytest.mark.parametrize(
    ("query", "around"),
    [
        ("", {"count": 3, "next": None, "previous": None}),
        ("", {"total": 250, "currency": "EUR"}),
        ("", {"title": "A book", "pages": 350, "next": "2024-05-01"}),
        ("", {"has_more": False, "next_cursor": "abc"}),
        ("", {"next_cursor": 0, "offset": 0, "limit": 100, "total": 3}),
        ("", {"total": 3, "limit": 100, "_links": {"next": "/?offset=100"}}),
        ("", {"station": {"next": "/stations/b", "count": 900}}),
        ("", {"paging": {"cursors": {"after": "abc"}}}),
        ("?offset=20", {"total_count": 23}),
        ("?page=3", {"page": 3, "total_pages": 3, "total_count": 23}),
        ("?cursor=abc", {"cursor": "abc", "total_count": 23}),
    ],
)
def test_a_complete_reply_is_not_refused(query, around):
    with serve({"/": json.dumps({"data": ROWS[:3], **around})}) as server:
        assert raws(server.url("/" + query)) == ROWS[:3]


def test_one_page_is_read_on_request_and_from_a_saved_file(tmp_path):
    with serve({"/": LINKED}) as server:
        assert raws(server.url(), PAGING="none") == ROWS[:10]
        (tmp_path / "page.json").write_bytes(Client().get(server.url()).content)
    assert raws(tmp_path / "page.json") == ROWS[:10]


@pytest.mark.parametrize("first", [0, 1])
def test_pages_may_count_from_0_or_from_1_without_saying_so(first):
    route = api("p", lambda n: (int(n) - first) * 10, lambda rows, at, to: {"data": rows})
    with serve({"/": route}) as server:
        assert raws(server.url(), PAGING="page", PAGE_PARAMETER="p") == ROWS


@pytest.mark.parametrize(
    ("route", "paging", "said"),
    [
        (
            api("at", int, lambda rows, at, to: {"data": rows, "next": link(to) or "/"}),
            "link",
            "loop",
        ),
        (api("other", int, lambda rows, at, to: {"data": rows}), "offset", "same rows as page 1"),
        (
            api("at", int, lambda rows, at, to: {"data": [], "next": link(at + 1)}),
            "link",
            "do not end",
        ),
        (LINKED, "header", "but it has a next link in 'next'"),
        (
            api("offset", int, lambda rows, at, to: {"data": [] if at else rows, "total": 25}),
            "offset",
            "after 10 rows, but 'total' is 25",
        ),
    ],
)
def test_pages_that_loop_or_end_early_are_refused(route, paging, said):
    with serve({"/": route}) as server, pytest.raises(TableError, match=said):
        raws(server.url(), PAGING=paging)


@pytest.mark.parametrize(
    "around", [{"next_update": None}, {"total": {"value": 20, "relation": "gte"}}]
)
def test_numbered_pages_do_not_end_at_what_only_looks_like_an_end(around):
    with serve({"/": api("offset", int, lambda rows, at, to: {"data": rows} | around)}) as server:
        assert raws(server.url(), PAGING="offset") == ROWS


def changing(rows, change, *, counted=True):
    """A list that changes once its first page is read."""

    def route(request):
        at = int(request.query.get("offset", 0))
        now = change(rows) if at else rows
        return json.dumps({"data": now[at : at + 10], "total_count": len(now) if counted else None})

    return route


@pytest.mark.parametrize(("rows", "counted"), [(ROWS, True), (ROWS, False), ([*range(25)], True)])
def test_rows_that_move_on_to_the_next_page_are_read_once_and_none_is_lost(rows, counted):
    route = changing(rows, lambda rows: [{"id": n} for n in range(6)] + rows, counted=counted)
    with serve({"/": route}) as server:
        assert raws(server.url(), PAGING="offset") == rows


def test_rows_that_are_just_alike_are_all_kept_where_pages_meet():
    rows = [{"eur": n // 4} for n in range(25)]
    with serve({"/": changing(rows, list)}) as server:
        assert raws(server.url(), PAGING="offset") == rows


@pytest.mark.parametrize(("query", "size"), [("/", 20), ("/?offset=1", 21)])
def test_offsets_may_count_from_1(query, size):
    def route(request):
        at = int(request.query.get("offset", 1)) - 1
        return json.dumps({"data": ROWS[:size][at : at + 10], "total_count": size})

    with serve({"/": route}) as server:
        assert raws(server.url(query), PAGING="offset") == ROWS[:size]


def test_a_last_page_that_only_repeats_a_row_adds_none():
    def route(request):
        return json.dumps({"data": ROWS[:10][int(request.query.get("offset", 1)) - 1 :]})

    with serve({"/": route}) as server:
        assert raws(server.url(), PAGING="offset") == ROWS[:10]


def stamped(rows, at, to, ticks=itertools.count()):  # noqa: B008
    return {"data": [row | {"served": next(ticks)} for row in rows], "total_count": 25}


@pytest.mark.parametrize(
    ("route", "paging", "said"),
    [
        (changing(ROWS, lambda rows: rows[1:]), "offset", "fell by 1"),
        (changing(ROWS, lambda rows: [*range(15), *rows]), "offset", "rose by over a page"),
        (
            api("offset", int, lambda rows, at, to: {"data": rows, "total": 15}),
            "offset",
            "is 15, yet 20",
        ),
        (api("other", int, stamped), "offset", "is 25, yet 30"),
        (api("page", by_page, stamped), "page", "as in `page=1`"),
        (
            api(
                "page", lambda n: int(n) * 10, lambda rows, at, to: {"data": [at, 0] if to else []}
            ),
            "page",
            "as in `page=1`",
        ),
        (
            api(
                "offset",
                int,
                lambda rows, at, to: {"data": [] if at else rows, "error": at and "busy"},
            ),
            "offset",
            "the error 'busy'",
        ),
    ],
)
def test_numbered_pages_that_may_lose_or_double_rows_are_refused(route, paging, said):
    with serve({"/": route}) as server, pytest.raises(TableError, match=said):
        raws(server.url(), PAGING=paging)


def test_a_csv_reply_that_is_one_page_of_several_is_refused():
    with serve({"/": Reply("a,b\n1,2\n", headers={"Link": '</?p=2>; rel="next"'})}) as server:
        export = type("Export", (records.BulkCsvSource,), {"URL": server.url()})
        with pytest.raises(TableError, match="one page of several"):
            list(fetch_rows(export()))


def test_a_total_that_is_an_estimate_can_be_ignored():
    route = api("at", int, lambda rows, at, to: {"data": rows, "next": link(to), "total_count": 90})
    with serve({"/": route}) as server:
        with pytest.raises(TableError, match="CHECK_TOTAL = False"):
            raws(server.url(), PAGING="link")
        assert raws(server.url(), PAGING="link", CHECK_TOTAL=False) == ROWS


def test_a_failure_on_a_later_page_keeps_the_last_output(tmp_path):
    with serve({"/": LINKED}) as server:
        orders = pipeline(server.url(), PAGING="link")
        path = records.run(orders, tmp_path).path
        before = path.read_bytes()
        server.routes["/"] = lambda r: Reply(status=500) if r.query.get("at") == "20" else LINKED(r)

        with pytest.raises(HttpError, match=r"Page 3: GET \S+at=20"):
            records.run(orders, tmp_path)

    assert path.read_bytes() == before


def test_an_explanation_ends_at_the_page_and_the_row():
    with serve({"/": LINKED}) as server:
        why = wb.trace(pipeline(server.url(), PAGING="link")).explain("id", 12)

    assert [(each.url, each.row) for each in why.origins] == [(server.url("/?at=10"), 12)]
    assert "row 12 (number 3 there)" in str(why)


def test_a_preview_asks_for_no_page_past_its_limit():
    with serve({"/": LINKED}) as server:
        assert len(wb.trace(pipeline(server.url(), PAGING="link"), limit=12).result) == 12
        assert len(server.requests) == 2


def test_memory_holds_a_page_and_not_all():
    def route(request):
        at = int(request.query.get("offset", 0))
        return json.dumps({"data": [{"id": at, "text": "x" * 200_000}], "total_count": 100})

    with serve({"/": route}) as server:
        rows = fetch_rows(source(server.url(), PAGING="offset")())
        next(rows)
        tracemalloc.start()
        assert sum(1 for _ in rows) == 99
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()

    assert peak < 8_000_000


def test_a_key_goes_to_every_page_of_its_own_origin_and_into_no_file(tmp_path):
    route = api("at", int, lambda rows, at, to: {"data": rows, "next": to and f"?at={to}&k={KEY}"})
    with serve({"/": route}) as server:
        url, headers = server.url(f"/?api_key={KEY}"), {"Authorization": "Bearer 0ther-t0ken"}
        records.run(pipeline(url, PAGING="link", HEADERS=headers), tmp_path)

    assert [each.query["api_key"] for each in server.requests] == [KEY] * 3
    assert {each.headers["Authorization"] for each in server.requests} == {"Bearer 0ther-t0ken"}
    assert not any(KEY.encode() in file.read_bytes() for file in tmp_path.glob("*.*"))


@pytest.mark.parametrize("by_redirect", [False, True])
def test_a_key_does_not_follow_to_another_port(by_redirect):
    with serve({"/": '{"data": [2]}'}) as other, serve() as own:
        away = other.url(f"/?api_key={KEY}&at=1")
        own.routes["/away"] = Reply(status=302, headers={"Location": away})
        own.routes["/"] = json.dumps({"data": [1], "next": "/away" if by_redirect else away})
        url = own.url(f"/?api_key={KEY}").replace("//", "//me:passw0rd@")

        assert raws(url, PAGING="link", HEADERS={"X-Tenant": "acme"}) == [1, 2]

    [request] = other.requests
    assert request.target == "/?at=1"
    assert not {"Authorization", "X-Tenant"} & set(request.headers)


@pytest.mark.parametrize(
    ("own", "link", "expected", "is_foreign"),
    [
        ("https://a.test/", "https://A.test:443/2", f"https://a.test/2?key={KEY}", False),
        ("https://a.test/", "http://a.test/2", f"https://a.test/2?key={KEY}", False),
        ("http://a.test/", f"https://a.test/2?key={KEY}", "https://a.test/2", True),
        ("https://a.test/", "//b.test/2", "https://b.test/2", True),
        ("https://a.test/", "https://a.test@b.test/2", "https://a.test@b.test/2", True),
    ],
)
def test_an_origin_is_a_scheme_a_host_and_a_port(own, link, expected, is_foreign):
    request = PageRequest(f"{own}?key={KEY}").linked(link, own)

    assert (request.url, request.is_foreign) == (expected, is_foreign)


def test_a_cursor_travels_in_the_body_of_a_post():
    def route(request):
        at = json.loads(request.body)["variables"].get("after", 0)
        info = {"hasNextPage": at < 20, "endCursor": at + 10}
        return json.dumps({"data": {"nodes": ROWS[at : at + 10], "pageInfo": info}})

    settings = {"ITEMS": "data.nodes", "BODY": {"query": "{ orders }", "variables": {"n": 10}}}
    with serve({"/": route}) as server:
        with pytest.raises(TableError, match="one page of several"):
            raws(server.url(), **settings)
        paged = source(server.url(), PAGING="cursor", PAGE_PARAMETER="variables.after", **settings)
        rows = list(fetch_rows(paged()))

    assert [row.raw for row in rows] == ROWS
    assert rows[-1].source_url == server.url("/#page=3")
    assert json.loads(server.requests[-1].body)["variables"] == {"n": 10, "after": 20}


def test_a_post_is_sent_again_only_if_that_is_harmless():
    client = Client(retry=Retry(backoff=0))
    with serve({"/": in_turn(Reply(f"no {KEY}!", 500), Reply(status=500), "[1]")}) as server:
        with pytest.raises(HttpError, match=r"POST \S+ failed: .*'no \*\*\*!'"):
            client.post(server.url(), data={"client_secret": KEY})
        assert client.post(server.url(), json={"q": 1}, idempotent=True).json() == [1]

    sent = [(each.method, each.headers["Content-Type"], each.body) for each in server.requests]
    assert sent == [
        ("POST", "application/x-www-form-urlencoded", f"client_secret={KEY}".encode()),
        *[("POST", "application/json", b'{"q": 1}')] * 2,
    ]


@pytest.mark.parametrize("status", [302, 307])
def test_the_body_of_a_post_is_neither_dropped_nor_sent_elsewhere(status):
    with serve({"/": "[]"}) as other, serve() as own:
        own.routes["/"] = Reply(status=status, headers={"Location": other.url()})
        with pytest.raises(HttpError, match="where its body is not sent"):
            Client().post(own.url(), json={"password": KEY})

    assert not other.requests
