"""A stand-in for a judge: it reads the output of `content` and prints one verdict for each task.

It calls no model, and its rule says little about quality. Replace `is_acceptable` with a call to your own judge.
"""

import json
import sys
from typing import Any


def is_acceptable(task: dict[str, Any]) -> bool:
    """Whether the agent answered, and its last test run, if there was one, did not fail."""
    tests = [step for step in task["steps"] if step["kind"] == "test"]
    return bool(task["answer"]) and not (tests and tests[-1]["failed"])


if __name__ == "__main__":
    for line in sys.stdin.buffer:
        task = json.loads(line)
        print(json.dumps({"task_id": task["task_id"], "acceptable": is_acceptable(task)}))
