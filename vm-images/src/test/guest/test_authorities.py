import subprocess
from pathlib import Path

from sandbox_agent.authorities import install


def test_java_reads_the_added_authority_and_the_users_options_stay(tmp_path: Path) -> None:
    new = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=office -keyout {tmp_path}/key"
    pem = subprocess.check_output(new.split(), text=True, stderr=subprocess.DEVNULL)
    java = subprocess.check_output([Path(__file__).parents[4] / "bin/find-java"], text=True).strip()

    options = install(f"{tmp_path}/bundle.pem", pem, "-Xmx1g")

    assert options == f"-Djavax.net.ssl.trustStore={tmp_path}/cacerts -Xmx1g"
    assert install(f"{tmp_path}/bundle.pem", pem, options) == options
    listing = f"{java}/bin/keytool -list -v -storepass changeit -keystore {tmp_path}/cacerts"
    assert "Owner: CN=office" in subprocess.check_output(listing.split(), text=True)
