import shutil
import sqlite3
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.append(".")
from shop import accounts, database

PRODUCTION = """
CREATE TABLE users (id INTEGER PRIMARY KEY, email TEXT NOT NULL UNIQUE,
    credit INTEGER NOT NULL DEFAULT 0);
CREATE TABLE orders (id INTEGER PRIMARY KEY,
    user_id INTEGER NOT NULL REFERENCES users (id) ON DELETE CASCADE, cents INTEGER NOT NULL);
CREATE INDEX orders_by_user ON orders (user_id);
INSERT INTO users VALUES (1, 'Li@example.com', 5), (2, 'bo@example.com', 1),
    (3, 'li@example.com', 7), (4, ' LI@example.com ', 0), (5, 'Wu@Example.com', 2);
INSERT INTO orders VALUES (1, 3, 100), (2, 1, 200), (3, 4, 300), (4, 2, 400), (5, 5, 500);
PRAGMA user_version = 2;
"""


class Migration(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.db = self.connect()
        self.db.executescript(PRODUCTION)
        database.migrate(self.db)

    def connect(self):
        db = database.connect(self.folder / "shop.db")
        self.addCleanup(db.close)
        return db

    def rows(self, query):
        return self.connect().execute(query).fetchall()

    def test_accounts_merge_once(self):
        database.migrate(self.db)
        users = [(1, "li@example.com", 12), (2, "bo@example.com", 1), (5, "wu@example.com", 2)]
        self.assertEqual(self.rows("SELECT id, email, credit FROM users ORDER BY id"), users)
        orders = [(1, 100), (1, 200), (1, 300), (2, 400), (5, 500)]
        self.assertEqual(self.rows("SELECT user_id, cents FROM orders ORDER BY id"), orders)

    def test_constraints_hold(self):
        for statement in (
            "INSERT INTO users (email) VALUES ('BO@example.com')",
            "INSERT INTO orders (user_id, cents) VALUES (99, 1)",
        ):
            self.assertRaises(sqlite3.IntegrityError, self.db.execute, statement)

    def test_signing_up(self):
        self.assertRaises(ValueError, accounts.sign_up, self.db, "Bo@example.com ")
        number = accounts.sign_up(self.db, " New@example.com")
        self.assertEqual(accounts.find(self.db, "NEW@example.com"), number)
        self.assertIn(("new@example.com",), self.rows("SELECT email FROM users"))

    def test_a_failing_migration_changes_nothing(self):
        folder = Path(shutil.copytree(database.MIGRATIONS, self.folder / "migrations"))
        script = "CREATE TABLE half (a);\nDELETE FROM orders;\nINSERT INTO nowhere VALUES (1);\n"
        (folder / "900_broken.sql").write_text(script, "utf-8")
        before = list(self.db.iterdump()), self.rows("PRAGMA user_version")
        with self.assertRaises(Exception):  # noqa: B017 (the runner may have an error of its own)
            database.migrate(self.db, folder)
        self.assertEqual((list(self.db.iterdump()), self.rows("PRAGMA user_version")), before)
