#!/bin/sh
# Runs as root inside an Ubuntu image, before common-setup.sh.
set -eu
# Docker's image of 24.04 has given the sandbox's user id to this account.
if id ubuntu >/dev/null 2>&1; then
  userdel --remove ubuntu
fi
