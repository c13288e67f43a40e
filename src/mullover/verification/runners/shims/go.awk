# Prints the text in the events of `go test -json`. Unless verbose, only failing tests show theirs.

function field(name) {
  if (!match($0, "\"" name "\":\"([^\"\\\\]|\\\\.)*\"")) return ""
  return substr($0, RSTART + length(name) + 4, RLENGTH - length(name) - 5)
}

function unescaped(text,    plain, at, code) {
  while ((at = index(text, "\\"))) {
    code = substr(text, at + 1, substr(text, at + 1, 1) == "u" ? 5 : 1)
    plain = plain substr(text, 1, at - 1) (code in ESCAPES ? ESCAPES[code] : "\\" code)
    text = substr(text, at + 1 + length(code))
  }
  return plain text
}

BEGIN {
  split("n t r \" \\ u003c u003e u0026 u001b", codes, " ")
  for (n in codes) ESCAPES[codes[n]] = substr("\n\t\r\"\\<>&\033", n, 1)
}

!/^\{/ { print; next }

{
  action = field("Action"); test = field("Test"); text = unescaped(field("Output"))
  key = field("Package") " " test
  if (style == "verbose" || test == "") {
    if (style == "verbose" || !packages || text != "PASS\n") printf "%s", text
  } else if (action == "output") {
    if (text !~ /^=== /) held[key] = held[key] text
  } else if (action == "fail" || action == "pass" || action == "skip") {
    if (action == "fail") printf "%s", held[key]
    delete held[key]
  }
  fflush()
}

END { for (key in held) printf "%s", held[key] }
