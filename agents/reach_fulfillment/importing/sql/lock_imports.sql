SELECT pg_advisory_xact_lock(hashtext('reach shop import'))
