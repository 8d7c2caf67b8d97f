import sqlite3
from contextlib import closing

from deepcode_sdk import Skill


def test_the_model_can_read_a_database_and_not_change_it(deepcode):
    with closing(sqlite3.connect(deepcode.path("shop.db"))) as shop:
        shop.executescript("create table fruit (name, price); insert into fruit values ('梨', 3)")
    ctx = deepcode.open()

    def query(sql):
        return deepcode.call("sqlite_query", database="shop.db", sql=sql)

    assert query("select * from fruit").text == "name\tprice\n梨\t3"
    assert "readonly" in query("delete from fruit").text
    assert query("vacuum into 'copy.db'").is_error
    skill = ctx.registry.find(Skill, "sqlite-slow-query")
    assert "explain query plan" in skill.load(ctx)
