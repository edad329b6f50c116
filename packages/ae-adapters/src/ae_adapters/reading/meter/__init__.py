"""The one meter, which turns usage in any spelling into billed units."""
