# Waits for the end of its input, then ends a server and all that it started.
trap '' HUP INT TERM
PATH=/usr/bin:/bin:$PATH
read -r server
read -r _

# Descriptor 3 holds the server's input open until now, so that its descendants
# can still be traced, even those that left the process group.
family="$server $(ps -A -o pid= -o ppid= -o pgid= | awk -v watcher=$$ -v server="$server" '
  { parent[$1] = $2; if ($3 == watcher || $1 == server) ours[$1] = 1 }
  END {
    for (grew = 1; grew;) {
      grew = 0
      for (pid in parent) if (!(pid in ours) && (parent[pid] in ours)) ours[pid] = grew = 1
    }
    for (pid in ours) if (pid != watcher) print pid
  }')"
exec 3>&-

await() {
  for _ in "$@"; do
    left=
    for pid in $family; do kill -0 "$pid" && left="$left $pid"; done
    family=$left
    [ -z "$family" ] && return
    sleep 0.1
  done
}
await 1 2 3
kill -s TERM $family 0
await 1 2 3 4 5 6 7
kill -s KILL $family 0
