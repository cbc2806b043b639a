SELECT pg_advisory_xact_lock(hashtext('shop schema'))
