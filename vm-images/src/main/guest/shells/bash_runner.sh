#!/bin/bash
# The stateful shell. For each line on descriptor 61 it sources the agent's script, with output to
# the pipes that the line names, and reports the exit code on descriptor 62.
# shellcheck disable=SC2317,SC1091,SC2043

# Leaves the user's code from any depth and keeps the shell: before each of its commands, the DEBUG
# trap returns from whichever function or file is running.
__sandbox_abandon() {
  __sandbox_status=$1
  builtin set +e -T
  builtin trap '[[ -z ${BASH_SOURCE[0]-} || ${FUNCNAME[0]-} == __sandbox_* ]] || builtin return 0' DEBUG
}

# One group, so that bash has read all of it before standard input is replaced.
{
  exec </dev/null
  shopt -s expand_aliases
  builtin printf '{}\n' >&62
  while :; do
    builtin trap : INT
    IFS= builtin read -r -u 61 __sandbox_stem || { (($? > 128)) && continue; exit; }
    __sandbox_status=
    builtin trap '__sandbox_abandon 130' INT
    # Under `set -e` a failure ends the call, where it would end the shell.
    builtin trap '__sandbox_failure=$?; [[ $- != *e* || $BASH_SUBSHELL != 0 ]] || __sandbox_abandon $__sandbox_failure' ERR
    builtin set -E
    # An enclosing loop absorbs a stray `break` or `continue` in the user's code.
    for _ in once; do
      builtin source "${__sandbox_stem%/*}/cell-$$.sh" >"$__sandbox_stem.out" 2>"$__sandbox_stem.err" 61<&- 62>&- </dev/null
    done
    __sandbox_status=${__sandbox_status:-$?}
    builtin trap - DEBUG ERR
    builtin set +euxvT +o pipefail
    builtin printf '{"exit_code":%d}\n' "$__sandbox_status" >&62
  done
} >/dev/null 2>&1
