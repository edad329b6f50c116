"""What holds for every export of span trees: pages, limits, bare traces, several files and their content."""

import pytest

import platform_builders as b
import reading
from platform_builders import as_json, as_lines, observation, observations, run, score
from reading import read


def saved(folder, files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else as_json(content))
    return folder


def lacks(traces, words):
    return any(words in doubt.problem for doubt in traces.doubts)


def langfuse_page(number, is_last):
    rows = [observation(f"o{number}-{n}", trace=f"t{n}") for n in range(3)]
    return {"data": rows, "meta": {} if is_last else {"cursor": f"c{number}"}}


def langsmith_page(number, is_last):
    rows = [run(f"r{number}-{n}", trace=f"r{number}-{n}") for n in range(3)]
    return {"items": rows, "next_cursor": None if is_last else f"c{number}"}


@pytest.mark.parametrize("page", [langfuse_page, langsmith_page])
@pytest.mark.parametrize("name", ["page-{}.json", "2026-05-04-export_{:03}.json", "v2 ({}).json"])
@pytest.mark.parametrize("absent", [None, 1, 2, 4])
def test_any_page_between_cursors_is_missed_by_the_numbers_of_the_files(tmp_path, page, name, absent):
    files = {name.format(number): page(number, number == 4) for number in range(1, 5) if number != absent}
    assert lacks(read(saved(tmp_path, files)), "lacks a page") == (absent is not None)


@pytest.mark.parametrize(
    "names",
    [
        ("offset-0", "offset-3", "offset-6"),
        ("at-10-00-07", "at-10-00-09", "at-10-00-14"),
        ("1777885201", "1777885207", "1777885219"),
        ("export", "export-2", "export-3"),
        ("page-1", "page-2", "last"),
        ("a", "b", "c"),
    ],
)
def test_other_names_of_whole_pages_draw_no_doubt(tmp_path, names):
    files = {f"{name}.json": langfuse_page(number, number == 2) for number, name in enumerate(names)}
    assert read(saved(tmp_path, files)).doubts == []


def test_a_page_that_has_one_before_it_is_not_the_first(tmp_path):
    page = {"runs": [run()], "cursors": {"next": None, "prev": "c1"}}
    assert lacks(read(saved(tmp_path, {"runs.json": page})), "no page is the first")


def test_two_listings_do_not_complete_each_other(tmp_path):
    def page(day, number):
        return {"data": [observation(f"{day}{number}")], "meta": {"page": number, "totalPages": 2, "totalItems": 2}}

    assert lacks(read(saved(tmp_path, {"a1": page("a", 1), "b1": page("b", 1)})), "page 2 is absent")
    assert not read(saved(tmp_path, {"a2": page("a", 2), "b2": page("b", 2)})).doubts


def test_a_missing_page_of_scores_matters_only_if_they_are_the_labels(tmp_path):
    folder = saved(tmp_path, {"calls": observations(), "scores": b.page([score(1)], 2)})
    assert (read(folder).doubts, lacks(read(folder, evaluation="resolved"), "scores: 1 of 2")) == ([], True)


@pytest.mark.parametrize(("rows", "of_the_api", "at_limit"), [(50, True, True), (49, True, False), (50, False, False)])
def test_the_rows_of_one_default_page_of_langfuse_are_a_doubt(tmp_path, rows, of_the_api, at_limit):
    listed = [observation(f"o{number}") | ({"usage": b.USAGE} if of_the_api else {}) for number in range(rows)]
    assert lacks(read(saved(tmp_path, {"rows.json": listed})), "stops by default") == at_limit


def cli_run(number, trace=None):
    row = run(f"r{number}", None if trace in (None, number) else f"r{trace}", trace=f"r{trace or number}")
    return {"run_id": row.pop("id")} | row


@pytest.mark.parametrize(("count", "at_limit"), [(20, True), (21, False), (50, True), (100, True)])
def test_a_list_of_langsmiths_tool_that_stops_at_its_default_is_a_doubt(tmp_path, count, at_limit):
    assert lacks(read(saved(tmp_path, {"runs": list(map(cli_run, range(count)))})), "stops by default") == at_limit


@pytest.mark.parametrize(("count", "at_limit"), [(9, False), (10, True), (11, False)])
def test_so_is_its_folder_of_traces_but_not_the_size_of_one(tmp_path, count, at_limit):
    roots = range(100, 100 * count + 1, 100)
    files = {f"{root}.jsonl": as_lines([cli_run(root + n, root) for n in range(50)]) for root in roots}
    assert lacks(read(saved(tmp_path, files)), "stops by default") == at_limit


@pytest.mark.parametrize(("said", "is_doubt"), [({}, True), ({"observations": []}, False)])
def test_a_trace_without_steps_is_a_task_with_its_score(tmp_path, said, is_doubt):
    rows = [*observations(), b.trace_row("t2", **said), score(1), score(0, "t2")]
    traces = read(saved(tmp_path, {"export": as_lines(rows)}), evaluation="resolved")
    assert [event.event_type for event in traces.events if event.task_id == "t2"] == ["run"]
    assert (traces.labels, lacks(traces, "without any step")) == ({"t1": True, "t2": False}, is_doubt)


@pytest.mark.parametrize("written", [100.0, "100.0", "100"])
@pytest.mark.parametrize(
    "row", [lambda n: observation(usage={"input": n, "output": 10}), lambda n: run(tokens=(n, 10))]
)
def test_a_count_may_have_a_decimal_point(tmp_path, row, written):
    assert [event.input_tokens for event in read(saved(tmp_path, {"export": [row(written)]})).events] == [100]


def test_workers_give_the_same_result_whatever_the_values(tmp_path, monkeypatch):
    huge = observation("huge", trace="t1", type="TOOL", usage={}, input={"number": 10**30})
    estimated = observation("guess", trace="t2", providedUsageDetails={})
    files = {"a": observations(), "b": [huge], "c": b.page([estimated, score(1)], 3), "d": b.runs("t3")}
    options = {"attributes": ("session", "prompt", "attribute:queue", "agent"), "evaluation": "resolved"}
    alone = read(saved(tmp_path, files), **options)
    reading.use_smallest_batches(monkeypatch)
    assert read(tmp_path, processes=2, **options) == alone


def test_a_source_that_refuses_the_unit_keeps_its_counts(tmp_path):
    roots_only = b.runs("t2")[:1]
    with_ticket = [observation(metadata={"ticket": "T"})]
    alone = read(saved(tmp_path / "alone", {"b": roots_only}))
    both = read(saved(tmp_path / "both", {"a": with_ticket, "b": roots_only}), task_unit="attribute:ticket")
    assert [event for event in both.events if event.task_id != "T"] == alone.events


def test_a_long_key_joins_two_sources(tmp_path):
    metadata = {"ticket": "T" * 100}
    files = {"a": [observation(metadata=metadata)], "b": [run(tokens=(7, 7), metadata=metadata)]}
    assert len(read(saved(tmp_path, files), task_unit="attribute:ticket").starts) == 1


@pytest.mark.parametrize("files", [3, 12])
def test_content_reads_each_file_a_few_times_however_tasks_are_spread(tmp_path, monkeypatch, files):
    def day(number):
        return as_lines(
            observation(trace=f"t{task}-{number:02}", sessionId=f"s{task}", input=f"ask {task} on {number}")
            for task in range(40)
        )

    reading.use_smallest_windows(monkeypatch)
    contents = reading.content(saved(tmp_path, {f"day-{n}": day(n) for n in range(files)}), task_unit="session")
    opened = reading.files_opened_again(monkeypatch)
    found = {task: (content.request, len(content.steps)) for task, content in contents.items()}
    assert found == {f"s{task}": (f"ask {task} on 0", 2 * (files - 1)) for task in range(40)}
    assert files < len(opened) <= 5 * files
