"""The screens, and the panes on them."""
