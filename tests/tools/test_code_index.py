import asyncio
import json
import os
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deepcode_builtin.code_index import index
from deepcode_builtin.code_index.parsing import GRAMMARS, parse
from deepcode_sdk.protocol import CallOutput
from deepcode_sdk.testing import Say, call

CART = """\
RATE = 2
class Cart:
    size: int = 0
    def total(self,
              tax=0):
        # price() in a comment
        return price("price()") + len(self.items)

def price(item):
    return RATE
"""
# In each, the method Cart.total calls price on the line that has "HERE".
SOURCES = {
    "a.py": "class Cart:\n  def total(self):\n    m.price() # HERE\ndef price(): pass",
    "a.js": "class Cart {\n total() {\n  price() // HERE\n }\n}\nconst price = () => 1",
    "a.ts": "export class Cart<T> {\n total = () => {\n  this.price<T>() // HERE\n }\n}\n"
    "export function price(): number { return 1 }",
    "a.tsx": "class Cart {\n total() {\n  return <b>{price()}</b> // HERE\n }\n}\n"
    "export const price = function () {}",
    "a.go": "package a\nfunc (c *Cart[T]) total() {\n p.price() // HERE\n}\nfunc price() {}\n",
    "a.rs": "impl<T> Sum for Cart<T> {\n fn total(&self) {\n  dbg!(price(1)); // HERE\n }\n}\n"
    "fn price() {}",
    "A.java": "class Cart {\n int total() {\n  return x.price(); // HERE\n }\n int price() {}\n}",
    "a.cpp": "int **Cart<T>::total() {\n\n  return a::price(); // HERE\n}\nint &price() {}",
    "a.h": "class Cart {\n int total() {\n  return p->price(); // HERE\n }\n};\nint price();",
}


def ask(deepcode, operation, symbol="", **more):
    return deepcode.call("CodeIndex", operation=operation, symbol=symbol, **more).text


def rows(*arguments, **more):
    return [row for row in ask(*arguments, **more).splitlines() if row[0] != "["]


@pytest.mark.parametrize("name", SOURCES)
def test_each_language_has_definitions_callers_and_callees(deepcode, name):
    deepcode.write(name, SOURCES[name])
    (caller,) = rows(deepcode, "callers", "price")
    assert caller.startswith(f"{name}:3 in Cart.total: ") and caller.endswith("HERE")
    assert f"{name}:3 in Cart.total: price → {name}:" in ask(deepcode, "callees", "Cart.total")
    assert len(rows(deepcode, "references", "price")) == 2
    assert " Cart.total: " in ask(deepcode, "search", "TOT")


def test_outlines(deepcode):
    deepcode.write("cart.py", CART)
    assert rows(deepcode, "outline", path="cart.py") == [
        "1 RATE = 2",
        "2-7 class Cart:",
        "3   size: int = 0",
        "4-7   def total(self, tax=0):",
        "9-10 def price(item):",
    ]
    deepcode.write("a.c", "#define N 1\nstruct s {\n int *x;\n};\nstatic char **f(int a)\n{\n}\n")
    assert rows(deepcode, "outline", path="a.c") == [
        "1 #define N 1",
        "2-4 struct s",
        "3   int *x;",
        "5-7 static char **f(int a)",
    ]
    assert not list(deepcode.home.rglob("*.sqlite"))


@pytest.mark.parametrize("spelling", ["price", "cart.price", "def price(item)", "`a::price()`"])
def test_callers_leave_out_comments_and_say_that_they_go_by_name(deepcode, spelling):
    deepcode.write("cart.py", CART)
    first, defined, label = ask(deepcode, "callers", spelling).splitlines()
    assert first == 'cart.py:7 in Cart.total: return price("price()") + len(self.items)'
    assert defined == "[Definitions of this name: price (cart.py:9).]"
    assert "by name, not by type" in label


def test_a_function_that_is_only_passed_on_does_not_look_unused(deepcode):
    deepcode.write("cart.py", CART + "sorted([], key=price)\n")
    assert ask(deepcode, "callers", "price").endswith(": 1. See references.]")


def test_callers_include_properties_bound_methods_and_renamed_imports(deepcode):
    deepcode.write("cart.py", CART)
    deepcode.write(
        "a.py", "from cart import price as cost\ncost(c.total)\ntotal = 1\nc.total = 2\n"
    )
    deepcode.write("b.ts", "import { x, price as fee } from './c'\nfee()\ncost()\n")
    assert rows(deepcode, "callers", "Cart.total") == ["a.py:2: cost(c.total)"]
    places = [row.split()[0].rstrip(":") for row in rows(deepcode, "callers", "price")]
    assert places == ["a.py:2", "b.ts:2", "cart.py:7"]


def test_search_ranks_pages_and_keeps_to_a_path(deepcode):
    deepcode.write("a/many.py", "".join(f"def get_price{n}(): pass\n" for n in range(60)))
    deepcode.write("b/cart.py", CART + "def price_list(): pass\n")
    found = ask(deepcode, "search", "price").splitlines()
    assert found[0] == "b/cart.py:9-10 function price: def price(item):"
    assert "price_list" in found[1] and found[-1] == "[62 in all. Continue with offset=50.]"
    assert len(rows(deepcode, "search", "price", offset=50)) == 12
    assert len(rows(deepcode, "search", "price", path="b")) == 2
    assert "No definition matches" in ask(deepcode, "search", "pr_ce%")


def test_a_path_says_whose_callees_are_meant(deepcode):
    deepcode.write("a.py", "def run():\n    one()\n")
    deepcode.write("b.py", "def run():\n    two()\ndef one(): pass\n")
    assert rows(deepcode, "callees", "run", path="a.py") == ["a.py:2 in run: one → b.py:3"]
    assert rows(deepcode, "callees", "b.run") == ["b.py:2 in run: two"]


def test_only_what_changed_is_parsed_again(deepcode, monkeypatch):
    parsed = []
    monkeypatch.setattr(index, "parse", lambda g, text: parsed.append(text) or parse(g, text))
    first, second = deepcode.write("a.py", "f(1)"), deepcode.write("b.py", "f(2)")
    deepcode.write("c.py", "f(3)")
    assert len(rows(deepcode, "callers", "f")) == 3
    before = first.stat()
    first.write_text("g(1)")
    os.utime(first, ns=(before.st_atime_ns, before.st_mtime_ns))
    second.rename(deepcode.path("d.py"))
    assert rows(deepcode, "callers", "f") == ["c.py:1: f(3)", "d.py:1: f(2)"]
    assert sorted(parsed[3:]) == ["f(2)", "g(1)"]
    (path,) = deepcode.home.rglob("v1.sqlite")
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT count(*) FROM uses").fetchone() == (3,)
    assert len(list(deepcode.project.rglob("*"))) == 3


def test_ignore_files_read_rules_and_links_hide_files_even_once_indexed(deepcode):
    for name in "open.py", "built.py", "secret.py", "private.py", "node_modules/x/i.js":
        deepcode.write(name, "f()")
    deepcode.path("link.py").symlink_to(deepcode.write("~/outside.py", "f()"))
    assert len(rows(deepcode, "callers", "f")) == 4
    deepcode.write(".gitignore", "built.py")
    deepcode.write(".deepcodeignore", "private.py")
    deepcode.settings(permissions={"deny": ["Read(secret.py)"]})
    deepcode.open()
    assert rows(deepcode, "callers", "f") == ["open.py:1: f()"]
    for path in "secret.py", "~/outside.py":
        assert deepcode.call("CodeIndex", operation="outline", path=path).denied


def test_odd_files(deepcode, monkeypatch):
    monkeypatch.setattr(index, "MAX_FILE_BYTES", 100_000)
    deepcode.write("旧.py", "# 计算商品的价格\r\ndef 价格():\r\n    f('中文')\r\n".encode("gbk"))
    deepcode.write("broken.py", "def good():\n    f('😀')\n\ndef bad(:\n")
    deepcode.write("video.ts", bytes(range(256)) * 9)
    deepcode.write("deep.js", "x = " + "[" * 20_000 + "]" * 20_000)
    deepcode.write("large.py", "f()\n" * 30_000)
    text = ask(deepcode, "callers", "f")
    assert text.startswith("broken.py:2 in good: f('😀')\n旧.py:3 in 价格: f('中文')\n")
    assert "[Too large to index: large.py.]" in text
    assert "syntax errors" in ask(deepcode, "outline", path="broken.py")


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({"operation": "outline"}, "needs a file"),
        ({"operation": "outline", "path": "a.rb"}, "use Grep or Read"),
        ({"operation": "search", "symbol": "f", "path": "nowhere"}, "does not exist"),
        ({"operation": "callers", "symbol": " () "}, "needs a symbol"),
    ],
)
def test_bad_calls_say_what_to_do(deepcode, arguments, advice):
    deepcode.write("a.rb", "def f; end")
    result = deepcode.call("CodeIndex", **arguments)
    assert result.is_error and advice in result.text


def test_a_damaged_index_is_built_again(deepcode):
    deepcode.write("a.py", "f()")
    ask(deepcode, "callers", "f")
    next(deepcode.home.rglob("v1.sqlite")).write_bytes(b"rubbish" * 999)
    assert rows(deepcode, "callers", "f") == ["a.py:1: f()"]


async def test_a_cancelled_refresh_keeps_its_work(deepcode, monkeypatch):
    monkeypatch.setattr(index, "BATCH_BYTES", 1)
    for number in range(20):
        deepcode.write(f"m{number}.py", "f()")
    arguments = {"operation": "callers", "symbol": "f"}
    async with deepcode.session() as session:
        task = asyncio.create_task(session.ctx.call("CodeIndex", arguments))
        session.ctx.listen(lambda event: isinstance(event, CallOutput) and task.cancel())
        await asyncio.wait([task])
        assert task.cancelled()
        assert (await session.ctx.call("CodeIndex", arguments)).data["count"] == 20
    progress = [event.text for event in deepcode.events if isinstance(event, CallOutput)]
    assert progress[0] == "Indexed 1 of 20 files\n" and int(progress[-1].split()[1]) in (18, 19)


def test_two_processes_build_one_index(deepcode):
    for number in range(40):
        deepcode.write(f"m{number}.py", "f()\n" + CART * 100)
    asking = call("CodeIndex", operation="callers", symbol="f")
    deepcode.api.script = lambda exchange: Say("Done.") if "f()" in exchange.news else asking
    with deepcode.start("-p", "Look.") as one, deepcode.start("-p", "Look.") as two:
        assert (one.wait(60), two.wait(60)) == (0, 0)
    told = [exchange.news.count(":1: f()") for exchange in deepcode.api.log]
    assert sorted(told) == [0, 0, 40, 40]


def test_doctor_loads_every_grammar(deepcode):
    report = deepcode.cli("doctor", "--json").stdout
    assert "first used" in json.dumps(json.loads(report)) and "does not load" not in report


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from(sorted(SOURCES)), st.integers(0, 90), st.text("{}()<>:*\n '价😀", max_size=5)
)
def test_damaged_source_gives_symbols_within_the_file(name, at, noise):
    text = SOURCES[name][:at] + noise + SOURCES[name][at + 2 :]
    for symbol in parse(GRAMMARS[os.path.splitext(name)[1]], text).symbols:
        assert 1 <= symbol.first <= symbol.line <= text.count("\n") + 1
