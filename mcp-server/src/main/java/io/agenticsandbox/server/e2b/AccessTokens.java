package io.agenticsandbox.server.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.Sandboxes;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.Tokens;
import io.agenticsandbox.schema.Json;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * The tokens that E2B's SDKs use to access one sandbox. A token is the id of the requesting API key plus an HMAC of
 * the key id and the sandbox id. Tokens need no storage, and stop working when the API key is revoked.
 */
final class AccessTokens {
    private static final String OPERATOR = "operator";
    private static final String ALGORITHM = "HmacSHA256";

    /** The kind of token. Only the interpreter accepts a traffic token. */
    enum Kind {
        ENVD,
        TRAFFIC
    }

    /** A sandbox's id with its envd token. */
    record Issued(String sandbox, String token) {}

    private final Tokens tenants;
    private final SecretKeySpec key;
    private final String operatorToken;

    /** The tokens of running sandboxes. A signed link names no sandbox, so its signature is matched against these. */
    private final Map<String, Set<String>> inUse = new ConcurrentHashMap<>();

    AccessTokens(Sandboxes sandboxes, String secret, String operatorToken) {
        this.tenants = sandboxes.tokens();
        this.key = new SecretKeySpec(secret.getBytes(UTF_8), ALGORITHM);
        this.operatorToken = operatorToken;
        sandboxes.listen(event -> {
            if (event.type().matches("sandbox\\.(deleted|stopped|suspended)")) {
                event.sandbox().ifPresent(inUse::remove);
            }
        });
    }

    String issue(Kind kind, String sandbox, Tenant tenant) {
        return sign(kind, sandbox, tenant.tokenId().orElse(OPERATOR));
    }

    /** Enables signed links for a running sandbox. */
    void allowSignedLinks(String sandbox, Tenant tenant) {
        inUse.computeIfAbsent(sandbox, any -> ConcurrentHashMap.newKeySet()).add(issue(Kind.ENVD, sandbox, tenant));
    }

    Optional<Tenant> verify(Kind kind, String sandbox, String token) {
        String keyId = token.substring(0, Math.max(0, token.indexOf('.')));
        if (!isEqual(token, sign(kind, sandbox, keyId))) {
            return Optional.empty();
        }
        return keyId.equals(OPERATOR) ? Optional.of(Tenant.OPERATOR) : tenants.findActive(keyId);
    }

    /** The signature is a hash of the prefix, the token and the suffix. */
    Optional<Issued> findSigner(String signature, String prefix, String suffix) {
        return inUse.entrySet().stream()
                .flatMap(sandbox -> sandbox.getValue().stream().map(token -> new Issued(sandbox.getKey(), token)))
                .filter(issued -> isEqual(
                        signature,
                        "v1_"
                                + Base64.getEncoder()
                                        .withoutPadding()
                                        .encodeToString(sha256(prefix + issued.token() + suffix))))
                .findFirst();
    }

    private String sign(Kind kind, String sandbox, String keyId) {
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(key);
            return keyId + "."
                    + HexFormat.of()
                            .formatHex(mac.doFinal(Json.bytes(List.of(
                                    kind.name(), sandbox, keyId, keyId.equals(OPERATOR) ? operatorToken : ""))));
        } catch (GeneralSecurityException e) {
            throw new AssertionError(e);
        }
    }

    private static byte[] sha256(String text) {
        try {
            return MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8));
        } catch (GeneralSecurityException e) {
            throw new AssertionError(e);
        }
    }

    private static boolean isEqual(String given, String expected) {
        return MessageDigest.isEqual(given.getBytes(UTF_8), expected.getBytes(UTF_8));
    }
}
