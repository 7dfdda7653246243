name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    # Sunday, when NCBI prefers large jobs.
    - cron: "17 6 * * 0"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make lint check test test-tiny-models

  live:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        target: ["check SNAPSHOT=2026-03-12", "reproduce", "build SNAPSHOT=latest", "test-exports", "test-models"]
    env:
      ENTREZ_EMAIL: ${{ secrets.ENTREZ_EMAIL }}
      NCBI_API_KEY: ${{ secrets.NCBI_API_KEY }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make ${{ matrix.target }}
