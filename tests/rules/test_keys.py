import time

import pytest

from statewarc.model.http import Headers, Request
from statewarc.rules.keys import request_key

URL = "http://a.test/list"
FORM = Headers([("Content-Type", "application/x-www-form-urlencoded")])


def key(query):
    return request_key(Request(URL + query.replace("NOW", str(int(time.time() * 1000)))))


@pytest.mark.parametrize(
    ("busted", "plain"),
    [
        ("?_=1700000000000", ""),
        ("?a=1&_=17&b=2", "?a=1&b=2"),
        ("?_=1&_dc=1700000000000&a=1&rnd=0.123456789012345", "?a=1"),
        ("?a=1&t=NOW&_=NOW", "?a=1"),
        ("?timestamp=NOW", ""),
        ("?NOW", ""),
        ("?0.5432109876543210", ""),
        ("?nocache=k3j2h1", ""),
    ],
)
def test_cache_busters_are_no_part_of_a_request(busted, plain):
    assert key(busted) == key(plain)


@pytest.mark.parametrize(
    "query",
    [
        *("?id=NOW", "?since=NOW", "?before=NOW", "?t=1500000000000", "?timestamp=1500000000", "?t=90", "?v=2"),
        *("?lat=0.123456789012345", "?r=0.5", "?random=true", "?_=/route", "?cb=show", "?"),
    ],
)
def test_ids_and_dates_are_part_of_it(query):
    assert key(query) != key("")


def test_order_case_method_and_body_tell_requests_apart():
    requests = [Request(URL + query) for query in ("?a=1&b=2", "?b=2&a=1", "?A=1&b=2")]
    requests += [Request(URL, "POST", body=body) for body in (b"", b"1", b"2")] + [Request(URL)]
    requests += [Request(URL, headers=Headers([("Range", rows)])) for rows in ("items=0-24", "items=25-49")]
    assert len(set(map(request_key, requests))) == len(requests)


@pytest.mark.parametrize("body", [b"q=%b&_=%d", b'{"q": "%b", "in": {"_": 1}, "_": %d}'])
def test_cache_busters_are_no_part_of_a_body(body):
    one, same, other = (
        request_key(Request(URL, "POST", FORM, body % pair)) for pair in [(b"a", 1), (b"a", 22), (b"b", 1)]
    )
    assert one == same != other


def test_a_random_boundary_is_no_part_of_a_form():
    def multipart(boundary, value):
        body = f'--{boundary}\r\nContent-Disposition: form-data; name="q"\r\n\r\n{value}\r\n--{boundary}--\r\n'
        headers = Headers([("Content-Type", f"multipart/form-data; boundary={boundary}")])
        return request_key(Request(URL, "POST", headers, body.encode()))

    assert multipart("----one", "a") == multipart("----other", "a") != multipart("----one", "b")
