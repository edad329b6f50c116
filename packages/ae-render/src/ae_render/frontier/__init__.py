"""Reports of a comparison or a study."""
