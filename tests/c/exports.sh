#!/bin/sh
# usage: exports.sh HEADER LIBRARY. The library must export the header's functions, and no more.
set -eu
declared=$(sed -n 's/^STREW_API .*[ *]\(strew_[a-z_]*\)(.*/\1/p' "$1" | sort)
exported=$(nm -D --defined-only "$2" | awk '{print $3}' | sort)
[ -n "$declared" ] && [ "$declared" = "$exported" ] && exit 0
echo "declared or exported, but not both:"
printf '%s\n%s\n' "$declared" "$exported" | sort | uniq -u
exit 1
