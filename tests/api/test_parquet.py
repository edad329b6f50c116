"""Parquet is decided in ranges, and gives the report that the same rows give as CSV."""

import errno
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from datetime import UTC, datetime
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from dask import config as dask_config
from distributed import WorkerPlugin
from hypothesis import given
from hypothesis import strategies as st

import agent_economics as ae
from ae_adapters.io import extras
from ae_adapters.store.parquet import ranges, scatter
from ae_adapters.store.parquet.columns import array_of, values_of
from ae_kernel.phrases import quoted
from agent_economics.inputs import cluster
from builders import (
    POLICY,
    RATES,
    ROOT,
    evidence,
    local_cluster,
    model_call,
    outcome,
    tool_call,
    write_folder,
    write_json,
)

ODD_IDS = ["e\u0301", " padded ", "Z z", "\U0001f600", "\uff21", "007"]
ONE = "1cd81e0a-f7c4-4cf2-bd40-000000000863"
TWO = "300e5a6f-bbed-4e0e-9ce3-073537b89811"
THREE = "00348c0e-b9bc-47ab-8903-cbb1954d886c"
SAMPLING = {"seed": 1, "confidence": 0.95, "max_outcome_cost_usd": 1, "max_business_value_usd": 10}


@pytest.fixture(autouse=True, scope="module")
def small_ranges():
    monkeypatch = pytest.MonkeyPatch()
    monkeypatch.setattr(scatter, "SAMPLE_EVERY", 1)
    monkeypatch.setattr(ranges, "RANGE_EVENTS", 40)
    monkeypatch.setattr(ranges, "_RANGE_EVENT_IDS", 100)
    yield
    monkeypatch.undo()


def varied(**parts):
    """66 tasks of up to seven calls, over several days. Some repeat a tool, and some are in the queue `slow`."""
    ids = [*ODD_IDS, *(f"t{number:02}" for number in range(60))]
    events, outcomes = [], []
    for number, task in enumerate(ids):
        day = {"timestamp": f"2026-03-{1 + number % 9:02}T23:50:00Z"}
        events.append(model_call(task, input_tokens=1000 + 37 * number, **day))
        events += [tool_call(task, step, arguments={"page": step}) for step in range(2, 2 + number % 7)]
        outcomes.append(
            outcome(task, number % 11 > 0, human_minutes=number % 3, queue="slow" if number % 11 < 2 else "")
        )
    return evidence(0, events=events, outcomes=outcomes) | parts


def table_of(rows):
    titles = dict.fromkeys(title for row in rows for title in row)
    cells = {title: [row.get(title) for row in rows] for title in titles}
    if "arguments" in cells:
        cells["arguments"] = [value and json.dumps(value) for value in cells["arguments"]]
    if "timestamp" in cells:
        cells["timestamp"] = list(map(datetime.fromisoformat, cells["timestamp"]))
    return pa.table(cells)


def warehouse(folder, document, retyped=lambda table: table):
    """Shuffled rows in three parts, beside a marker file."""
    events = random.Random(1).sample(document["events"], len(document["events"]))
    table = retyped(table_of(events))
    (folder / "traces").mkdir(parents=True)
    (folder / "traces/_SUCCESS").touch()
    size = len(table) // 3 + 1
    for part in range(3):
        pq.write_table(table.slice(part * size, size), folder / f"traces/part-{part}.parquet", row_group_size=50)
    pq.write_table(table_of(document["outcomes"][::-1]), folder / "outcomes.parquet")
    for part in ("rates", "baseline", "policy"):
        write_json(folder / f"{part}.json", document[part])
    return folder


def essence(result):
    """The report, but for the names of its source and its files."""
    report = result.to_dict()
    report["manifest"]["source"] = None
    report["problems"] = [problem | {"where": None} for problem in report["problems"]]
    return json.loads(json.dumps(report).replace("outcomes.parquet", "outcomes.csv").replace("traces.csv", "traces"))


def with_rows(part, change, **parts):
    document = varied(**parts)
    return document | {part: [row | change(number, row) for number, row in enumerate(document[part])]}


ASSUMING = POLICY | {"assume": {"unknown_event_cost_usd": 0.01, "human_minutes": 1}}
CASES = {
    "plain": varied(),
    "over the caps": varied(policy=POLICY | {"max_calls_per_task": 5}),
    "unknown costs": varied(rates={"tool:*": RATES["tool:*"]}),
    "blank numbers": with_rows("outcomes", lambda n, row: {"human_minutes": None} if n % 5 == 0 else {}),
    "unlabelled": with_rows("outcomes", lambda n, row: {"acceptable": None} if n > 55 else {}),
    "assumed near a rate": varied(rates={"large-2": RATES["large"], "tool:*": RATES["tool:*"]}, policy=ASSUMING),
    "per thousand": varied(rates=RATES | {"large": {"input_per_million_usd": 0.019, "output_per_million_usd": 9}}),
    "misspelt tool": varied(rates=RATES | {"tool:lookups": {"per_call_usd": 5}}),
    "stated and zero costs": with_rows(
        "events", lambda n, row: {"stated_cost_usd": 0.5} if n % 2 else {"direct_cost_usd": 0}
    ),
    "losses": with_rows("outcomes", lambda n, row: {"refunds": n}),
    "a sample": with_rows(
        "outcomes", lambda n, row: {"acceptable": n % 9 > 0 or None}, policy=POLICY | {"sampling": SAMPLING}
    ),
    "above a ceiling": varied(policy=POLICY | {"sampling": SAMPLING | {"max_business_value_usd": 9}}),
}


@pytest.mark.parametrize("document", CASES.values(), ids=CASES)
def test_ranges_give_the_report_of_the_whole(tmp_path, document):
    flags = {"by": ["queue", "day"], "timezone": "Asia/Kathmandu", "explain": True}
    expected = ae.evaluate(write_folder(tmp_path / "text", document), **flags)
    folder = warehouse(tmp_path / "parts", document)
    assert essence(ae.evaluate(folder, **flags)) == essence(expected)
    assert essence(ae.evaluate(folder, outcomes=tmp_path / "text/outcomes.csv", **flags)) == essence(expected)


def retype(**types):
    def change(table):
        for title, kind in types.items():
            column = table.column(title)
            table = table.drop_columns(title).append_column(
                title, kind(column) if callable(kind) else column.cast(kind)
            )
        return table

    return change


@pytest.mark.parametrize(
    "retyped",
    [
        retype(model=lambda column: column.dictionary_encode(), task_id=lambda column: column.dictionary_encode()),
        retype(timestamp=pa.timestamp("ns"), input_tokens=pa.float64(), output_tokens=pa.decimal128(38, 0)),
        retype(timestamp=pa.timestamp("ms", "America/New_York"), name=pa.large_string(), input_tokens=pa.int32()),
        retype(timestamp=pa.string(), input_tokens=pa.string(), direct_cost_usd=pa.float32()),
        retype(direct_cost_usd=lambda column: pa.array([v and Decimal(str(v)) for v in column.to_pylist()])),
        retype(arguments=lambda column: pa.array([v and json.loads(v) for v in column.to_pylist()])),
        lambda table: table.rename_columns([title.upper() for title in table.column_names]),
    ],
)
def test_a_column_of_any_usual_type_gives_the_same_digest(tmp_path, retyped):
    document = with_rows("events", lambda n, row: {"direct_cost_usd": 0.1 if n % 4 == 0 else None})
    digest = ae.load(write_folder(tmp_path / "text", document)).digest
    folder = warehouse(tmp_path / "parts", document, retyped)
    assert ae.evaluate(folder).case.evidence_digest == ae.load(folder).digest == digest


@given(
    st.lists(
        st.none() | st.datetimes(datetime(1960, 1, 1), datetime(2200, 1, 1), timezones=st.just(UTC)),
        min_size=1,
        max_size=3,
    )
)
def test_times_are_exact_to_the_microsecond(times):
    assert values_of(pa.array(times), "time", print) == times


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("flag", [True, None, False] * 5),
        ("count", [10**15, 0, None]),
        ("amount", [0.1, None, 1e-300]),
        ("text", ["", "é" * 2_000_000, "a"]),
        ("time", [datetime(2026, 3, 1, 9, 0, 0, 1, tzinfo=UTC), None, datetime(1, 1, 1)]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_values_come_back_from_an_array_as_they_were(kind, values):
    read = values_of(array_of(values, kind), kind, print)
    assert (read, list(map(type, read))) == (values, list(map(type, values)))


def test_partition_folders_stand_for_columns(tmp_path):
    folder = warehouse(tmp_path, varied())
    digest = ae.load(folder).digest
    shutil.rmtree(folder / "traces")
    pq.write_to_dataset(table_of(varied()["events"]), folder / "traces", partition_cols=["event_type", "name"])
    assert ae.evaluate(folder).case.evidence_digest == digest


def problems_of(folder, **flags):
    return [(problem.code, problem.where) for problem in ae.evaluate(folder, **flags).problems]


def test_a_bad_value_is_placed_by_part_row_and_id(tmp_path):
    folder = warehouse(tmp_path, varied())
    pq.write_table(
        table_of([model_call("t01", 90), model_call("t01", 91, direct_cost_usd=float("inf"))]), folder / "traces/z"
    )
    assert problems_of(folder) == [("bad-value", "traces/z, row 2 ('t01/91'), direct_cost_usd")]


def test_bad_arguments_and_a_repeat_within_one_task_are_each_told_once(tmp_path):
    folder = warehouse(tmp_path, varied())
    rows = [tool_call("t01", 90, arguments=[1]), tool_call("t01", 91), tool_call("t01", 91)]
    pq.write_table(table_of(rows), folder / "traces/z")
    assert problems_of(folder) == [
        ("repeated-id", "traces/z, row 3 ('t01/91')"),
        ("bad-value", "traces/z, row 1 ('t01/90'), arguments"),
    ]


def test_an_event_id_that_two_ranges_share_is_refused(tmp_path):
    folder = warehouse(tmp_path, varied())
    pq.write_table(table_of([model_call("t59", event_id="t00/1")]), folder / "traces/z.parquet")
    assert problems_of(folder) == [("repeated-id", "traces/z.parquet, row 1 ('t00/1')")]


def test_a_part_that_is_cut_doubled_or_left_beside_gives_no_green_and_no_scratch_file(tmp_path):
    folder, scratch = warehouse(tmp_path / "parts", varied()), tmp_path / "scratch"
    scratch.mkdir()
    shutil.copy(folder / "traces/part-0.parquet", folder / "traces/part-9.parquet")
    assert {code for code, _ in problems_of(folder, scratch=scratch)} == {"repeated-id"}
    (folder / "traces/part-9.parquet").write_bytes((folder / "traces/part-0.parquet").read_bytes()[:-50])
    assert problems_of(folder, scratch=scratch) == [("damaged-input", "traces/part-9.parquet")]
    (folder / "traces/part-9.parquet").unlink()
    pq.write_table(table_of([model_call("late")]), folder / "traces-2.parquet")
    assert problems_of(folder, scratch=scratch) == [("unread-file", "traces-2.parquet")]
    assert list(scratch.iterdir()) == []


def test_a_full_disk_names_the_scratch_flag_and_replaces_a_green_report(tmp_path, monkeypatch):
    folder, report = warehouse(tmp_path / "parts", varied()), tmp_path / "report.json"
    assert ae.evaluate(folder, output=report).decision == "SCALE"

    def full(*_):
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(scatter.pa.ipc, "new_file", full)
    (problem,) = ae.evaluate(folder, output=report, scratch=tmp_path).problems
    assert ("No space left" in problem.problem, "--scratch" in problem.fix) == (True, True)
    assert json.loads(report.read_text())["decision"] == "INCOMPLETE"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["parts", "report.json"]


def test_ctrl_c_leaves_no_scratch_file(tmp_path):
    folder, scratch = warehouse(tmp_path / "parts", varied()), tmp_path / "scratch"
    scratch.mkdir()
    program = (
        "import os, signal, sys, ae_cli; from agent_economics.decide.ranges import costing\n"
        "costing.RangeResult.extend = lambda *_: os.kill(os.getpid(), signal.SIGINT)\n"
        "sys.exit(ae_cli.main(sys.argv[1:]))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, "evaluate", folder, "--scratch", scratch], capture_output=True
    )
    assert (done.returncode, done.stdout, list(scratch.iterdir())) == (130, b"", [])


def test_a_missing_extra_gets_its_command(tmp_path, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    (problem,) = ae.evaluate(warehouse(tmp_path, varied())).problems
    assert (problem.code, "pip install pyarrow" in problem.fix) == ("missing-extra", True)


@pytest.mark.parametrize("source", ["text", "parts", "bundle.json"])
def test_convert_keeps_the_digest_the_named_attributes_and_the_doubts(tmp_path, source):
    document = CASES["losses"]
    ae.convert(write_folder(tmp_path / "text", document), out=tmp_path / "bundle.json", attribute="queue")
    warehouse(tmp_path / "parts", document)
    written = ae.convert(tmp_path / source, out=tmp_path / "out", format="parquet", attribute="queue").to_dict()
    before, after = (ae.evaluate(tmp_path / name, by="queue").case for name in (source, "out"))
    assert written["evidence_digest"] == after.evidence_digest == before.evidence_digest
    assert (after.segments, after.problems) == (before.segments, before.problems)
    assert sorted(path.suffix for path in (tmp_path / "out").iterdir()) == [".json"] * 3 + [".parquet"] * 2
    assert set(pq.read_table(tmp_path / "out/traces.parquet").column("arguments").to_pylist()) == {"{}", '{"page":0}'}


def test_convert_keeps_edges_and_identities(tmp_path):
    identities = [
        {"task_id": f"t{n:02}", "input_digest": f"{n % 2:064}", "rubric_version": "1", "trial": n} for n in range(8)
    ]
    edges = [("t01/1", "t01/2"), ("t01/2", "t01/1"), ("t02/1", "t02/2")]
    made = ae.make_evidence_bundle(**evidence(dependency_edges=edges, task_manifest=identities))
    ae.convert(made, out=tmp_path, format="parquet")
    assert ae.evaluate(tmp_path).to_dict() == ae.evaluate(made).to_dict()


def test_only_edges_that_form_a_cycle_are_found_as_one_in_ranges(tmp_path):
    edges = [("t01/2", "t01/1"), ("t02/1", "t02/1"), ("t03/1", "t03/2"), (" t04/1", "t04/2"), ("t04/2", "t04/1")]
    ae.convert(ae.make_evidence_bundle(**evidence(dependency_edges=edges)), out=tmp_path, format="parquet")
    findings = ae.evaluate(tmp_path).case.findings
    assert [finding.task_id for finding in findings if "cycle" in finding.message] == ["t02", "t04"]


def test_many_small_parts_of_two_schemas_give_the_same_digest(tmp_path, monkeypatch):
    monkeypatch.setattr(scatter, "CHUNK_ROWS", 100)
    monkeypatch.setattr(scatter, "SAMPLE_EVERY", 7)
    folder = warehouse(tmp_path, varied())
    digest, table = ae.load(folder).digest, pq.read_table(folder / "traces")
    shutil.rmtree(folder / "traces")
    (folder / "traces").mkdir()
    for number, start in enumerate(range(0, len(table) + 9, 9)):
        part = table.slice(start, 9)
        part = retype(input_tokens=pa.string())(part) if number % 5 == 0 else part
        pq.write_table(part, folder / f"traces/part-{number}.parquet")
    assert ae.evaluate(folder).case.evidence_digest == digest


def test_convert_leaves_a_folder_of_other_evidence_alone(tmp_path):
    with pytest.raises(ae.EvidenceError, match=r"holds traces\.csv"):
        ae.convert(ROOT / "examples/support", out=write_folder(tmp_path), format="parquet")


def test_usage_verify_and_own_checks_read_parquet(tmp_path):
    text, folder = write_folder(tmp_path / "text", varied()), warehouse(tmp_path / "parts", varied())
    assert ae.usage(folder).to_dict()["totals"] == ae.usage(text).to_dict()["totals"]
    assert ae.verify(ae.evaluate(text), folder).verified
    assert ae.evaluate(folder, checks=ae.default_checks()).to_dict() == ae.evaluate(folder).to_dict()


@pytest.fixture
def dask():
    with local_cluster() as client:
        yield client


def test_a_cluster_gives_the_same_report_although_a_worker_is_killed(tmp_path, dask):
    folder, mark = warehouse(tmp_path / "parts", varied()), tmp_path / "killed"

    class DiesOnce(WorkerPlugin):
        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing"
            if self.started == 5 and not mark.exists():
                mark.touch()
                os.kill(os.getpid(), signal.SIGKILL)

    dask.register_plugin(DiesOnce())
    assert ae.evaluate(folder, scheduler=dask.scheduler.address).to_dict() == ae.evaluate(folder).to_dict()
    assert mark.exists()

    def run_other_code():
        cluster.code_digest = lambda: "another"

    deadline = time.monotonic() + 30
    while len(dask.nthreads()) < 2 and time.monotonic() < deadline:
        time.sleep(0.1)
    dask.run(run_other_code, workers=list(dask.nthreads())[:1])
    assert problems_of(folder, scheduler=dask.scheduler.address) == [("cluster-failed", "a worker")]


def test_a_cluster_whose_last_worker_leaves_is_named(tmp_path, dask, monkeypatch):
    monkeypatch.setattr(cluster, "_WAIT_SECONDS", 1)
    with pytest.raises(ae.EvidenceError, match="has no worker"), cluster.cluster_map(dask.scheduler.address) as each:
        results = each(time.sleep, [0, 1.5, 600])
        assert [next(results), next(results)] == [None, None]  # a slow job is no absent worker
        dask.cluster.scale(0)
        next(results)


@pytest.mark.parametrize(
    ("scheme", "settings", "cause"),
    [
        ("tls", {}, "needs TLS certificates"),
        ("wss", {}, "needs TLS certificates"),
        ("tls", {"tls.ca-file": "absent.pem", "tls.client.cert": "absent.pem"}, "TLS settings"),
        ("tcp", {"require-encryption": True}, "cannot connect to such an address"),
        ("ucx", {}, "cannot connect to such an address"),
    ],
)
def test_an_address_that_dask_cannot_use_is_refused(tmp_path, scheme, settings, cause):
    settings = {f"distributed.comm.{key}": value for key, value in settings.items()}
    with socket.socket() as closed, dask_config.set(settings):
        closed.bind(("127.0.0.1", 0))
        result = ae.evaluate(warehouse(tmp_path, varied()), scheduler=f"{scheme}://127.0.0.1:{closed.getsockname()[1]}")
    assert [(problem.code, cause in problem.problem) for problem in result.problems] == [("cluster-failed", True)]


def test_a_scheduler_that_is_absent_or_not_needed_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_WAIT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert problems_of(warehouse(tmp_path, varied()), scheduler=address) == [
            ("cluster-failed", f"--scheduler {address}")
        ]
        assert problems_of(ROOT / "examples/support", scheduler=address) == [("flag-does-not-apply", "--scheduler")]


@pytest.mark.parametrize(
    ("names", "absent"),
    [
        (["part-00000-a1", "part-00001-a1", "part-00003-a1"], "part-00002"),
        (["part-00001-a1", "part-00002-a1", "part-00003-a1"], "part-00000"),
        (["0000_part_00", "0002_part_00", "0003_part_00"], "0001"),
        (["train-00000-of-00004", "train-00001-of-00004", "train-00002-of-00004"], "train-00003"),
        (["train-1-of-3", "train-2-of-3", "train-3-of-3"], None),
        (["part-1", "part-2", "part-3"], None),
        (["2024", "2026", "20260301"], None),
        (["day=1/part-00000", "day=1/part-00007", "day=2/part-00003"], None),
        ([f"v2-20260714-{n:012}" for n in (0, 1, 3)], "v2-20260714-000000000002"),
        ([f"day=1/t7{n:012}-eu" for n in (1, 2, 3)], "t7000000000000"),
        ([f"2026-07-14-part-{n}" for n in (0, 1, 3)], "2026-07-14-part-2"),
        ([f"2026-07-14-{n:03}" for n in (1, 2, 4)], "2026-07-14-003"),
        ([f"day=1/part-00004-{ONE}.c{n:03}" for n in (0, 1, 3)], f"part-00004-{ONE}.c002"),
        ([f"part-00000-{ONE}-c000", f"part-00000-{ONE}-c001", f"part-00001-{ONE}-c001"], f"part-00001-{ONE}-c000"),
        ([f"part-00000-{ONE}-c000", f"part-00001-{ONE}-c000", f"part-00001-{TWO}-c000"], "part-00000"),
        ([f"part-{n:05}-{own}-c000" for n, own in enumerate((ONE, TWO, THREE))], None),
        (["data_0_0_0", "data_0_0_2", "data_0_1_0"], "data_0_0_1"),
        (["data_0_2_0", "data_0_3_0", "data_0_5_0"], "data_0_4"),
        (["data_0_2_0", "data_0_3_0", "data_0_3_1"], None),
        ([f"data_{ONE}_006_4_{n}" for n in (0, 1, 3)], f"data_{ONE}_006_4_2"),
        ([f"july/data_{ONE}_006_{n}_1" for n in (2, 4, 6)], None),
        (["data_0", "data_1", "data_3"], "data_2"),
        (["part.0", "part.1", "part.3"], "part.2"),
        (["0000_part_00", "0000_part_02", "0001_part_00"], "0000_part_01"),
        ([f"{ONE.replace('-', '')}-{n}" for n in (0, 1, 3)], f"{ONE.replace('-', '')}-2"),
        ([f"{own.replace('-', '')}-0" for own in (ONE, TWO, THREE)], None),
        ([ONE, TWO, THREE], None),
        ([f"data_{own}" for own in (ONE, TWO, THREE)], None),
        ([f"20260714_101500_00042_abcde_{own}" for own in (ONE, TWO, THREE)], None),
        (["1cd81e0a", "300e5a6f", "7e348c0e"], None),
        (["traces_2026_10_1", "traces_2026_10_14", "traces_2026_12_3"], None),
        (["traces-20260714-000000", "traces-20260714-001500", "traces-20260714-0030"], None),
    ],
)
def test_a_gap_in_the_numbers_of_the_parts_withholds_a_green(tmp_path, names, absent):
    folder = warehouse(tmp_path, evidence())
    for number, name in enumerate(names):
        (folder / "traces" / name).parent.mkdir(exist_ok=True)
        (folder / f"traces/part-{number}.parquet").rename(folder / f"traces/{name}.snappy.parquet")
    found = [
        (problem.code, f"1 part ({quoted(absent or '')})" in problem.problem)
        for problem in ae.evaluate(folder).problems
    ]
    assert found == [("absent-part", True)] * bool(absent)
    assert ae.evaluate(folder, accept="absent-part").decision == "SCALE"


def test_polars_counts_its_parts_in_hexadecimal(tmp_path):
    folder = warehouse(tmp_path, varied())
    table = pq.read_table(folder / "traces")
    shutil.rmtree(folder / "traces")
    (folder / "traces").mkdir()
    for number in range(18):
        pq.write_table(table.take(list(range(number, len(table), 18))), folder / f"traces/{number:08x}.parquet")
    assert problems_of(folder) == []
    (folder / "traces/0000000b.parquet").rename(folder / "traces/moved.parquet")
    assert ["1 part ('0000000b')" in problem.problem for problem in ae.evaluate(folder).problems] == [True]


TEXT_VIEW = pa.string_view()


def with_text_as(kind, table):
    return table.cast(
        pa.schema(field.with_type(kind) if field.type == pa.string() else field for field in table.schema)
    )


@pytest.mark.parametrize("kind", [TEXT_VIEW, pa.binary_view()], ids=str)
def test_views_of_text_give_the_same_report(tmp_path, kind):
    folder = warehouse(tmp_path / "views", varied(), lambda table: with_text_as(kind, table))
    pq.write_table(with_text_as(kind, pq.read_table(folder / "outcomes.parquet")), folder / "outcomes.parquet")
    expected = ae.evaluate(warehouse(tmp_path / "plain", varied()), by="queue")
    assert ae.evaluate(folder, by="queue").to_dict() == expected.to_dict()


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (pa.struct({"a": TEXT_VIEW}), {"a": "x"}),
        (pa.struct({"a": pa.list_(TEXT_VIEW)}), {"a": ["x"]}),
        (pa.struct({"a": pa.list_(TEXT_VIEW, 1)}), {"a": ["x"]}),
        (pa.struct({"a": pa.list_view(TEXT_VIEW), "b": TEXT_VIEW}), {"a": ["x"], "b": "y"}),
        (pa.struct({"a": pa.large_list_view(pa.int64())}), {"a": [1]}),
        (pa.map_(TEXT_VIEW, TEXT_VIEW), {"a": "x"}),
        (pa.json_(TEXT_VIEW), '{"a": "x"}'),
    ],
    ids=str,
)
def test_views_within_a_column_are_read(tmp_path, kind, value):
    if "list_view" in str(kind) and int(pa.__version__.partition(".")[0]) < 25:
        pytest.skip("an older pyarrow may not write a view of a list")
    document = with_rows("events", lambda *_: {"arguments": json.loads(value) if isinstance(value, str) else value})
    views, plain = warehouse(tmp_path / "views", document), warehouse(tmp_path / "plain", document)
    for part in (views / "traces").glob("*.parquet"):
        table = pq.read_table(part).drop_columns("arguments")
        cells = pa.array([value] * len(table), kind)
        pq.write_table(table.append_column("arguments", cells).append_column("refund", cells), part)
    read, expected = (ae.evaluate(each, retain_arguments=True).to_dict() for each in (views, plain))
    assert (read["problems"], read["manifest"]) == ([], expected["manifest"])


def test_a_frame_of_views_is_read(tmp_path):
    folder = warehouse(tmp_path, varied())
    frame = pl.read_parquet(folder / "traces/*.parquet").with_columns(pl.col("event_type").cast(pl.Categorical))
    views = pa.table(frame)
    assert views.schema.field("event_type").type.value_type == views.schema.field("task_id").type == TEXT_VIEW
    assert essence(ae.evaluate(folder, traces=views))["metrics"] == essence(ae.evaluate(folder))["metrics"] is not None
