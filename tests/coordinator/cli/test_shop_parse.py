import json


def test_orders_are_parsed_with_no_stack_one_answer_for_each_line(offline, tmp_path):
    (tmp_path / "p.csv").write_text("sku,name,aliases,price\nM,Mug,杯子|cup,\n", encoding="utf-8")
    texts = ["2 cups", "三个杯子", "a toaster", ""]
    (tmp_path / "o.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in texts))
    result = offline("shop", "parse", "--products", "p.csv", "--file", "o.jsonl", "--json")
    answers = [json.loads(line) for line in result.stdout.splitlines()]
    assert [[(n["sku"], n["quantity"]) for n in each["lines"]] for each in answers] == [
        [("M", 2)],
        [("M", 3)],
        [],
        [],
    ]
    assert [bool(each["question"]) for each in answers] == [False, False, True, True]


def test_a_line_with_no_text_is_named(offline, tmp_path):
    (tmp_path / "o.jsonl").write_text('{"text": "a"}\n{"text": 5}')
    result = offline("shop", "parse", "--products", "p.csv", "--file", "o.jsonl")
    assert (result.returncode, result.stdout) == (1, "")
    assert "o.jsonl line 2" in result.stderr


def test_the_warehouses_decide_a_town_and_the_time_a_deadline(offline, tmp_path):
    (tmp_path / "p.csv").write_text("sku,name\nM,Mug\n")
    (tmp_path / "w.csv").write_text("code,city,country\nW,Sydney,AU\n")
    options = ["--products", "p.csv", "--warehouses", "w.csv", "--now", "2027-01-04T12:00"]
    result = offline("shop", "parse", *options, "--json", "2 mugs to Newcastle by Friday")
    order = json.loads(result.stdout)
    assert (order["place"]["country"], order["deadline"]) == ("AU", "2027-01-08")
