"""The one path from the files of an export to its tasks, which every source takes."""
