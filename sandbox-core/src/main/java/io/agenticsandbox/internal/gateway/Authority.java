package io.agenticsandbox.internal.gateway;

import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.net.Destination;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.os.net.SocketDuplex;
import io.agenticsandbox.internal.os.net.Trust;
import java.io.IOException;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.PublicKey;
import java.security.cert.Certificate;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManager;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.ExtendedKeyUsage;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.KeyPurposeId;
import org.bouncycastle.asn1.x509.KeyUsage;
import org.bouncycastle.cert.X509v3CertificateBuilder;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509ExtensionUtils;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/**
 * The certificate authority that terminates TLS for hosts that have secrets or request rules. Its key exists only in this process's
 * memory, and only sandboxes trust it.
 */
final class Authority {
    private static final X500Name NAME = new X500Name("CN=agentic-sandbox gateway");
    private static final int MAX_CACHED = 256;

    private final KeyPair keys;
    private final KeyPair hostKeys;
    private final X509Certificate certificate;
    private final Map<String, SSLContext> byHost = new ConcurrentHashMap<>();

    Authority() {
        try {
            KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
            generator.initialize(256);
            keys = generator.generateKeyPair();
            hostKeys = generator.generateKeyPair();
            certificate = sign(draft(NAME, keys.getPublic(), Duration.ofDays(3650))
                    .addExtension(Extension.basicConstraints, true, new BasicConstraints(0))
                    .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.keyCertSign | KeyUsage.cRLSign)));
        } catch (GeneralSecurityException | IOException e) {
            throw new IllegalStateException("the gateway's authority cannot be made", e);
        }
    }

    String asPem() {
        return Trust.pem(certificate);
    }

    /** Accepts a client's TLS handshake with a certificate for the destination host. */
    Duplex accept(Duplex client, Destination destination) throws IOException {
        if (byHost.size() > MAX_CACHED) {
            byHost.clear();
        }
        SSLContext context = byHost.computeIfAbsent(destination.host(), host -> contextFor(destination));
        SSLSocket tls = (SSLSocket) context.getSocketFactory().createSocket(SocketDuplex.asSocket(client), null, true);
        tls.startHandshake();
        return SocketDuplex.layered(tls, client);
    }

    private SSLContext contextFor(Destination destination) {
        try {
            GeneralName name = new GeneralName(
                    destination.isAddress() ? GeneralName.iPAddress : GeneralName.dNSName, destination.host());
            X509Certificate own = sign(draft(
                            new X500Name("CN=agentic-sandbox host"), hostKeys.getPublic(), Duration.ofDays(397))
                    .addExtension(Extension.subjectAlternativeName, false, new GeneralNames(name))
                    .addExtension(
                            Extension.extendedKeyUsage, false, new ExtendedKeyUsage(KeyPurposeId.id_kp_serverAuth)));
            KeyStore store = KeyStore.getInstance("JKS");
            store.load(null, null);
            store.setKeyEntry("host", hostKeys.getPrivate(), new char[0], new Certificate[] {own});
            KeyManagerFactory managers = KeyManagerFactory.getInstance("SunX509");
            managers.init(store, new char[0]);
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(managers.getKeyManagers(), new TrustManager[0], null);
            return context;
        } catch (GeneralSecurityException | IOException e) {
            throw new IllegalStateException("no certificate can be made for " + destination.host(), e);
        }
    }

    /** Python 3.13 requires both key identifier extensions. */
    @SuppressWarnings("JavaUtilDate") // Bouncy Castle takes nothing else.
    private X509v3CertificateBuilder draft(X500Name subject, PublicKey key, Duration lifetime)
            throws GeneralSecurityException, IOException {
        Instant start = Instant.now().minus(Duration.ofDays(1));
        JcaX509ExtensionUtils identifiers = new JcaX509ExtensionUtils();
        return new JcaX509v3CertificateBuilder(
                        NAME,
                        new BigInteger(Ids.randomHex(16), 16),
                        Date.from(start),
                        Date.from(start.plus(lifetime)),
                        subject,
                        key)
                .addExtension(Extension.subjectKeyIdentifier, false, identifiers.createSubjectKeyIdentifier(key))
                .addExtension(
                        Extension.authorityKeyIdentifier,
                        false,
                        identifiers.createAuthorityKeyIdentifier(keys.getPublic()));
    }

    private X509Certificate sign(X509v3CertificateBuilder draft) throws GeneralSecurityException {
        try {
            return new JcaX509CertificateConverter()
                    .getCertificate(
                            draft.build(new JcaContentSignerBuilder("SHA256withECDSA").build(keys.getPrivate())));
        } catch (OperatorCreationException e) {
            throw new GeneralSecurityException(e);
        }
    }
}
