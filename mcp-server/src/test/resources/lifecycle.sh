#!/bin/sh
# Usage: lifecycle.sh URL TOKEN. A sandbox's whole life from curl alone. Prints each status and body.
set -eu
url=$1 token=$2

api() {
  path=$1
  shift
  curl --silent --show-error --noproxy '*' --write-out '%{http_code}\n' -H "Authorization: Bearer $token" "$url/api/v1$path" "$@"
}

api /sandboxes -d '{"name": "by-curl", "labels": {"via": "curl"}, "spec": {"env": {"STAGE": "test"}}}'
api '/sandboxes/by-curl/wait?state=running&timeout=600'
echo 'one two' | api '/sandboxes/by-curl/files?path=a%20b.txt' -T -
api /sandboxes/by-curl/exec -d '{"command": ["wc", "-w", "a b.txt"]}'
api /sandboxes/by-curl/code -d '{"code": "import os; os.environ[\"STAGE\"]"}'
api '/sandboxes?label=via=curl'
api /sandboxes/by-curl -X PATCH -d '{"labels": {"via": "patch"}, "idle_timeout": "10m"}'
api /sandboxes/by-curl/stop -X POST
api /sandboxes/by-curl/stop -X POST
api /sandboxes/by-curl/start -X POST
api '/sandboxes/by-curl/files?path=a%20b.txt'
api '/sandboxes/by-curl/logs?since=1h'
api /sandboxes/by-curl -X DELETE
api /sandboxes/by-curl
