"""Loaded by the LiteLLM proxy: append its logging payloads and its spend-log rows to files in the current folder.

The proxy's own cost callback builds each row. It is taken just before the proxy would hand it to Prisma.
"""

import json
from pathlib import Path

from litellm.integrations.custom_logger import CustomLogger
from litellm.proxy.db.db_spend_update_writer import DBSpendUpdateWriter
from litellm.proxy.hooks.proxy_track_cost_callback import ProxyDBLogger


def append(name, record):
    with Path(name).open("a") as file:
        print(json.dumps(record, default=str), file=file)


class PayloadLogger(CustomLogger):
    async def async_log_success_event(self, kwargs, response_obj, start_time, end_time):
        append("payloads.jsonl", kwargs["standard_logging_object"])

    async_log_failure_event = async_log_success_event


async def record_spend_log(self, payload, **_):
    append("rows.jsonl", payload)
    return False


DBSpendUpdateWriter._record_spend_log = record_spend_log
payloads = PayloadLogger()
spend = ProxyDBLogger()
