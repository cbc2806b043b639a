import hmac

import pytest

from reach_contracts.config.webhooks import Webhook
from reach_contracts.errors import ReachError
from reach_coordinator.api.webhooks.signatures import check

SECRET, BODY, NOW = "whsec_abc", b'{"id": "evt_1"}', 1_700_000_000
PADDLE = {
    "header": "Paddle-Signature",
    "prefix": "h1=",
    "timestamp_prefix": "ts=",
    "signs": "{timestamp}:{body}",
}


def signed(before=""):
    return hmac.digest(SECRET.encode(), before.encode() + BODY, "sha256").hex()


@pytest.mark.parametrize(
    ("signature", "headers"),
    [
        ("stripe", {"stripe-signature": f"t={NOW},v1=00,v1={signed(f'{NOW}.')},v0=11"}),
        ("github", {"x-hub-signature-256": f"sha256={signed()}"}),
        (
            "slack",
            {
                "x-slack-signature": f"v0={signed(f'v0:{NOW}:')}",
                "x-slack-request-timestamp": f"{NOW}",
            },
        ),
        (PADDLE, {"paddle-signature": f"ts={NOW};h1={signed(f'{NOW}:')}"}),
    ],
)
def test_only_the_signed_body_passes_and_only_in_time(signature, headers):
    scheme = Webhook(signature=signature, secret={"env": "S"}, event="a").scheme
    check(scheme, SECRET, headers, BODY, NOW + 299)
    for wrong in (("other", headers, BODY), (SECRET, {}, BODY), (SECRET, headers, BODY + b" ")):
        with pytest.raises(ReachError, match="missing or wrong"):
            check(scheme, *wrong, NOW)
    if signature != "github":
        with pytest.raises(ReachError, match="within 300 s"):
            check(scheme, SECRET, headers, BODY, NOW + 301)


def test_the_example_in_githubs_manual_passes_and_no_other_body():
    scheme = Webhook(signature="github", secret={"env": "S"}, event="a").scheme
    digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    given = "It's a Secret to Everybody", {"x-hub-signature-256": f"sha256={digest}"}
    check(scheme, *given, b"Hello, World!", NOW)
    with pytest.raises(ReachError, match="missing or wrong"):
        check(scheme, *given, b"Hello, World?", NOW)
