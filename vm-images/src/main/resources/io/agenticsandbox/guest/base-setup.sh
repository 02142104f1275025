#!/bin/sh
# Runs as root inside the base and browser images, after their packages are installed.
set -eu
echo 'en_US.UTF-8 UTF-8' >/etc/locale.gen
locale-gen
