-- name: begin
SELECT clock_timestamp(), rules_version FROM head WHERE only_row
