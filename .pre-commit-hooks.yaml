- id: mullover-verify
  name: mullover verify
  description: Scrutinise the change that is about to be committed. Give --check in `args`.
  # Your own install: an environment made for the hook would hide the project's Python from the check.
  language: system
  # `verify` calls an empty diff wrong usage, and `pre-commit run --all-files` often has one.
  entry: sh -c 'git diff --quiet HEAD -- || exec mullover verify "$@"' mullover-verify
  pass_filenames: false
  stages: [pre-commit]
