"""WebSearch against loopback stand-ins for its four services."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest

from deepcode_builtin.web_search import engines
from deepcode_sdk.testing import KEY, call

PATH = "/v1/tools/search"
OTHER_KEY = "other-engine-key-0123456789"
HIT = {"title": "文档", "url": "https://docs.x.org/a"}


def results(*hosts):
    return {"results": [{"title": host, "url": f"https://{host}/"} for host in hosts]}


@pytest.fixture
def search(deepcode, site, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_BASE_URL", site.url + "/v1")
    monkeypatch.setattr(engines, "TAVILY_URL", site.url + "/tavily")
    monkeypatch.setattr(engines, "BRAVE_URL", site.url + "/brave")
    return lambda query="q", **more: deepcode.call("WebSearch", query=query, **more)


def test_deepseek_gives_marked_results_with_their_sources(search, site):
    site.serve(PATH, {"results": [{**HIT, "snippet": "A\nB", "summary": None, "date": "2026"}, 7]})
    result = search("如何  配置")
    assert result.text.endswith("文档 (2026)\nhttps://docs.x.org/a\nA B\n</untrusted-web-content>")
    assert json.loads(site.seen[0].body) == {"query": "如何 配置", "count": 20}
    assert site.seen[0].headers["Authorization"] == f"Bearer {KEY}"


def test_filters_and_deny_rules(deepcode, search, site):
    deepcode.settings(permissions={"deny": ["WebFetch(domain:bad.x.org)"]})
    site.serve(PATH, results("a.x.org", "notx.org", "old.x.org", "bad.x.org", "y.org", "y.org"))
    result = search(allowed_domains=["*.x.org", "https://Y.org/a"], blocked_domains=["old.x.org"])
    assert [hit["title"] for hit in result.data["results"]] == ["a.x.org", "y.org"]
    sent = [json.loads(request.body)["query"] for request in site.seen]
    assert sent == ["q site:x.org -site:old.x.org", "q site:y.org -site:old.x.org"]
    assert "left by the domain filters" in search("q" * 128, allowed_domains=["z.org"]).text
    assert json.loads(site.seen[-1].body)["query"] == "q" * 128


def test_bad_queries_cost_nothing(search, site):
    assert "empty" in search(" ").text and "Shorten it to 128" in search("q" * 129).text
    assert "not a domain" in search(blocked_domains=["a b"]).text and not site.seen


def test_failures_say_what_to_do(search, site):
    assert "A relay may have no search" in search().text
    site.serve(PATH, {"error": {"message": "No."}}, status=401)
    assert "DEEPSEEK_API_KEY was refused" in search().text
    site.serve(PATH, "<html>")
    assert "other than results" in search().text


@pytest.fixture
def searching(deepcode, monkeypatch):
    """The model's stand-in answers searches too. Gives the list of them."""
    handler, seen = deepcode.api.RequestHandlerClass, []

    class Searching(handler):
        def do_POST(self):
            if self.path != PATH:
                return super().do_POST()
            seen.append(self.rfile.read(int(self.headers["Content-Length"])))
            return self._json(500 if b"fail" in seen[-1] else 200, results("x.org"))

    monkeypatch.setattr(deepcode.api, "RequestHandlerClass", Searching)
    return seen


def test_the_fee_of_a_search_that_succeeds_is_in_the_total(deepcode, searching):
    replies = [call("WebSearch", query=query) for query in ("a", "fail", "b")]
    flags = "--allowedTools=WebSearch", "--output-format=json"
    result = json.loads(deepcode.cli("-p", "Go.", *flags, replies=replies).stdout)
    costs = {name: used["costUSD"] for name, used in result["modelUsage"].items()}
    assert costs["deepseek-search"] == 0.0015 and result["num_turns"] == 4
    assert result["total_cost_usd"] == pytest.approx(sum(costs.values()))


@pytest.mark.parametrize(("cap", "searches"), [("0.0000001", 0), ("0.0007", 1)])
def test_caps_hold_for_searches(deepcode, searching, cap, searches):
    flags = "--allowedTools=WebSearch", "--max-budget-usd", cap
    run = deepcode.run(call("WebSearch", query="a"), flags=flags)
    assert run.ended.outcome == "limit" and len(searching) == searches


def test_a_search_needs_approval(deepcode, searching):
    assert deepcode.run(call("WebSearch", query="a")).results[0].denied and not searching


def test_tavily(deepcode, search, site, monkeypatch):
    deepcode.settings(webSearch={"engine": "tavily"})
    assert "TAVILY_API_KEY" in search().text
    monkeypatch.setenv("TAVILY_API_KEY", OTHER_KEY)
    deepcode.open("--allowedTools=WebSearch")
    site.serve("/tavily", {"results": [{**HIT, "content": "Extract"}]})
    assert "https://docs.x.org/a\nExtract" in search(allowed_domains=["x.org"]).text
    assert json.loads(site.seen[0].body)["include_domains"] == ["x.org"]
    assert site.seen[0].headers["Authorization"] == f"Bearer {OTHER_KEY}"
    site.serve("/tavily", {"detail": {"error": f"Bad key {OTHER_KEY}"}}, status=401)
    refused = search().text
    assert "401: Bad key" in refused and OTHER_KEY not in refused


def test_brave(deepcode, search, site):
    deepcode.settings(webSearch={"engine": "brave", "braveKey": OTHER_KEY})
    site.serve("/brave", {"web": {"results": [{**HIT, "description": "<strong>A</strong> &amp;"}]}})
    assert "\nA &\n" in search(allowed_domains=["x.org", "y.org"]).text
    assert parse_qs(urlsplit(site.seen[0].path).query)["q"] == ["q site:x.org OR site:y.org"]
    assert site.seen[0].headers["X-Subscription-Token"] == OTHER_KEY
    assert KEY not in str(site.seen[0].headers)
    site.serve("/brave", {"type": "search"})
    assert search().text == "No results."
    site.serve("/brave", status=302, location="/elsewhere")
    assert search().is_error and len(site.seen) == 3


def test_searxng(deepcode, search, site):
    deepcode.settings(webSearch={"engine": "searxng", "searxngURL": site.url + "/"})
    site.serve("/search", results(*(f"h{n}.org" for n in range(30))))
    assert search().summary == "10 results" and site.seen[0].path == "/search?q=q&format=json"
    assert "Authorization" not in site.seen[0].headers
    site.serve("/search", "Forbidden", status=403)
    assert "search.formats" in search().text


def test_privacy_settings_name_what_is_sent(deepcode):
    deepcode.settings(webSearch={"engine": "brave"})
    shown = str(deepcode.run(prompt="/privacy-settings").events)
    assert "**WebFetch** sends" in shown and "filters to `brave`" in shown
