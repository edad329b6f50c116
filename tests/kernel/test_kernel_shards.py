"""Tasks can be costed and hashed in shards that never see each other, and merged."""

import pickle

from hypothesis import given
from hypothesis import strategies as st

from ae_kernel.costing.costs import Ledger
from ae_kernel.costing.metrics import measure
from ae_kernel.evidence.digest import root_digest, task_hash
from builders import POLICY, bundle, decide, evidence, model_call, outcome, tool_call

amounts = st.floats(0, 1e6)
tasks = st.tuples(st.integers(0, 3), st.booleans(), amounts, st.none() | amounts, st.integers(1, 10**7))


def document(rows):
    return evidence(
        0,
        events=[
            event
            for n, (_, _, cost, _, tokens) in rows
            for event in (
                model_call(f"t{n}", input_tokens=tokens),
                tool_call(f"t{n}", direct_cost_usd=cost, arguments={"q": 1}),
            )
        ],
        outcomes=[outcome(f"t{n}", ok, human_minutes=minutes) for n, (_, ok, _, minutes, _) in rows],
        dependency_edges=[(f"t{n}/1", f"t{n}/2") for n, _ in rows],
        policy=POLICY | {"assume": {"human_minutes": 0.1}},
    )


def mapped(rows):
    """What a worker sends back from its own rows."""
    shard = bundle(document(rows))
    ledger = Ledger(shard.rates, shard.policy)
    return pickle.dumps(
        (
            [(task.task_id, task_hash(task), ledger.cost(task)) for task in shard.tasks],
            ledger.notes(shard).assumptions(shard.policy),
        )
    )


@given(st.lists(tasks, min_size=1, max_size=30))
def test_merged_shards_give_the_digest_and_metrics_of_the_whole(drawn):
    rows = list(enumerate(drawn))
    shards = [pickle.loads(mapped([row for row in rows if row[1][0] == key])) for key in {task[0] for task in drawn}]
    merged, whole = [task for tasks, _ in shards for task in tasks], decide(document(rows))
    hashes = [digest for _, digest, _ in sorted(merged, key=lambda task: task[0])]
    assert root_digest(whole.basis.rates, whole.baseline, whole.policy, (), hashes) == whole.evidence_digest
    assert measure([cost for _, _, cost in merged], whole.baseline) == whole.metrics
    assert sum(assumed[0].filled for _, assumed in shards) == whole.assumptions[0].filled
