-- The database's size, once a minute for the last day.
CREATE TABLE sizes (
    at timestamptz PRIMARY KEY DEFAULT now(),
    bytes bigint NOT NULL
);

-- `->>` refuses a whole document that has \u0000 anywhere in it, as users' data may.
CREATE FUNCTION field_of(document json, name text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN replace(document::text, '\u0000', '\u0001')::json ->> name;
