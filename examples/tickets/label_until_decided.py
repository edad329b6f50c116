"""Stand in for the person at the Label screen: label this example's tickets in the sample order, until that decides.

python examples/tickets/label_until_decided.py EVIDENCE
"""

import csv
import sys
from pathlib import Path

import agent_economics as ae

AT_A_TIME = 10


def main(evidence: Path) -> None:
    """The labels are the synthetic truth, from `helpdesk.csv`. A ticket that is still open gets a no."""
    with Path(__file__).with_name("helpdesk.csv").open(encoding="utf-8") as file:
        went_well = {
            row["Ticket"]: row["Status"] == "Solved" and "escalated" not in row["Tags"] for row in csv.DictReader(file)
        }
    while (sample := ae.evaluate(evidence).case.sampling) and sample.more_labels:
        tickets = sample.next_task_ids[:AT_A_TIME]
        ae.label(evidence, [{"task_id": ticket, "acceptable": went_well[ticket]} for ticket in tickets])
    if sample is None:
        sys.exit(f"There is no sample to label. Run agent-economics evaluate {evidence} to see why.")
    print(f"Stopped after {sample.labelled} labels.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
