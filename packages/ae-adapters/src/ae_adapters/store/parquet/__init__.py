"""`source.parquet@1`: events and outcomes as Parquet. Only `recognition` loads without pyarrow."""
