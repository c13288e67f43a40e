# Sourced by each shim. Sets $real to the program that the shim stands in for.
shims=${0%/*}
hooks=$MULLOVER_IO/mullover_hooks
real=$(PATH=$PATH: && PATH=${PATH##*"$shims":} && command -v "${0##*/}") || exit 127

# Runners that a test starts are that test's own business.
if [ -z "$MULLOVER_IO" ] || [ -n "$MULLOVER_TESTING$PYTEST_CURRENT_TEST" ]; then
  exec "$real" "$@"
fi

# Make a new file in $MULLOVER_IO whose name ends in $1, and write the current folder on its first line.
new_log() {
  log=$MULLOVER_IO/$$.$1
  while [ -e "$log" ]; do log=${log%."$1"}+.$1; done
  pwd -P > "$log"
}
