import sqlite3
from pathlib import Path

MIGRATIONS = Path(__file__).with_name("migrations")


def connect(path):
    db = sqlite3.connect(path)
    db.execute("PRAGMA foreign_keys = ON")
    return db


def migrate(db, folder=MIGRATIONS):
    """Apply the `NNN_name.sql` files that this database has not seen, in order."""
    for file in sorted(Path(folder).glob("*.sql")):
        number = int(file.name.partition("_")[0])
        if number > db.execute("PRAGMA user_version").fetchone()[0]:
            with db:
                db.executescript(
                    f"BEGIN; {file.read_text('utf-8')}\n; PRAGMA user_version = {number}"
                )
