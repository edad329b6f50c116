"""One page that stands alone, for a reader who has no terminal. Only this format loads Jinja."""
