"""Sheets, eval results and OpenTelemetry evaluations share one vocabulary for yes and no."""

import pytest
from otel_spans import chat, key_values, read, task

from ae_adapters.io.formats.cells import read_flag
from ae_adapters.reading.scales import score_of, verdict_of
from ae_kernel import EvidenceError

YES = ["true", "yes", "pass", "passed", "success", "acceptable", "correct", "wahr", "vrai", "verdadero"]
NO = ["false", "no", "fail", "failed", "failure", "unacceptable", "incorrect", "falsch", "faux", "falso"]


@pytest.fixture
def evaluated(tmp_path):
    def label_of(label, score=None):
        result = {"gen_ai.evaluation.name": "grade", "gen_ai.evaluation.score.label": label}
        if score is not None:
            result["gen_ai.evaluation.score.value"] = score
        event = {"name": "gen_ai.evaluation.result", "attributes": key_values(result)}
        return read(tmp_path, [chat(1, events=[event])], evaluation="grade").labels[task(1)]

    return label_of


@pytest.mark.parametrize("word", YES + NO)
def test_a_word_means_the_same_to_every_reader(evaluated, word):
    cell = f" {word.upper()} "
    assert read_flag(cell) is (word in YES)
    assert verdict_of(score_of(cell), None) is (word in YES)
    assert evaluated(cell) is (word in YES)


def test_a_threshold_applies_to_grades_and_not_to_a_plain_no():
    assert [verdict_of(score_of(cell), 0) for cell in ("I", "N", "no")] == [True, True, False]
    assert [verdict_of(score_of(cell), 0.75) for cell in ("C", "P")] == [True, False]


@pytest.mark.parametrize("grade", ["1", "C", "F"])
def test_an_evaluation_label_that_may_be_on_another_scale_is_not_guessed(evaluated, grade):
    assert evaluated(grade, score=0) is False
    assert evaluated(grade, score=1) is True
    with pytest.raises(EvidenceError, match="not pass or fail"):
        evaluated(grade)
