name: gigachad

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: gigachad-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gates:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.14"
          cache: pip
      - name: Install
        id: install
        run: pip install -r requirements.txt

      - name: Restore fetched and converted models
        id: models
        uses: actions/cache/restore@v6
        with:
          path: |
            ~/.cache/huggingface/hub
            ~/.cache/gigachad/models
          key: models-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('gigachad.toml', 'requirements.txt') }}
          restore-keys: models-${{ runner.os }}-${{ runner.arch }}-
      - name: Restore stored answers
        id: answers
        uses: actions/cache/restore@v6
        with:
          path: ~/.cache/gigachad/answers
          key: answers-${{ runner.os }}-${{ runner.arch }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: answers-${{ runner.os }}-${{ runner.arch }}-

      - name: Audit and fuzz the verifiers
        run: pytest -m "audit or fuzz"
      # One step a suite: if a suite is deleted, its step selects no test and fails.
      - name: Gate on the anchor
        run: pytest -m anchor --gigachad-out=reports/runs/anchor --junitxml=reports/runs/anchor.xml
      - name: Gate on rescue
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: pytest -m rescue --gigachad-out=reports/runs/rescue --junitxml=reports/runs/rescue.xml

      - name: Save the models, even after a red gate
        if: ${{ !cancelled() && steps.models.outcome == 'success' && steps.models.outputs.cache-hit != 'true' }}
        uses: actions/cache/save@v6
        with:
          path: |
            ~/.cache/huggingface/hub
            ~/.cache/gigachad/models
          key: ${{ steps.models.outputs.cache-primary-key }}
      - name: Save the answers
        if: ${{ !cancelled() && steps.answers.outcome == 'success' }}
        uses: actions/cache/save@v6
        with:
          path: ~/.cache/gigachad/answers
          key: ${{ steps.answers.outputs.cache-primary-key }}
      - name: Post the summaries
        if: ${{ !cancelled() && hashFiles('reports/runs/*/summary.md') != '' }}
        run: for file in reports/runs/*/summary.md; do cat "$file"; echo; done >> "$GITHUB_STEP_SUMMARY"
      - name: Keep the reports and traces
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: gigachad-reports
          path: reports/runs/
