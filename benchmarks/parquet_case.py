"""`evaluate` on shuffled Parquet, beside a DuckDB query that only adds up the cost of each task."""

from collections.abc import Iterator
from pathlib import Path

from measure import Figure, against, command, python, run, tree_mebibytes
from workload import Evidence

_PARTS = 8
_SHUFFLE = """
import duckdb, os, sys
os.chdir(sys.argv[1])
os.mkdir("traces")
step = "split_part(event_id, '/', 2)::INTEGER"
follows = f"if({step} > 0, [task_id || '/' || ({step} - 1)], NULL) AS follows_event_ids"
duckdb.execute(f"CREATE TABLE events AS SELECT *, {follows} FROM 'traces.csv' ORDER BY hash(event_id)")
for part in range(parts := int(sys.argv[2])):
    duckdb.sql(f"FROM events WHERE rowid % {parts} = {part}").write_parquet(f"traces/part-{part}.parquet")
duckdb.sql("FROM 'outcomes.csv' ORDER BY hash(task_id)").write_parquet("outcomes.parquet")
os.remove("traces.csv")
os.remove("outcomes.csv")
"""
_ADD_UP = """
import duckdb, os, sys
os.chdir(sys.argv[1])
cost_usd = "sum(input_tokens * 4 + output_tokens * 20) / 1e6 + 0.002 * count(*) FILTER (event_type = 'tool')"
duckdb.sql(f"SELECT task_id, {cost_usd} FROM 'traces/*.parquet' GROUP BY task_id").write_csv("../costs.csv")
"""


def parquet(folder: Path) -> Iterator[Figure]:
    """A million events in eight parts, each task spread over them. Each event follows the one before it."""
    yield from _beside_duckdb(folder, tasks=100_000, time_target=12, most_mebibytes=450)


def parquet_growth(folder: Path) -> Iterator[Figure]:
    """Ten million events in the same form."""
    yield from _beside_duckdb(folder, tasks=1_000_000, time_target=22, most_mebibytes=900)


def _beside_duckdb(folder: Path, tasks: int, time_target: float, most_mebibytes: float) -> Iterator[Figure]:
    evidence = Evidence(tasks).write_folder(folder / "evidence")
    run(python(_SHUFFLE, evidence, _PARTS))
    name = f"{10 * tasks:,} events"
    ours = command("evaluate", evidence, "--format=json")
    yield from against(name, ours, python(_ADD_UP, evidence), time_target)
    yield Figure(f"{name}: memory with the workers", tree_mebibytes(ours), "MiB", most_mebibytes)
