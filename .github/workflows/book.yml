# Tests every change, and deploys the stored published edition from main.
# Needs Settings > Pages > Source set to "GitHub Actions".
name: book

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - uses: actions/cache@v5
        with:
          path: ~/.cache/huggingface/hub
          key: models-${{ hashFiles('constraints.txt') }}
          restore-keys: models-
      - name: Test
        run: make test
      - name: Render the published edition
        run: .venv/bin/refprobe book --edition published --no-run --out _build/published
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/published/html

  # A job of its own, so that another site's outage is reported and does not hold back the book.
  links:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - name: Check outside links
        run: make links

  deploy:
    if: github.ref == 'refs/heads/main' && github.event_name != 'pull_request'
    needs: test
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
