-- name: add
INSERT INTO tallies AS t SELECT * FROM unnest($1::tallies[])
ON CONFLICT (measure, labels, bucket)
DO UPDATE SET count = t.count + excluded.count, total = t.total + excluded.total

-- name: series
-- Summed in a fixed order, or rounding could make a total seem to fall.
SELECT measure, labels, array_agg((bucket, count)), sum(total ORDER BY bucket)
FROM tallies GROUP BY 1, 2 ORDER BY 1, 2

-- name: inbox
SELECT kind, count(*) AS items, extract(epoch FROM now() - min(opened_at))::float8 AS oldest
FROM inbox WHERE closed_at IS NULL AND NOT test GROUP BY kind
