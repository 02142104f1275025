#!/bin/sh
# Runs as root inside the base image, after its packages are installed.
set -eu
useradd --uid 1000 --user-group --create-home --skel /dev/null --shell /bin/bash sandbox
install -d -o sandbox -g sandbox /workspace
git config --system user.name sandbox
git config --system user.email sandbox@localhost
git config --system init.defaultBranch main
rm -rf /var/lib/apt/lists/* /var/cache/apt/* /usr/share/doc/* /usr/share/man/* /usr/share/locale/*
