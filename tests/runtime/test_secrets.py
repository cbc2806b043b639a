from reach_contracts.config.secrets import Secret
from reach_runtime.redaction import guard, scrub
from reach_runtime.secrets import reveal


def test_a_secret_that_holds_another_is_blanked_whole():
    for each in ("inner-value", "inner-value-and-its-tail", "a-head-and-inner-value"):
        guard(each)
    assert scrub("inner-value-and-its-tail a-head-and-inner-value") == "[secret] [secret]"


def test_a_secret_file_as_an_editor_saves_it_gives_the_bare_value(tmp_path):
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfsaved-by-an-editor\r\n")
    assert reveal(Secret(file=str(tmp_path / "token"))) == "saved-by-an-editor"
