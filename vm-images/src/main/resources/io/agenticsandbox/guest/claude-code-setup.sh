#!/bin/sh
# Runs as root inside the claude-code image, after its packages are installed.
set -eu
version=2.1.358
# Each hash is the package's dist.integrity, in hex.
case $(dpkg --print-architecture) in
  amd64)
    package=claude-code-linux-x64
    sha512=849ceaecafa85b02d901ee95969080be4d961376502b26f34af7811376bef550f920240792873e279c2ed5a89a6c9b9369f308987112f62f4241823a2df17528
    ;;
  arm64)
    package=claude-code-linux-arm64
    sha512=620a7a730050aee0e000124c1ae36a53dbf30647b4e936365e74ba4d6afeecb8107e2292070aabad3166282202755411648c35f99f0e4e8c4032abd4abe71a12
    ;;
  *)
    echo "Claude Code runs only on amd64 and arm64." >&2
    exit 1
    ;;
esac

# The builder fills /download with the host's registry and authorities. They serve this download alone.
cd /download
cat /etc/ssl/certs/ca-certificates.crt >>authorities.pem
curl --fail --silent --show-error --location --retry 3 --cacert authorities.pem --output package.tgz \
  "$(cat npm-registry)/@anthropic-ai/$package/-/$package-$version.tgz"
echo "$sha512  package.tgz" | sha512sum --check
tar --extract --no-same-owner --file package.tgz
install -d /usr/local/share/claude-code
install -m 644 package/LICENSE.md /usr/local/share/claude-code
mv package/claude /usr/local/bin/claude
chmod 755 /usr/local/bin/claude
cd /
