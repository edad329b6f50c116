"""Evidence that is stored as one bundle or as five files."""
