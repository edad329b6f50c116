"""The benchmark times a whole reading only if its synthetic exports are read without a gap."""

import importlib

import pytest

import agent_economics as ae
from builders import ROOT

RUNS = 12


@pytest.mark.parametrize("source", ["langfuse", "langsmith", "phoenix", "mlflow", "galileo", "litellm", "harbor"])
def test_each_platforms_workload_is_read_whole(source, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    platforms = importlib.import_module("platforms")
    rates = importlib.import_module("transcripts").write_rates(tmp_path / "rates.json")
    export = getattr(platforms, f"write_{source}")(tmp_path / "export", RUNS)
    report = ae.usage(export, rates=rates).to_dict()
    totals = report["totals"]
    assert (totals["tasks"], totals["model_calls"], totals["tool_calls"]) == (RUNS, 5 * RUNS, 4 * RUNS)
    assert totals["known_cost_usd"] == 3.3916616  # every source holds the same runs
    assert report["gaps"] == report["warnings"] == report["unpriced"] == []
