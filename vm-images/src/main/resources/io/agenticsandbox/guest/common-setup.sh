#!/bin/sh
# Runs last, as root, inside each of the project's images that a sandbox can run on.
set -eu
useradd --uid 1000 --user-group --create-home --skel /dev/null --shell /bin/bash sandbox
install -d -o sandbox -g sandbox /workspace
git config --system user.name sandbox
git config --system user.email sandbox@localhost
git config --system init.defaultBranch main
# Debian's profile would replace PATH in a login shell.
sed -i '/^if .*id -u.* -eq 0/,/^fi/d' /etc/profile

# /.sandbox holds the agent's own Python and programs, with their own loader and libraries. Sandboxes
# get it read-only, so it works whatever the image holds and whatever root removes.
tools=/.sandbox
mkdir -p $tools/bin $tools/lib $tools/path
python=$(basename "$(readlink -f /usr/bin/python3)")
cp -a "/usr/lib/$python" $tools/lib/
cd "$tools/lib/$python"
rm -rf asyncio config-* ensurepip lib2to3 pydoc_data sitecustomize.py test unittest venv
cd lib-dynload
rm -f _curses* _dbm* _hashlib* _sqlite3* _ssl* _test* readline* xx*
cd /
for program in cat chmod chown cp find head ln mkdir mktemp python3 rm sh sleep sync tar; do
  cp -L "$(command -v $program)" $tools/bin/
done
ldd $tools/bin/* "$tools/lib/$python"/lib-dynload/*.so | awk '$2 == "=>" { print $3 }' | sort -u |
  xargs cp -L -t $tools/lib
cp -L "$(patchelf --print-interpreter /bin/sh)" $tools/lib/ld.so
for program in "$tools"/bin/*; do
  # In two runs, because older versions damage a program when they do both at once.
  patchelf --set-interpreter $tools/lib/ld.so "$program"
  patchelf --force-rpath --set-rpath $tools/lib "$program"
done
$tools/bin/python3 -I -S -c 'import ctypes, json, sys; assert sys.prefix == "/.sandbox"'
dpkg --purge patchelf

# The agent supplies the code, so that a change to it makes no new image.
cat >$tools/path/sudo <<'END'
#!/.sandbox/bin/python3 -ISB
exec(open("/dev/shm/.agent/sudo_client.py").read())
END
chmod 755 $tools/path/sudo
ln -s $tools/path/sudo /usr/local/bin/sudo

rm -rf /download /var/lib/apt/lists/* /var/cache/apt/* /usr/share/doc/* /usr/share/man/* /usr/share/locale/*
