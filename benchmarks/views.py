"""Measure views of the JSON files in a folder: tokens saved, reach, and time at 8 MiB."""

import argparse
import json
import sys
import time
from pathlib import Path

from reach_agents.views import view
from reach_contracts.chat import estimate_tokens
from reach_contracts.payloads import MAX_RESULT_BYTES
from reach_contracts.sizes import as_json
from tests.support.result_reader import read_back

REF = "0193a1b2-c3d4-7e5f-8a9b-0c1d2e3f4a5b"


def large_results(size):
    """Results of about `size` bytes, one of each shape."""

    def many(make):
        return [make(n) for n in range(size // (len(as_json(make(99_999)).encode()) + 1))]

    def order(n):
        return {"id": n, "status": "sent", "amount": n % 977 / 4, "note": f"refund for box {n}"}

    def line(n):
        return f"2026-03-04 10:{n // 60 % 60:02}:{n % 60:02} INFO served order {n} in {n % 9}ms"

    yield "rows", {"total": 1, "data": {"orders": many(order)}}
    yield "tiny rows", many(lambda n: {"n": n % 10})
    yield "keyed by id", dict(many(lambda n: (f"A{n}", order(n))))
    yield "wide object", dict(many(lambda n: (f"key_{n}", f"value {n}")))
    yield "numbers", many(lambda n: n % 99_991 / 8)
    yield "text", " ".join(many(lambda n: f"Order {n} left the depot."))
    yield "Chinese text", "".join(many(lambda n: f"订单{n}已从仓库发出。"))
    yield "log", "\n".join(many(line))


def counter(tokenizer_file):
    if not tokenizer_file:
        return estimate_tokens
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(tokenizer_file)).compile()
    return lambda text: len(tokenizer.encode(text).ids)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tokenizer", type=Path, help="a tokenizer.json; needs `tokenizers`")
    parser.add_argument("--budget", type=int, default=800)
    options = parser.parse_args()
    count, files = counter(options.tokenizer), sorted(options.folder.glob("*.json"))
    if not files:
        sys.exit(f"no .json file is in {options.folder}")
    before = after = 0
    for file in files:
        result = json.loads(file.read_bytes())
        raw, shown = count(as_json(result)), count(view(result, ref=REF, budget=options.budget))
        before, after = before + raw, after + shown
        whole, calls = read_back(result, options.budget)
        if whole != result:
            sys.exit(f"{file.name} could not be read back")
        print(f"{file.name:24}{raw:8,} ->{shown:6,}{1 - shown / raw:7.1%}; whole in {calls} pages")
    print(f"{'all':24}{before:8,} ->{after:6,}{1 - after / before:7.1%}")
    for name, result in large_results(MAX_RESULT_BYTES):
        started = time.process_time()
        view(result, ref=REF, query="refund of order 4711")
        print(f"8 MiB, {name:17}{(time.process_time() - started) * 1000:6.0f} ms of CPU")


if __name__ == "__main__":
    main()
