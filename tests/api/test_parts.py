"""However an export is cut, and whoever works on its parts, `usage` and `init` give the same bytes."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from distributed import WorkerPlugin
from hypothesis import given
from hypothesis import strategies as st
from otel_spans import USAGE, agent, as_json, chat, message, tool

import agent_economics as ae
import reading
from ae_adapters import ReadOptions
from ae_adapters.io.executor import Executor
from ae_adapters.store.exports import read_export
from builders import local_cluster
from compatibility.readings import CASES, DEFAULT, EXPORTS, ROOT, digest_of, gathered

ANSWERS = {"hourly_cost_usd": 60, "minutes_by_hand": 9, "review_minutes": 1, "min_acceptable_rate": 0.8}
CACHED = USAGE + "cache_read.input_tokens"


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def label_all(folder):
    sheet = folder / "outcomes.csv"
    sheet.write_bytes(re.sub(rb"(?m)^(20[^,]+),,", rb"\1,yes,", sheet.read_bytes()))


def in_smallest_parts(function, *positional, **keywords):
    with pytest.MonkeyPatch.context() as patch:
        reading.use_smallest_batches(patch)
        return function(*positional, **keywords)


def every_question(path, **reading_options):
    """The keywords that add each further figure to this export's report."""
    plain = ae.usage(path, by="day", **reading_options).to_dict()
    days = [group["key"]["day"] for group in plain["groups"] if group["key"]["day"]]
    priced = [name for name, model in plain["models"].items() if model["known_cost_usd"] and name]
    return reading_options | {
        "by": ["day", "model", "source"],
        "price_as": dict.fromkeys(priced[:1], "gpt-5-mini"),
        **({"since": days[-1], "bill": [{"date": days[-1], "cost": 12.5}]} if days else {}),
    }


@pytest.mark.parametrize(("export", "unit"), [case for case in CASES if case[1] not in ("trace", "prompt")])
def test_the_smallest_parts_give_the_same_reports_and_folder(export, unit, tmp_path):
    path, unit = gathered(EXPORTS[export][0], tmp_path / "exports"), None if unit == DEFAULT else unit
    for keywords in ({"task_unit": unit}, every_question(path, task_unit=unit)):
        assert in_smallest_parts(ae.usage, path, **keywords).render("json") == ae.usage(path, **keywords).render("json")
    whole = ae.init(path, out=tmp_path / "whole", task_unit=unit, **ANSWERS)
    parts = in_smallest_parts(ae.init, path, out=tmp_path / "parts", task_unit=unit, **ANSWERS)
    assert (files_in(tmp_path / "parts"), parts.warnings) == (files_in(tmp_path / "whole"), whole.warnings)


@pytest.mark.parametrize("export", EXPORTS)
def test_parquet_from_init_is_the_evidence_that_json_is(export, tmp_path):
    path = gathered(EXPORTS[export][0], tmp_path / "exports")
    text, parts = tmp_path / "text", tmp_path / "parts"
    ae.init(path, out=text)
    in_smallest_parts(ae.init, path, out=parts, parquet=True)
    assert (parts / "outcomes.csv").read_bytes() == (text / "outcomes.csv").read_bytes()
    of_text, of_parts = (ae.usage(folder, by="model").to_dict() for folder in (text, parts))
    for key in ("totals", "models", "avoidable", "groups", "warnings"):
        assert of_parts[key] == of_text[key]
    events = json.loads((text / "traces.json").read_bytes())["events"]
    task_ids, models = sorted({event["task_id"] for event in events}), {event.get("model") for event in events} - {None}
    assert digest_of(parts, task_ids, models) == digest_of(text, task_ids, models)


@st.composite
def call(draw, number):
    """Its values come from few choices, so that calls in different traces often look alike."""
    start = draw(st.sampled_from([1, 2, 59, 61, 700]))
    more = {
        "gen_ai.request.model": draw(st.sampled_from(["gpt-4o", "o3", "deepseek-chat"])),
        "gen_ai.provider.name": draw(st.sampled_from(["openai", "openai", "azure", "openrouter"])),
        "gen_ai.response.id": draw(st.sampled_from(["r1", "r2", f"own{number}"])),
        "gen_ai.conversation.id": draw(st.sampled_from(["s1", "s2", f"own{number}"])),
        "ticket": draw(st.sampled_from(["t1", "t2"])),
        CACHED: draw(st.sampled_from([0, 900, 40_000])),
    }
    return draw(st.sampled_from([chat, chat, chat, agent]))(
        number,
        draw(st.sampled_from([(30_000, 10), (60_000, 20), None])),
        {key: value for key, value in more.items() if draw(st.booleans())},
        trace=draw(st.integers(1, 5)),
        parent=draw(st.sampled_from([None, 1, 2])),
        scope=draw(st.sampled_from(["one", "other"])),
        at=(start, start + draw(st.sampled_from([1, 5, 120]))),
        **draw(st.sampled_from([{}, {}, {}, {"startTimeUnixNano": "0"}])),
    )


@given(st.tuples(*map(call, range(1, 10))), st.sampled_from([None, "session", "attribute:ticket"]))
def test_rules_that_cross_traces_hold_in_any_parts(tmp_path_factory, spans, unit):
    path = tmp_path_factory.getbasetemp() / "spans.jsonl"
    path.write_bytes(b"".join(as_json([span]) + b"\n" for span in spans))
    keywords = {"task_unit": unit, "by": "model"}
    assert in_smallest_parts(ae.usage, path, **keywords).render("json") == ae.usage(path, **keywords).render("json")


def test_a_call_that_two_libraries_put_in_two_traces_counts_once_in_any_parts(tmp_path):
    spans = [chat(1, trace=1, at=(58, 63), scope="outer"), chat(2, trace=2, at=(61, 62), scope="inner")]
    (tmp_path / "spans.json").write_bytes(as_json(spans))
    assert in_smallest_parts(ae.usage, tmp_path / "spans.json").metrics.model_calls == 1


def traces(path, count, first=1):
    arguments = {"gen_ai.tool.call.arguments": '{"query": "SECRET"}'}
    runs = (
        [
            agent(1, trace=n),
            chat(2, (100 * n, 10), {"gen_ai.request.model": "gpt-4o"}, parent=1, trace=n),
            tool(3, arguments, parent=2, trace=n),
        ]
        for n in range(first, first + count)
    )
    path.write_bytes(b"".join(message(run).SerializeToString() for run in runs))
    return path


def test_scratch_files_hold_no_argument_and_are_removed(tmp_path, monkeypatch):
    monkeypatch.setattr("ae_adapters.reading.parts.grouping.SPILL_FROM_BYTES", 0)
    scratch, held = tmp_path / "scratch", {}
    scratch.mkdir()
    export = traces(tmp_path / "spans.pb", 5)
    in_smallest_parts(
        ae.init, export, out=tmp_path / "e", scratch=scratch, progress=lambda *_: held.update(files_in(scratch))
    )
    assert b"query" in b"".join(held.values()) and b"SECRET" not in b"".join(held.values())
    assert list(scratch.iterdir()) == []


def test_a_scratch_folder_that_cannot_be_used_is_named_and_nothing_is_written(tmp_path):
    with pytest.raises(ae.EvidenceError, match="--scratch"):
        ae.init(traces(tmp_path / "spans.pb", 2), out=tmp_path / "e", parquet=True, scratch=tmp_path / "absent")
    assert not (tmp_path / "e").exists()


@pytest.mark.parametrize("range_events", [1, 10**6])
@pytest.mark.parametrize("moves", [False, True])
def test_a_parquet_folder_grows_as_one_with_json_does(tmp_path, monkeypatch, range_events, moves):
    """The second export lacks a ticket, adds a call to one, holds a part of one, and adds one. It may regroup one."""
    monkeypatch.setattr("ae_adapters.store.parquet.ranges.RANGE_EVENTS", range_events)
    monkeypatch.setattr("ae_adapters.store.parquet.scatter.SAMPLE_EVERY", 1)

    def call(ticket, trace, number):
        more = {"ticket": ticket, "gen_ai.request.model": "gpt-4o", CACHED: 0}
        return chat(number, (2000 * number, 10), more, trace=trace, parent=number - 1 or None)

    first = [call(f"2026-{trace}", trace, number) for trace in (1, 2, 3, 4) for number in (1, 2)]
    second = [*first[2:5], call("2026-2", 2, 3), call("2026-5", 5, 1), *[call("2026-9", 4, n) for n in (1, 2) if moves]]
    reports = []
    for folder in (tmp_path / "text", tmp_path / "parts"):
        (tmp_path / "spans.json").write_bytes(as_json(first))
        ae.init(
            tmp_path / "spans.json", out=folder, parquet=folder.name == "parts", task_unit="attribute:ticket", **ANSWERS
        )
        sheet = folder / "outcomes.csv"
        sheet.write_bytes(re.sub(rb"(2026-[123]),,", rb"\1,yes,", sheet.read_bytes()))
        (tmp_path / "spans.json").write_bytes(as_json(second))
        written = in_smallest_parts(ae.init, tmp_path / "spans.json", out=folder)
        spend = ae.usage(folder).to_dict()
        tasks = sorted((task["task_id"], task["model_calls"]) for task in spend["tasks"])
        reports.append((sheet.read_bytes(), written.warnings, spend["avoidable"], tasks))
        label_all(folder)
        reports.append(ae.evaluate(folder).case.evidence_digest)
    assert reports[:2] == reports[2:] and reports[1] and reports[0][2]
    assert dict(tasks) == {"2026-1": 2, "2026-2": 3, "2026-3": 2, "2026-5": 1, "2026-9" if moves else "2026-4": 2}
    assert any("1 labelled task have changed" in warning for warning in written.warnings)
    assert sorted(path.name for path in folder.iterdir() if "trace" in path.name or "part" in path.name) == ["traces"]


def test_parquet_that_init_did_not_write_is_not_replaced(tmp_path):
    export, folder = traces(tmp_path / "spans.pb", 2), tmp_path / "evidence"
    ae.init(export, out=folder, parquet=True)
    (folder / "traces" / "notes.md").write_text("mine")
    before = files_in(folder)
    with pytest.raises(ae.EvidenceError, match="is not overwritten"):
        ae.init(export, out=folder)
    assert files_in(folder) == before


def test_a_part_that_init_wrote_is_missed_even_if_it_is_the_last(tmp_path):
    folder = tmp_path / "evidence"
    in_smallest_parts(ae.init, traces(tmp_path / "spans.pb", 3), out=folder, parquet=True, **ANSWERS)
    max((folder / "traces").iterdir()).unlink()
    assert "absent-part" in [doubt.code for doubt in read_export([folder], ReadOptions(), detail=False).doubts]


@pytest.mark.parametrize("held", ["traces.json", "traces/mine.json", "task-manifest.json"])
def test_parquet_is_not_written_over_other_files(tmp_path, held):
    export, folder = traces(tmp_path / "spans.pb", 2), tmp_path / "evidence"
    ae.init(export, out=folder)
    (folder / held).parent.mkdir(exist_ok=True)
    (folder / "traces.json").rename(folder / held)
    before = files_in(folder)
    with pytest.raises(ae.EvidenceError, match=r"would clash|move this file out"):
        ae.init(export, out=folder, parquet=True)
    assert files_in(folder) == before


@pytest.mark.parametrize("dies_at", [3, 14])  # while it scans, and while it finishes parts
def test_a_cluster_gives_the_same_bytes_although_a_worker_is_killed(tmp_path, monkeypatch, dies_at):
    monkeypatch.chdir(tmp_path)
    export, mark = traces(Path("spans.pb"), 10), tmp_path / "killed"

    class DiesOnce(WorkerPlugin):
        def transition(self, key, start, finish, **_):
            if finish == "executing":
                with (tmp_path / "started").open("a") as started:
                    started.write(".")
                if (tmp_path / "started").stat().st_size >= dies_at and not mark.exists():
                    mark.touch()
                    os.kill(os.getpid(), signal.SIGKILL)

    reading.use_smallest_batches(monkeypatch)
    monkeypatch.setattr("ae_adapters.reading.scanning.JOB_BYTES", export.stat().st_size // 11)
    ae.init(export, out="here", parquet=True, **ANSWERS)
    with local_cluster() as dask:
        dask.register_plugin(DiesOnce())
        ae.init(export, out="there", parquet=True, scheduler=dask.scheduler.address, **ANSWERS)
        assert mark.exists()
        for path in (export, Path("there")):
            on_the_cluster = ae.usage(path, by="day", scheduler=dask.scheduler.address)
            assert on_the_cluster.render("json") == ae.usage(path, by="day").render("json")
    assert files_in(tmp_path / "there") == files_in(tmp_path / "here")


@pytest.mark.parametrize("is_from_init", [True, False])
def test_usage_of_parquet_in_ranges_is_that_of_the_same_rows_in_memory(tmp_path, monkeypatch, is_from_init):
    text, parts = tmp_path / "text", tmp_path / "parts"
    ae.init(ROOT / "examples/team", out=text, attribute="folder", **ANSWERS)
    ae.init(ROOT / "examples/team", out=parts, attribute="folder", parquet=True, **ANSWERS)
    if not is_from_init:  # as from a warehouse, where nobody has sought avoidable spend
        document = json.loads((text / "traces.json").read_bytes())
        del document["provenance"]["excess"]
        (text / "traces.json").write_text(json.dumps(document))
        shutil.rmtree(parts)
        label_all(text)
        ae.convert(text, out=parts, format="parquet", attribute="folder", assume={"missing_output_tokens": 0})
    monkeypatch.setattr("ae_adapters.store.parquet.ranges.RANGE_EVENTS", 100)
    of_text, of_parts = (ae.usage(folder, by=["folder", "day"]).to_dict() for folder in (text, parts))
    assert len(of_text["avoidable"]) == (4 if is_from_init else 1)
    for report in (of_text, of_parts):
        assert all(task.pop("begins_at") for task in report["tasks"])
    assert of_parts == of_text


def test_a_decision_in_ranges_names_the_same_avoidable_spend(tmp_path, monkeypatch):
    monkeypatch.setattr("ae_adapters.store.parquet.ranges.RANGE_EVENTS", 100)
    steps = []
    for folder, parquet in ((tmp_path / "text", False), (tmp_path / "parts", True)):
        ae.init(ROOT / "examples/team", out=folder, parquet=parquet, **ANSWERS | {"review_minutes": 0})
        label_all(folder)
        steps.append([line for line in ae.evaluate(folder).render("markdown").splitlines() if "cost up to" in line])
    assert steps[0] == steps[1] != []


def test_other_processes_write_the_same_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("ae_adapters.io.workers.START_METHOD", "spawn")  # pytest's threads rule out a fork
    ae.init(ROOT / "examples/team", out=tmp_path / "alone", **ANSWERS)
    in_smallest_parts(ae.init, ROOT / "examples/team", out=tmp_path / "shared", processes=2, **ANSWERS)
    assert files_in(tmp_path / "shared") == files_in(tmp_path / "alone")


@pytest.mark.parametrize("out", [".", "evidence"])
def test_a_parquet_folder_among_its_exports_takes_in_new_ones_and_doubts_none_of_its_own(tmp_path, out):
    traces(tmp_path / "first.pb", 2)
    ae.init(tmp_path, out=tmp_path / out, parquet=True, **ANSWERS)
    (tmp_path / "later").mkdir()
    traces(tmp_path / "later" / "second.pb", 1, first=3)
    doubts = read_export([tmp_path / out], ReadOptions(), detail=False).doubts
    assert [doubt.code for doubt in doubts] == ["unread-file"] * (out == ".")
    assert ae.init(tmp_path, out=tmp_path / out).to_dict()["tasks"] == 3
    assert read_export([tmp_path / out], ReadOptions(), detail=False).doubts == []


def test_a_folder_is_switched_to_parquet_as_the_refusal_says(tmp_path):
    folder = tmp_path / "evidence"
    ae.init(ROOT / "examples/team", out=folder, **ANSWERS)
    label_all(folder)
    digest = ae.evaluate(folder).case.evidence_digest
    with pytest.raises(ae.EvidenceError, match="move this file out"):
        ae.init(folder, out=folder, parquet=True)
    with pytest.raises(ae.UsageError, match="--parquet"):
        ae.init(out=folder, parquet=True)
    ae.init((folder / "traces.json").rename(tmp_path / "old.json"), out=folder, parquet=True)
    assert ae.evaluate(folder).case.evidence_digest == digest and digest


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX links")
def test_parts_behind_a_link_are_replaced_there(tmp_path):
    folder = tmp_path / "evidence"
    ae.init(traces(tmp_path / "first.pb", 2), out=folder, parquet=True)
    (folder / "traces").symlink_to((folder / "traces").rename(tmp_path / "large"))
    ae.init(traces(tmp_path / "second.pb", 1, first=3), out=folder)
    assert (folder / "traces").is_symlink() and ae.usage(folder).metrics.tasks == 3


def test_an_absent_task_key_is_named_in_any_parts_of_a_mixed_export(tmp_path):
    path = gathered(EXPORTS["mixed/one-of-each"][0][1:4], tmp_path / "exports")
    whole = ae.usage(path, task_unit="attribute:absent").problems
    assert [problem.code for problem in whole] == ["missing-task-key"]
    assert in_smallest_parts(ae.usage, path, task_unit="attribute:absent").problems == whole


@pytest.mark.skipif(os.name == "nt", reason="needs /dev/fd")
def test_standard_input_is_not_sent_to_a_cluster(tmp_path):
    with traces(tmp_path / "spans.pb", 2).open("rb") as redirected, Executor() as executor:
        executor.cluster = lambda *_: pytest.fail("a worker has a standard input of its own")
        paths = [Path(f"/dev/fd/{redirected.fileno()}")]
        assert len(read_export(paths, ReadOptions(source="otel"), False, executor).starts) == 2


def test_a_call_without_a_time_takes_the_prices_of_the_last_billed_call_in_any_part(tmp_path):
    """DeepSeek is cheaper at night."""
    model, hour = {"gen_ai.request.model": "deepseek-chat"}, 3600
    timed = [chat(1, more=model, at=(0, 1)), chat(2, None, model, trace=2, at=(9 * hour, 9 * hour + 1))]
    (tmp_path / "spans.json").write_bytes(as_json([*timed, chat(3, more=model, trace=3, startTimeUnixNano="0")]))
    for report in (ae.usage(tmp_path), in_smallest_parts(ae.usage, tmp_path)):
        first, second, _ = (task["known_cost_usd"] for task in report.to_dict()["tasks"])
        assert first == second > 0
