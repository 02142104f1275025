#!/bin/sh
# Runs as root inside the base and browser images, after their packages are installed.
set -eu
echo 'en_US.UTF-8 UTF-8' >/etc/locale.gen
locale-gen
# matplotlib takes a character that the first font lacks from the next one.
echo 'font.family: sans-serif, WenQuanYi Micro Hei' >>/etc/matplotlibrc
