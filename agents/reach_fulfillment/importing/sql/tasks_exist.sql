SELECT to_regclass('reach.tasks') IS NOT NULL
