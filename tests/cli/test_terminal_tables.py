import pytest

from ae_cli.console.terminal import print_markdown
from builders import model_call, write_csv


@pytest.mark.parametrize("width", [60, 80, 88, 120])
@pytest.mark.parametrize("tokens", [900, 1_234_567_890])
def test_a_terminal_splits_no_model_name_or_figure(cli, capsys, monkeypatch, tmp_path, width, tokens):
    model = "us.acme.synthetic-large-20260301-v1:0"
    call = model_call("t", model=model, direct_cost_usd=1, input_tokens=tokens, cache_read_tokens=tokens)
    report = cli("usage", write_csv(tmp_path / "events.csv", [call])).out
    monkeypatch.setenv("COLUMNS", str(width))
    print_markdown(report[report.index("## Tokens by model") :])
    words = capsys.readouterr().out.split()
    assert (words.count(model), words.count(f"{tokens:,}"), "$1.00" in words) == (1, 2, True)
