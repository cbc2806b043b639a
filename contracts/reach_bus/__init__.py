"""RabbitMQ, as agents, clients and the core use it. No other package touches aio-pika."""

import logging

# `Link` reports a lost broker once; these would add a traceback for every retry.
for _library in ("aio_pika", "aiormq"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)
