CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    user_id INTEGER NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    cents INTEGER NOT NULL
);
CREATE INDEX orders_by_user ON orders (user_id);
