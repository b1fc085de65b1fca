-- A small shop: load, index, query, change and check it. The table `scale` gives the size.
PRAGMA foreign_keys = ON;
CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT NOT NULL COLLATE NOCASE, city TEXT, joined TEXT, profile TEXT);
CREATE TABLE product(code TEXT PRIMARY KEY, price REAL CHECK (price > 0), stock INTEGER) WITHOUT ROWID;
CREATE TABLE sale(
  id INTEGER PRIMARY KEY, customer INTEGER REFERENCES customer ON DELETE CASCADE, code TEXT REFERENCES product,
  quantity INTEGER, day INTEGER, note BLOB, week INTEGER AS (day / 7));
CREATE TABLE audit(code TEXT PRIMARY KEY, changes INTEGER);
CREATE TRIGGER restock AFTER UPDATE OF quantity ON sale BEGIN
  UPDATE product SET stock = stock + old.quantity - new.quantity WHERE code = new.code;
  INSERT INTO audit VALUES (new.code, 1) ON CONFLICT DO UPDATE SET changes = changes + 1;
END;
CREATE VIEW revenue AS SELECT sale.*, quantity * price AS amount FROM sale JOIN product USING (code);

BEGIN;
CREATE TEMP TABLE dice AS
  WITH RECURSIVE roll(i, r) AS (
    SELECT 1, 12345 UNION ALL SELECT i + 1, r * 48271 % 2147483647 FROM roll WHERE i < (SELECT n * 400 FROM scale))
  SELECT i, r FROM roll;
INSERT INTO customer
  SELECT i, char(65 + r % 26, 97 + r / 26 % 26, 97 + r / 676 % 26) || printf('-%04x', r % 65536), 'city ' || (r % 97),
         date('2001-01-01', '+' || (r % 7000) || ' days'),
         json_object('age', 18 + r % 60, 'tags', json_array(r % 5, 't' || (r % 11)), 'score', r % 1000 / 8.0)
  FROM dice WHERE i <= (SELECT n * 50 FROM scale);
INSERT INTO product SELECT printf('P%03d', i - 1), 0.25 + r % 4000 / 4.0, 1000 FROM dice WHERE i <= 400;
INSERT INTO sale(id, customer, code, quantity, day, note)
  SELECT i, 1 + r % (SELECT n * 50 FROM scale), printf('P%03d', r / 7 % 400), 1 + r / 11 % 9, r / 13 % 730,
         CASE WHEN r % 50 = 0 THEN zeroblob(r % 6000) WHEN r % 3 THEN CAST(hex(r) AS BLOB) END
  FROM dice;
CREATE INDEX sale_customer ON sale(customer, day);
CREATE INDEX sale_code ON sale(code) WHERE quantity > 2;
CREATE INDEX customer_name ON customer(name);
COMMIT;
ANALYZE;

SELECT count(*), sum(quantity), round(avg(day), 4), total(length(note)), count(DISTINCT code) FROM sale;
SELECT city, count(*), sum(amount) FROM revenue JOIN customer ON customer.id = revenue.customer
  GROUP BY city HAVING count(*) > 2 ORDER BY 3 DESC, 1 LIMIT 5;
SELECT week, sum(amount) FILTER (WHERE quantity > 5), max(code) FROM revenue GROUP BY week ORDER BY 2 DESC, 1 LIMIT 3;
SELECT name, (SELECT max(day) - min(day) FROM sale WHERE customer = c.id) AS span FROM customer c ORDER BY span DESC, id LIMIT 3;
SELECT count(*) FROM customer c LEFT JOIN sale s ON s.customer = c.id AND s.day BETWEEN 100 AND 160 WHERE s.id IS NULL;
SELECT count(*) FROM sale a JOIN sale b ON a.customer = b.customer AND a.day < b.day WHERE a.quantity = b.quantity;
SELECT count(*) FROM customer WHERE EXISTS (
  SELECT 1 FROM sale WHERE customer = customer.id AND code IN (SELECT code FROM product WHERE price > 900));
SELECT count(*) FROM (
  SELECT customer FROM sale WHERE day < 200 INTERSECT SELECT customer FROM sale WHERE quantity = 9
  EXCEPT SELECT id FROM customer WHERE name LIKE '%a%' UNION SELECT id FROM customer WHERE name GLOB '[A-F]*[0-9]');
SELECT sum(place * moving), sum(gap) FROM (
  SELECT rank() OVER by_day AS place, sum(quantity) OVER (by_day ROWS 3 PRECEDING) AS moving, day - lag(day) OVER by_day AS gap
  FROM sale WHERE id % 2 WINDOW by_day AS (PARTITION BY code ORDER BY day, id));
SELECT tag.value, count(*), round(avg(profile ->> 'score'), 3) FROM customer, json_each(profile, '$.tags') AS tag
  GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 4;
SELECT strftime('%Y', joined), count(*), sum(unixepoch(joined, 'start of month') / 86400) FROM customer GROUP BY 1 LIMIT 3;
SELECT length(group_concat(upper(replace(name, '-', '+')) || substr(city, 5) || quote(id / 7.0), ';')),
       sum(instr(profile, 't7')), max(trim(name, 'Zz')) FROM customer;
SELECT sum(length(note)) FROM (SELECT note FROM sale ORDER BY code DESC, quantity, id LIMIT 1000 OFFSET 100);

BEGIN;
UPDATE sale SET quantity = quantity + 1 WHERE id % 4 = 0;
SAVEPOINT trial;
DELETE FROM customer WHERE id % 3 = 0;
SELECT count(*) FROM sale;
ROLLBACK TO trial;
UPDATE customer SET profile = json_set(profile, '$.vip', json('true')), name = name || '!' WHERE id % 5 = 0;
DELETE FROM sale WHERE day % 5 = 0;
REPLACE INTO sale(id, customer, code, quantity, day) SELECT id, customer, code, 1, day + 1 FROM sale WHERE id % 7 = 0;
COMMIT;
ALTER TABLE customer RENAME COLUMN city TO town;
ALTER TABLE product ADD COLUMN colour TEXT DEFAULT 'red';
SELECT sum(changes), sum(stock), max(colour) FROM audit NATURAL JOIN product;
VACUUM;
PRAGMA integrity_check;
SELECT count(*), sum(amount) FROM revenue;
