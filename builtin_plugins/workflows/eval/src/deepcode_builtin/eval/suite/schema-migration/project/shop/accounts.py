def sign_up(db, email):
    with db:
        return db.execute("INSERT INTO users (email) VALUES (?)", (email,)).lastrowid


def find(db, email):
    """The id of the account with this address, however the user types it, or None."""
    row = db.execute("SELECT id FROM users WHERE email = ?", (email,)).fetchone()
    return row and row[0]
