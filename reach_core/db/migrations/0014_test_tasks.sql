-- To count the steps of test tasks apart, without reading the real tasks.
CREATE INDEX tasks_tests ON tasks (id) WHERE test;
