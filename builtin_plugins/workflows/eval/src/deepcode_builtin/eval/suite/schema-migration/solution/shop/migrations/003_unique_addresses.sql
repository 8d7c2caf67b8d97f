CREATE TEMP TABLE merged AS
SELECT id, min(id) OVER same AS keeper, sum(credit) OVER same AS credit
FROM users WINDOW same AS (PARTITION BY lower(trim(email)));

UPDATE orders SET user_id = (SELECT keeper FROM merged WHERE merged.id = orders.user_id);
DELETE FROM users WHERE id NOT IN (SELECT keeper FROM merged);
UPDATE users SET
    email = lower(trim(email)),
    credit = (SELECT credit FROM merged WHERE merged.id = users.id);

DROP TABLE merged;
CREATE UNIQUE INDEX users_by_address ON users (email COLLATE NOCASE);
