"""Outcomes from a helpdesk, a CI run or a judge, on their way into `outcomes.csv`."""
