#!/bin/sh
# Runs as root inside the browser image, after its packages are installed.
set -eu
# The builder fills /download with the host's index and authorities. They serve this download alone.
cd /download
cat /etc/ssl/certs/ca-certificates.crt >>authorities.pem
cat >requirements.txt <<'END'
playwright==1.66.1 \
  --hash=sha256:e7914239af3b60589b8f6c19ee6fb04a9d65ee094d1be30e7e839f5e71440aa7 \
  --hash=sha256:097918a80904f811c6a7c1f192b6e43c08a9dbd1aa9e9a1c47c0e281659ddc46
END
REQUESTS_CA_BUNDLE=authorities.pem python3 -m pip --isolated install --break-system-packages --no-cache-dir \
  --no-deps --require-hashes --index-url "$(cat pip-index)" --requirement requirements.txt
cd /

# Playwright names the path of each browser that it lacks. Debian's Chromium is linked there.
PLAYWRIGHT_BROWSERS_PATH=/opt/playwright python3 - <<'END'
import os, re
from playwright.sync_api import Error, sync_playwright

with sync_playwright() as playwright:
    for headless in (True, False):
        try:
            playwright.chromium.launch(headless=headless)
        except Error as error:
            path = re.search(r"Executable doesn't exist at (\S+)", error.message)[1]
            os.makedirs(os.path.dirname(path))
            os.symlink("/usr/bin/chromium", path)
END
# The Python package holds the Node library too.
mkdir /node_modules
for name in playwright playwright-core; do
  ln -s /usr/local/lib/python3*/dist-packages/playwright/driver/package /node_modules/$name
done
