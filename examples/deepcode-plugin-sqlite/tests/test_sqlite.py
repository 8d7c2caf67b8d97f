import sqlite3
from contextlib import closing

from deepcode_sdk.testing import Say, call


def test_the_model_can_read_a_database_and_not_change_it(deepcode):
    with closing(sqlite3.connect(deepcode.path("shop.db"))) as shop:
        shop.executescript("create table fruit (name, price); insert into fruit values ('梨', 3)")
    deepcode.open()

    def query(sql):
        return deepcode.call("sqlite_query", database="shop.db", sql=sql)

    assert query("select * from fruit").text == "name\tprice\n梨\t3"
    assert "readonly" in query("delete from fruit").text
    assert query("vacuum into 'copy.db'").is_error


def test_the_model_can_load_the_skill(deepcode):
    run = deepcode.run(call("Skill", skill="sqlite-slow-query"))
    assert "Find why a SQLite query is slow." in run.exchanges[0].prompt
    assert "explain query plan" in run.told[0]


def test_the_analyst_has_only_its_own_tools(deepcode):
    task = call("Task", subagent_type="sqlite-analyst", prompt="How many pears?")
    run = deepcode.run(task, Say("Three."))
    analyst = run.exchanges[1]
    assert "Read the schema first." in analyst.prompt and "Three." in run.told[-1]
    assert {"sqlite_query", "Glob"} <= set(analyst.tools) and "Bash" not in analyst.tools
