"""Several configurations side by side: their plan, their progress and their comparison."""
