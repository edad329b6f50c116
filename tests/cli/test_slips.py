"""Slips of the hand on the command line."""

import pytest

from builders import write_folder


@pytest.mark.parametrize(
    ("command", "flag"), [("init", "--min-acceptable-rate"), ("plan", "--min-cost-reduction-rate")]
)
def test_a_share_with_a_percent_sign_does_not_lower_the_bar(cli, tmp_path, command, flag):
    required = ["--out", tmp_path, *(["--reference", "now"] if command == "plan" else [])]
    refused = cli(command, "anything", *required, flag, "0.8%")
    assert (refused.code, "write 80% or 0.8, or 0.008 if" in refused.err) == (64, True)


def test_a_run_that_is_given_twice_is_called_by_its_name(cli, tmp_path):
    now, lean = write_folder(tmp_path / "now"), write_folder(tmp_path / "lean")
    assert "is a second arm named 'lean'" in cli("compare", now, lean, lean, "--reference", "now").err
