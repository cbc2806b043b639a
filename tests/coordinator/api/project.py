"""A project whose agent is the test itself, over HTTP."""

from base64 import b64encode

ROLES = ("viewer", "operator", "admin")
SECRETS = {
    "SHOPIFY_SECRET": "shop-secret",
    "STANDARD_SECRET": "whsec_" + b64encode(b"a secret of twenty-four b").decode(),
    "WOOCOMMERCE_SECRET": "woo-secret",
    "EMPTY_SECRET": "",
}

FILES = {
    "reach.toml": """
        core.lease = "3s"

        [workflows.job]
        start = "new"
        states = { new = ["done"], done = [] }

        [workflows.order]
        default = true
        start = "open"
        states = { open = ["closed"], closed = [] }

        [workflows.sale]
        start = "open"
        states = { open = ["closed"], closed = [] }
        reader = "reach_fulfillment.files.storefronts:read_order"
        revised = "sale.revised"

        [agents.worker]
        may_subscribe = ["job.new", "door.opened"]
        may_spawn = ["order"]
        may_enter = ["job.done"]
        may_call = ["note", "pay", "fail"]

        [tools.note]
        kind = "python"
        run = "tools:note"

        [tools.pay]
        kind = "python"
        run = "tools:note"
        approval = true

        [tools.fail]
        kind = "python"
        run = "tools:fail"
        effect = "read"

        [webhooks.shop]
        signature = "shopify"
        secret = { env = "SHOPIFY_SECRET" }
        workflow = "order"
        key = "shop-{body.id}"
        when = "headers['x-shopify-topic'] == 'orders/create' && !('risk' in body)"

        [webhooks.slack]
        signature = "slack"
        secret = { env = "SHOPIFY_SECRET" }
        event = "slack.said"

        [webhooks.own]
        signature = { header = "X-Sig", algorithm = "sha512" }
        secret = { env = "SHOPIFY_SECRET" }
        workflow = "order"
        key = "body.order"

        [webhooks.sales]
        signature = "shopify"
        secret = { env = "SHOPIFY_SECRET" }
        workflow = "sale"
        key = "shop-{body.id}"

        [webhooks.woo]
        signature = "woocommerce"
        secret = { env = "WOOCOMMERCE_SECRET" }
        workflow = "sale"
        scope = "eu"

        [webhooks.paid]
        when = "size(body) > 0"
        signature = "standard"
        secret = { env = "STANDARD_SECRET" }
        event = "payment.received"
        key = "body.order"
        data = { cents = "body.amount * 100" }

        [webhooks.cloud]
        signature = "token"
        format = "cloudevents"
        workflow = "order"

        [webhooks.signed]
        signature = "standard"
        secret = { env = "STANDARD_SECRET" }
        format = "cloudevents"
        workflow = "order"

        [webhooks.topics]
        when = "size(body) > 0"
        signature = "shopify"
        secret = { env = "SHOPIFY_SECRET" }
        workflow = "order"

        [webhooks.twin]
        when = "size(body) > 0"
        signature = "shopify"
        secret = { env = "SHOPIFY_SECRET" }
        workflow = "order"

        [webhooks.other-store]
        when = "size(body) > 0"
        signature = "woocommerce"
        secret = { env = "WOOCOMMERCE_SECRET" }
        workflow = "order"

        [webhooks.shop-paid]
        when = "size(body) > 0"
        signature = "shopify"
        secret = { env = "SHOPIFY_SECRET" }
        event = "payment.received"
        key = "body.order"

        [webhooks.shop-cloud]
        signature = "shopify"
        secret = { env = "SHOPIFY_SECRET" }
        format = "cloudevents"

        [webhooks.by-subject]
        signature = "standard"
        secret = { env = "STANDARD_SECRET" }
        format = "cloudevents"
        workflow = "order"
        key = "event.subject"

        [webhooks.unset]
        signature = "shopify"
        secret = { env = "EMPTY_SECRET" }
        workflow = "order"
    """,
    "tools.py": """
        from reach_agents import ToolError

        def note(text: str) -> dict:
            with open("notes", "a") as notes:
                print(text, file=notes)
            return {"noted": text}

        def fail(code: str = "") -> dict:
            raise ToolError(code, "it broke") if code else RuntimeError("it broke")
    """,
}
