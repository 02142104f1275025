package io.agenticsandbox.server.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.agenticsandbox.schema.InvalidValueException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.openssl.PEMKeyPair;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.openssl.jcajce.JcaPEMKeyConverter;
import org.eclipse.jetty.util.ssl.SslContextFactory;

/** The server's certificate and key, from PEM files as certificate authorities issue them. */
public record Tls(Path chain, Path key) {
    /** A dummy password: the key store exists only in memory. */
    private static final String PASSWORD = "unused";

    SslContextFactory.Server load() {
        try (InputStream certificates = Files.newInputStream(chain)) {
            Certificate[] all = CertificateFactory.getInstance("X.509")
                    .generateCertificates(certificates)
                    .toArray(Certificate[]::new);
            PrivateKey secret = readKey();
            if (all.length == 0 || !belongTogether(secret, all[0])) {
                throw new IOException("the key is not that of the first certificate");
            }
            KeyStore store = KeyStore.getInstance("PKCS12");
            store.load(null, null);
            store.setKeyEntry("server", secret, PASSWORD.toCharArray(), all);
            SslContextFactory.Server tls = new SslContextFactory.Server();
            tls.setKeyStore(store);
            tls.setKeyStorePassword(PASSWORD);
            return tls;
        } catch (IOException | GeneralSecurityException e) {
            throw new InvalidValueException("--tls-cert " + chain + " and --tls-key " + key + " cannot be used (" + e
                    + "). Pass a PEM chain and its unencrypted key.");
        }
    }

    private PrivateKey readKey() throws IOException {
        try (PEMParser blocks = new PEMParser(Files.newBufferedReader(key, ISO_8859_1))) {
            for (Object block = blocks.readObject(); block != null; block = blocks.readObject()) {
                if ((block instanceof PEMKeyPair pair ? pair.getPrivateKeyInfo() : block)
                        instanceof PrivateKeyInfo info) {
                    return new JcaPEMKeyConverter().getPrivateKey(info);
                }
            }
        }
        throw new IOException("the file holds no unencrypted key");
    }

    /** Whether the key matches the certificate. With a mismatch, the server would start but fail every handshake. */
    private static boolean belongTogether(PrivateKey secret, Certificate certificate) throws GeneralSecurityException {
        Signature signature = Signature.getInstance(
                switch (secret.getAlgorithm()) {
                    case "RSA" -> "SHA256withRSA";
                    case "EC", "ECDSA" -> "SHA256withECDSA";
                    default -> secret.getAlgorithm();
                });
        signature.initSign(secret);
        byte[] signed = signature.sign();
        signature.initVerify(certificate.getPublicKey());
        return signature.verify(signed);
    }
}
