# shellcheck shell=bash
# Sourced by the scripts of this folder.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=$checkout/.tools
# Debian leaves dockerd's folder out of an ordinary user's PATH.
PATH=$PATH:/usr/sbin:/sbin
# A test JVM ends before the optimising compiler repays the core that it takes.
# shellcheck disable=SC2034 # The scripts that source this file use it.
short_run_jvm_options="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"

say() {
  printf '%s\n' "$*" >&2
}

fail() {
  say "$@"
  exit 1
}

docker_answers() {
  # A stuck engine accepts the connection and never replies. macOS has no `timeout`.
  if command -v timeout >/dev/null; then
    timeout 20 docker version >/dev/null 2>&1
  else
    docker version >/dev/null 2>&1
  fi
}

# Succeeds when as_root may be used for the purpose given. Only a person at a terminal is asked.
obtain_root() {
  local answer
  ((EUID != 0)) || return 0
  if ! command -v sudo >/dev/null; then
    say "Root is needed to $1, and there is no sudo."
    return 1
  elif [[ ${CI-} == true ]]; then
    sudo -n true
  elif [[ -t 0 ]]; then
    read -r -p "Use sudo to $1? [y/N] " answer && [[ $answer == [yY]* ]] && sudo true
  else
    say "Root is needed to $1, and there is no terminal to ask on."
    return 1
  fi
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo -n "$@"; fi
}

ruff() {
  "$tools/lint/bin/ruff" "$@"
}
