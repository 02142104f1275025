"""Writes the certificates that a sandbox trusts, in the forms that its programs read."""

from __future__ import annotations

import binascii
import os
import struct

_SYSTEM_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")
_JKS_MAGIC = 0xFEEDFEED
_JKS_TRUSTED_CERTIFICATE = 2
# The format's checksum begins with the password, which is Java's usual one, and these words.
_JKS_SALT = "changeit".encode("utf-16-be") + b"Mighty Aphrodite"


def install(path: str, authorities: str, java_options: str) -> str:
    """Adds the certificates to the system's. Returns JAVA_TOOL_OPTIONS; user options win."""
    bundle = authorities.encode()
    for system_path in [name for name in _SYSTEM_BUNDLES if os.path.exists(name)][:1]:
        with open(system_path, "rb") as system:
            bundle = system.read() + b"\n" + bundle
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    for name, content in {
        path: bundle,
        f"{folder}/apt.conf": f'Acquire::https::CaInfo "{path}";\n'.encode(),
        f"{folder}/cacerts": _key_store(bundle),
    }.items():
        with open(name, "wb") as file:
            file.write(content)
    option = f"-Djavax.net.ssl.trustStore={folder}/cacerts"
    return java_options if option in java_options else f"{option} {java_options}".strip()


def _key_store(bundle: bytes) -> bytes:
    """Java reads no PEM file. This is its JKS format, version 2."""
    import hashlib

    entries = []
    for number, block in enumerate(bundle.split(b"-----BEGIN CERTIFICATE-----")[1:]):
        certificate = binascii.a2b_base64(block.partition(b"-----")[0])
        head = struct.pack(">I", _JKS_TRUSTED_CERTIFICATE) + _short(b"%d" % number) + bytes(8)
        entries.append(head + _short(b"X.509") + struct.pack(">I", len(certificate)) + certificate)
    store = struct.pack(">III", _JKS_MAGIC, 2, len(entries)) + b"".join(entries)
    return store + hashlib.sha1(_JKS_SALT + store).digest()


def _short(text: bytes) -> bytes:
    return struct.pack(">H", len(text)) + text
