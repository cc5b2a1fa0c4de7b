#!/bin/sh
# usage: inspect_library.sh HEADER LIBRARY NM OBJDUMP
set -eu

declared=$(sed -n 's/^STREW_API .*[ *]\(strew_[a-z_]*\)(.*/\1/p' "$1" | sort)
exported=$("$3" -D --defined-only "$2" | awk '{print $3}' | sort)
if [ -z "$declared" ] || [ "$declared" != "$exported" ]; then
  echo "declared or exported, but not both:"
  printf '%s\n%s\n' "$declared" "$exported" | sort | uniq -u
  exit 1
fi

# A compiler may fuse even when told not to, and in kernels that this CPU cannot run.
"$4" -d --no-show-raw-insn "$2" | awk '
  /^[0-9a-f]+ </ { name = $2 }
  $2 ~ /^(vfn?m(add|sub)|fn?m(add|sub)|fc?ml[as])/ { print "fused multiply-add in", name, $2; bad = 1 }
  END { exit bad || name == "" }'
