package io.agenticsandbox.internal.os.net;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.agenticsandbox.SandboxException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collection;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;

/** The authorities that the gateway trusts: the JDK's, the system's, and the operator's extra ones. */
public final class Trust {
    private static final List<Path> SYSTEM_BUNDLES =
            List.of(Path.of("/etc/ssl/certs/ca-certificates.crt"), Path.of("/etc/pki/tls/certs/ca-bundle.crt"));

    private final List<Certificate> extra = new ArrayList<>();
    private @Nullable SSLContext context;

    public Trust(List<Path> files) {
        for (Path file : files) {
            try {
                Collection<? extends Certificate> found = read(file);
                if (found.isEmpty()) {
                    throw new CertificateException("it is empty");
                }
                extra.addAll(found);
            } catch (IOException | CertificateException e) {
                throw new SandboxException(
                        INVALID_ARGUMENT, file + " is no file of PEM certificates (" + e.getMessage() + ").", e);
            }
        }
    }

    /** Re-encodes the certificate, so that a private key in the same file never reaches a sandbox. */
    public static String pem(Certificate certificate) {
        try {
            return "-----BEGIN CERTIFICATE-----\n"
                    + Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(certificate.getEncoded())
                    + "\n-----END CERTIFICATE-----\n";
        } catch (CertificateException e) {
            throw new IllegalStateException(e);
        }
    }

    public String extraAsPem() {
        return extra.stream().map(Trust::pem).collect(Collectors.joining());
    }

    synchronized SSLSocketFactory sockets() throws IOException {
        try {
            if (context == null) {
                TrustManagerFactory managers = TrustManagerFactory.getInstance("PKIX");
                managers.init((KeyStore) null);
                List<Certificate> all = new ArrayList<>(extra);
                X509Certificate[] usual = ((X509TrustManager) managers.getTrustManagers()[0]).getAcceptedIssuers();
                all.addAll(List.of(usual));
                for (Path bundle : SYSTEM_BUNDLES) {
                    all.addAll(Files.isReadable(bundle) ? read(bundle) : List.of());
                }
                KeyStore store = KeyStore.getInstance("PKCS12");
                store.load(null, null);
                for (Certificate certificate : all) {
                    store.setCertificateEntry(Integer.toString(store.size()), certificate);
                }
                managers.init(store);
                context = SSLContext.getInstance("TLS");
                context.init(null, managers.getTrustManagers(), null);
            }
            return context.getSocketFactory();
        } catch (GeneralSecurityException e) {
            throw new IOException("TLS cannot be set up: " + e.getMessage(), e);
        }
    }

    private static Collection<? extends Certificate> read(Path file) throws IOException, CertificateException {
        String blocks = Pattern.compile("(?s)-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----")
                .matcher(Files.readString(file, ISO_8859_1))
                .results()
                .map(MatchResult::group)
                .collect(Collectors.joining("\n"));
        return CertificateFactory.getInstance("X.509")
                .generateCertificates(new ByteArrayInputStream(blocks.getBytes(ISO_8859_1)));
    }
}
