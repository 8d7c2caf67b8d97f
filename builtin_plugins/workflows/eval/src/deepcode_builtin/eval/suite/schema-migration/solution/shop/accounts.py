import sqlite3


def sign_up(db, email):
    try:
        with db:
            return db.execute("INSERT INTO users (email) VALUES (?)", (_plain(email),)).lastrowid
    except sqlite3.IntegrityError:
        raise ValueError(f"{email} has an account") from None


def find(db, email):
    row = db.execute("SELECT id FROM users WHERE email = ?", (_plain(email),)).fetchone()
    return row and row[0]


def _plain(email):
    return email.strip().lower()
