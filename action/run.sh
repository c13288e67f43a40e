#!/usr/bin/env bash
# Runs `debug` or `verify`, and leaves a job summary and the artifact's folder.
set -euo pipefail

mullover=$RUNNER_TEMP/mullover-venv/bin/mullover
longest_summary=1000000 # GitHub drops a summary of over 1 MiB

refuse() {
  echo "::error::$1"
  exit 2
}

arguments=("--check=$INPUT_CHECK" --json)
[ -z "$INPUT_MODEL" ] || arguments+=("--model=$INPUT_MODEL")
while read -r line; do
  [ -z "$line" ] || arguments+=("$line")
done <<<"${INPUT_ARGS//$'\r'/}"

case $INPUT_COMMAND in
  debug)
    [ -n "$INPUT_MODEL" ] || refuse "debug needs a model. Set the input 'model', and its key in 'env'."
    arguments+=(-- "${INPUT_SYMPTOM:-The check fails.}")
    ;;
  verify)
    git rev-parse --quiet --verify --end-of-options "$INPUT_BASE^{commit}" >/dev/null ||
      refuse "The base is not in this checkout. Raise actions/checkout's 'fetch-depth'."
    arguments+=("--base=$INPUT_BASE")
    [ -z "$INPUT_SYMPTOM" ] || arguments+=("--symptom=$INPUT_SYMPTOM")
    ;;
  *) refuse "The input 'command' is neither debug nor verify. Set it to one of them." ;;
esac

# A home of its own, so that `show` finds this run and no other.
MULLOVER_HOME=$(mktemp -d "$RUNNER_TEMP/mullover-home.XXXXXX")
export MULLOVER_HOME
folder=$(mktemp -d "$RUNNER_TEMP/mullover-artifact.XXXXXX")
echo "folder=$folder" >>"$GITHUB_OUTPUT"

# The log quotes the check and the model, and the runner would obey a line such as "::error::".
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$token"
trap 'echo "::$token::"' EXIT

status=0
"$mullover" "$INPUT_COMMAND" "${arguments[@]}" 2>&1 </dev/null >"$folder/result.json" |
  tee "$folder/log.txt" || status=$?
verified=$([ "$status" = 0 ] && echo true || echo false)
echo "verified=$verified" >>"$GITHUB_OUTPUT"

if "$mullover" show --markdown >"$folder/report.md" 2>/dev/null; then
  "$mullover" show --html "$folder/report.html"
else
  printf 'mullover could not start.\n\n' >"$folder/report.md"
  tail -n 20 "$folder/log.txt" | sed 's/^/    /' >>"$folder/report.md"
fi
if [ "$(wc -c <"$folder/report.md")" -le "$longest_summary" ]; then
  cat "$folder/report.md"
else
  echo "The report is too long for a summary. It is report.md in the artifact."
fi >>"$GITHUB_STEP_SUMMARY"

if [ "$INPUT_COMMAND" = debug ] && [ "$verified" = true ]; then
  "$mullover" show --patch >"$folder/fix.patch"
fi
exit "$status"
