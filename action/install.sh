#!/usr/bin/env bash
# Installs mullover from the Action's own files, once a job, and keeps it off PATH.
set -euo pipefail

venv=$RUNNER_TEMP/mullover-venv
if [ ! -x "$venv/bin/mullover" ]; then
  # Without -I, a pull request's own venv.py or pip.py would be imported.
  "$PYTHON" -I -m venv "$venv"
  "$venv/bin/python" -I -m pip install --quiet --disable-pip-version-check \
    --constraint "$GITHUB_ACTION_PATH/requirements.txt" "$GITHUB_ACTION_PATH"
fi
