"""What lets others rely on a report: computing it again, its signature, its schema and what this build can do."""
