import sqlite3


def connect(path=":memory:"):
    db = sqlite3.connect(path)
    db.row_factory = sqlite3.Row
    db.execute(
        "CREATE TABLE IF NOT EXISTS events"
        " (id INTEGER PRIMARY KEY, account TEXT, created INTEGER, text TEXT)"
    )
    return db


def add(db, account, created, text):
    query = "INSERT INTO events (account, created, text) VALUES (?, ?, ?)"
    return db.execute(query, (account, created, text)).lastrowid


def older_than(db, account, position, limit):
    query, values = "SELECT * FROM events WHERE account = ?", [account]
    if position:
        query += " AND created < ?"
        values.append(position)
    rows = db.execute(f"{query} ORDER BY created DESC LIMIT ?", [*values, limit])
    return [dict(row) for row in rows]
