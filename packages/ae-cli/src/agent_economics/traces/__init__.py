"""From trace exports to their cost, their content, and an evidence folder with labels."""
