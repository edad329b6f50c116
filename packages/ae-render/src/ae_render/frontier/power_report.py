"""The `power` report, for people."""

from ae_frontier.planning.power import Sizes
from ae_kernel.numeric.figures import percent
from ae_kernel.phrases import counted
from ae_render.primitives.markdown import document, table


def render_power_markdown(sizes: Sizes) -> str:
    """The size to plan, and what it rests on."""
    design, power = sizes.design, percent(sizes.design.power, 2)
    limits = {"breakage of at most": design.max_breakage_rate, "a net loss of at most": design.max_net_loss_rate}
    shown = " and ".join(f"{words} {percent(limit, 4)}" for words, limit in limits.items() if limit is not None)
    expected = f"breaks {percent(design.expected_breakage_rate, 4)} of tasks"
    if design.max_net_loss_rate is not None:
        expected += f" and fixes {percent(design.expected_breakage_rate - design.expected_net_loss_rate, 4)}"
    rows = [
        (f"{sizes.min_tasks:,}", "The fewest that can pass, if no outcome changes"),
        (f"{sizes.tasks:,}", f"The first size that passes {power} of the time"),
        (f"{sizes.stable_from:,}", "Every size from here on does"),
    ]
    return document(
        f"# Plan {counted(sizes.stable_from, 'task')}",
        f"That is enough to show {shown} for a candidate that truly {expected}, at "
        f"{percent(design.confidence_level, 4)} confidence with {counted(design.candidates, 'candidate')}.",
        table(("Tasks", "Meaning"), rows, "rl"),
        "This sizes the quality test alone, not the bound on the saving. Fix the number first, and look once.",
        f"A study from a sample may be looked at after every label, and takes about {sizes.sampled_pairs:,} pairs."
        if sizes.sampled_pairs
        else "",
    )
