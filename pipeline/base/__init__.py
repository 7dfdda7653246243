"""What knows nothing of oncology: errors, files, progress, tables, HTTP and the cache."""
