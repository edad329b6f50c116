"""What users keep: bundles, evidence folders, Parquet, labels and studies."""
