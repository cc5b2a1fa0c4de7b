#!/bin/bash
# usage: check_manual.sh HEADER PAGE
# The page must show the prototype of every function in the header, and no other.
set -euo pipefail

prototypes() {
  awk '
    /^(STREW_API )?(const|void|int64_t|strew_status) [a-z_ *]*strew_[a-z_]*\(/ { inside = 1 }
    inside { text = text " " $0 }
    inside && /;/ { gsub(/ +(STREW_API )?/, " ", text); print text; text = ""; inside = 0 }
  ' "$1" | sort
}

[ "$(prototypes "$1" | wc -l)" = "$(grep -c '^STREW_API' "$1")" ]
diff <(prototypes "$1") <(prototypes "$2")
