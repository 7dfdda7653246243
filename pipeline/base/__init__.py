"""What knows nothing of oncology: errors, files, progress, tables, DuckDB, HTTP and the cache."""
