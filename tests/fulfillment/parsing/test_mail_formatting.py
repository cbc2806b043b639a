"""How a mail is laid out neither loses goods nor adds them."""

import pytest

KETTLE = "<div>1 kettle to Leeds</div>"
OUTLOOK = "1 kettle to Leeds\n\nFrom: Shop <s@example.com>\nSent: 1 March 2026\nSubject: Hi\n\n"
WROTE = "On 1 March 2026, Sam <s@example.com> wrote:"


def test_an_indent_is_no_quotation(ordered):
    indent = '<blockquote style="margin:0 0 0 40px;border:none"><div>2 blue mugs</div></blockquote>'
    assert ordered(KETTLE + indent) == {"KET-1": 1, "MUG-B": 2}


@pytest.mark.parametrize(
    "text",
    [
        KETTLE + '<span style="text-decoration:line-through">2 blue mugs</span>',
        KETTLE + '<p style="color:red; TEXT-DECORATION-LINE: underline line-through">2 lamps</p>',
        "1 kettle <strike>and 2 <s>blue</s> mugs</strike> to Leeds",
        KETTLE + '<div style="display:none">&nbsp;</div>',
        f"{KETTLE}<div>{WROTE.replace('<', '&lt;')}</div><blockquote>2 blue mugs</blockquote>",
        f"{KETTLE}<blockquote>On 1 March 2026, Sam wrote:<br>2 blue mugs</blockquote>",
        f"{WROTE}\n> 2 blue mugs?\n\n1 kettle to Leeds\n\n> Or 3 teapots?",
        OUTLOOK + "[EXTERNAL] 2 blue mugs\n[cid:image001.png]\nPS: hello\nTel: 0113 496 0000",
        "[x] 1 kettle\nShip to Leeds",
        OUTLOOK + "Thanks for your order. Do not reply to this mail. Cancel at any time.",
        "From: order desk <o@example.com> on behalf of Will May\nSent: Monday, 2 March 2026 at "
        "10:14 am\nTo: sales@example.com; shipping team <t@example.com>\n\n1 kettle to Leeds",
        "1 kettle to Leeds\n\nThanks,\nJo Black\nSheffield Steel",
        "1 kettle to Leeds\n\nThanks,\nOlive Green\nHead of Style",
    ],
)
def test_what_is_plainly_struck_out_or_quoted_is_not_ordered(ordered, text):
    assert ordered(text) == {"KET-1": 1}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1 kettle\n> 2 blue mugs\n> 3 teapots\nShip to Leeds", "3 teapots"),
        (f"1 kettle to Leeds\n> 2 blue mugs\n\n{WROTE}\n> Anything else?", "2 blue mugs"),
        ("Subject: Re: Order\n\n1 kettle to Leeds\n> 2 blue mugs", "2 blue mugs"),
        (KETTLE + "<blockquote>2 blue mugs</blockquote>", "2 blue mugs"),
        (KETTLE + '<div style="display: none">2 blue mugs</div>', "2 blue mugs"),
        (KETTLE + '<p style="font-size:0px">Yes. <b hidden>2 blue mugs</b></p>', "2 blue mugs"),
        (f"<style>.a{{display:none}}</style>{KETTLE}<p class=a>2 blue mugs</p>", "2 blue mugs"),
        (f"<style>i{{text-decoration:line-through}}</style>{KETTLE}<i>2 lamps</i>", "2 lamps"),
        ("[ ] 2 blue mugs\n[x] 1 kettle\nShip to Leeds", "2 blue mugs"),
        ("1 kettle to Leeds\n2 blue mugs ☐", "2 blue mugs"),
        (KETTLE + '<p><input type="checkbox">2 blue mugs</p>', "2 blue mugs"),
        ("1 kettle to Leeds\n~~2 blue mugs~~", "2 blue mugs"),
        ("1 kettle to Leeds\n\nThanks,\nJo\n> 2 blue mugs", "2 blue mugs"),
        (OUTLOOK + "Shall we send it now?\n[Jo] Hold until I pay", "Hold until I pay"),
        (OUTLOOK + "Anything else? [JB: 2 blue mugs]", "2 blue mugs"),
        (OUTLOOK + "Shall we send it now?\nHold until I pay", "Hold until I pay"),
        (OUTLOOK + "Shall we send it now? No, not before Monday", "not before Monday"),
        (OUTLOOK.replace("2026", "2026 only if it is cordless"), "only if it is cordless"),
        (OUTLOOK.replace("Subject", "It must be cordless\nSubject"), "must be cordless"),
        ("From: Jo <j@example.com> (hold until I pay)\n\n1 kettle to Leeds", "hold until I pay"),
        ("From: Jo\nSent: only after I pay\n\n1 kettle to Leeds", "only after I pay"),
        ("1 kettle to Leeds\n\nThanks,\nMatte Finish", "Matte Finish"),
        ("1 kettle to Leeds\n\nThanks,\nJo\nStainless Steel", "Stainless Steel"),
        ("1 kettle to Leeds\n\nRegards\nJo Smith\nExtra Large", "Extra Large"),
        ("1 kettle to Leeds - Cordless Version", "Cordless Version"),
        (OUTLOOK + "Anything else?\nJB: 2 blue mugs", "2 blue mugs"),
        (f"1 kettle to Leeds\n\n{WROTE}\n> Now? [Jo] Hold until I pay", "Hold until I pay"),
    ],
)
def test_what_may_or_may_not_be_meant_is_asked_about(parse, text, words):
    parsed = parse(text)
    assert [line.sku for line in parsed.lines] == ["KET-1"]
    assert [doubt.reason for doubt in parsed.doubts] == ["unread"] * len(parsed.doubts)
    assert words in (parsed.question or "")


NAME_PLACES = [
    "1 kettle to Leeds\nThanks,\n{}",
    "1 kettle to Leeds\nThanks,\n{}\nJo",
    "1 kettle to Leeds. Cheers {}.",
    "Hi {},\n1 kettle to Leeds",
]


@pytest.mark.parametrize("letter", NAME_PLACES)
@pytest.mark.parametrize(
    "choice",
    ["Green please", "oak please", "Cordless", "large", "in black", "pale blue", "EU plug"],
)
def test_a_choice_written_where_a_name_belongs_is_asked_about(parse, letter, choice):
    assert parse(letter.format(choice)).question


@pytest.mark.parametrize("letter", NAME_PLACES)
@pytest.mark.parametrize("name", ["Black", "Mr Green", "sam brown", "Rose White", "lovely"])
def test_a_name_may_have_a_colour_in_it(parse, letter, name):
    assert not parse(letter.format(name)).question


@pytest.mark.parametrize(
    "quoted", ["How many kettles would you like, and where to?", "Good to hear from you."]
)
def test_a_quotation_with_no_part_of_an_order_is_harmless(ordered, quoted):
    assert ordered(f"> {quoted}\n\n1 kettle to Leeds") == {"KET-1": 1}


@pytest.mark.parametrize(
    "quoted", ["a toaster", "teapot", "to York", "by Friday", "hold until I pay", "and a lamp?"]
)
def test_a_quotation_that_may_bear_on_the_order_is_asked_about_as_written(parse, quoted):
    assert [doubt.text for doubt in parse(f"1 kettle to Leeds\n> {quoted}").doubts] == [quoted]
