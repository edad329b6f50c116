"""Files of outcomes that say they are no labels of this run: a judge's verdicts, or the grades of another run."""

from collections.abc import Collection, Iterator
from pathlib import Path

from ae_adapters.io.formats.cells import YES_OR_NO, bare
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.name_hints import is_model_name, may_mean_model, names_a_judge, words_of
from ae_adapters.store.bundles.loading import holds_evidence
from ae_adapters.store.exports import read_export
from ae_adapters.store.labels.outcomes import Imported, some_tasks
from ae_adapters.store.labels.rules import comparable, filled
from ae_adapters.store.labels.suspect_rules import suspect
from ae_kernel import Problem
from ae_kernel.errors import Gather
from ae_kernel.phrases import listed, quoted

_JUDGE = {"judge", "judged", "judges", "autoeval"}
_PEOPLE = {"human", "humans", "people", "manual", "reviewed", "checked", "corrected"}
_GRADERS = _JUDGE | {"grader", "evaluator", "annotator", "reviewer", "rater", "scorer", "labeler", "labeller"}
_GRADED = {"graded", "evaluated", "reviewed", "rated", "scored", "labeled", "labelled"}
_A_JUDGES_OWN = {"model", "llm", "reasoning", "rationale", "explanation", "prompt"}
_MODEL_SOURCES = {"llm", "model", "eval", "autoeval", "llmjudge"}
_MODEL_COLUMNS = {"model", "modelname", "modelid", "modelnameorpath", "agentmodel", "llm"}
_RUN_COLUMNS = _MODEL_COLUMNS | {"arm", "variant", "config", "configuration", "candidate", "run", "experiment"}


def from_a_judge(imported: Imported) -> Iterator[Problem]:
    """A problem if the file's name or a column says that a model gave its labels."""
    table = imported.table
    as_labels = "which as labels can pass an agent that fails"
    fix = "Import verdicts with --as-judge."
    others = [title for title in table.titles if bare(title) not in map(bare, imported.rules.tested)]
    # People's labels may stand beside a judge's verdicts, and then the signs of a judge are about those.
    has_both = any(_are_verdicts(imported, title) for title in others if names_a_judge(title))
    words = words_of(table.origin.name)
    if not has_both and not words & _PEOPLE and (words & _JUDGE or {"llm", "verdicts"} <= words):
        yield suspect(table.origin.name, f"by its name it holds a model's verdicts, {as_labels}", fix)
    for title in others:
        if not (has_both and names_a_judge(title)) and _shows_a_judge(imported, title):
            problem = f"shows that the file holds a model's verdicts, {as_labels}"
            yield suspect(f"{table.origin.name}, column {title}", problem, fix)
            break


def _cells(imported: Imported, title: str) -> list[str]:
    cells = imported.table.cells_of(title)
    return filled(cells[row] for row, task in imported.tasks.items() if task in imported.labels)


def _are_verdicts(imported: Imported, title: str) -> bool:
    cells = _cells(imported, title)
    return bool(cells) and all(comparable(cell) in YES_OR_NO for cell in cells)


def _shows_a_judge(imported: Imported, title: str) -> bool:
    words = words_of(title)
    if words & _JUDGE and words & _A_JUDGES_OWN:
        return bool(_cells(imported, title))
    names_the_grader = bool(words & _GRADERS or (words & _GRADED and "by" in words) or {"eval", "model"} <= words)
    if not names_the_grader and "source" not in words:
        return False
    cells = _cells(imported, title)
    return any(bare(cell) in _MODEL_SOURCES or (names_the_grader and is_model_name(cell)) for cell in cells)


def of_another_run(imported: Imported, folder: Path, options: ReadOptions) -> Iterator[Problem]:
    """A problem for each column that names a model which the traces lack, or an evidence folder beside this one."""
    table = imported.table
    titles = [title for title in table.titles if bare(title.rpartition(".")[2]) in _RUN_COLUMNS]
    if not titles:
        return
    traces = Gather()(read_export, [folder], options, False)
    models = sorted({event.model for event in traces.events if event.model}) if traces else []
    for title in titles:
        named = _cells(imported, title)
        # A helpdesk's column Model names products. One that names the run's model is the same in every row.
        is_of_models = bare(title) in _MODEL_COLUMNS and len(named) == 1 < len(imported.labels)
        foreign = [name for name in named if _is_foreign(name, folder.resolve(), models, is_of_models)]
        if tasks := _graded_only_under(imported, title, foreign):
            held = f", whose calls are to {listed(models)}" if models else ""
            problem = f"grades {some_tasks(tasks)} for {listed(foreign)}, and the folder is {quoted(folder.resolve().name)}{held}"
            yield suspect(f"{table.origin.name}, column {title}", problem, "Give the grades of this folder's own run.")


def _is_foreign(name: str, folder: Path, models: Collection[str], is_of_models: bool) -> bool:
    if bare(name) == bare(folder.name) or any(name == model or may_mean_model(name, model) for model in models):
        return False
    if models and (is_of_models or is_model_name(name)):
        return True
    return any(bare(other.name) == bare(name) and holds_evidence(other) for other in folder.parent.glob("*"))


def _graded_only_under(imported: Imported, title: str, names: Collection[str]) -> list[str]:
    """A task that also has a row for this run is rightly graded, since its rows agree."""
    cells, foreign = imported.table.cells_of(title), set(names)
    own = {task for row, task in imported.tasks.items() if cells[row].strip() not in foreign}
    return [task for task in imported.labels if task not in own]
