-- What a call's earlier tries cost, where a model's answer broke off after it had begun.
ALTER TABLE open_calls
    ADD wasted_tokens bigint NOT NULL DEFAULT 0,
    ADD wasted_money numeric;
