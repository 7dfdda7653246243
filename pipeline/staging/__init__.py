"""The staging area, the ledger of what each stage did, and the checks on both."""

DATABASE = "staging.duckdb"
