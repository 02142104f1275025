package io.agenticsandbox.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.Tenant;
import io.agenticsandbox.Tokens;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Who may talk to the server.
 *
 * @param token the operator's; empty for --no-auth
 * @param hostNames the names, besides localhost and plain addresses, by which clients reach it
 */
public record AccessPolicy(Optional<String> token, List<String> hostNames) {
    private static final Pattern ADDRESS = Pattern.compile("\\d{1,3}(\\.\\d{1,3}){3}|\\[[0-9a-f:.]+]");
    private static final String BEARER = "Bearer ";
    private static final String E2B_PREFIX = "e2b_";
    private static final String OWN_PREFIX = "asb_";

    /** DNS rebinding needs a name that the attacker controls, so addresses are safe. */
    boolean allowsHost(@Nullable String header) {
        String host = String.valueOf(header).toLowerCase(Locale.ROOT).replaceFirst(":\\d+$", "");
        return host.equals("localhost")
                || ADDRESS.matcher(host).matches()
                || hostNames.stream().anyMatch(host::equalsIgnoreCase);
    }

    /** Checks the Origin header. Only browsers send it, and only the server's own pages may call the server. */
    boolean allowsOrigin(@Nullable String origin, String host) {
        return origin == null
                || origin.equalsIgnoreCase("http://" + host)
                || origin.equalsIgnoreCase("https://" + host);
    }

    /** Returns the caller's tenant, or empty if the header has neither the operator's token nor a tenant's token. */
    Optional<Tenant> identify(@Nullable String header, Tokens tenants) {
        return identifyToken(
                Optional.ofNullable(header)
                        .filter(text -> text.regionMatches(true, 0, BEARER, 0, BEARER.length()))
                        .map(text -> text.substring(BEARER.length()).strip())
                        .orElse(""),
                tenants);
    }

    /** A token may be in the form of {@link #inE2bForm}. */
    Optional<Tenant> identifyToken(String shown, Tokens tenants) {
        if (token.isPresent()
                && Stream.of(token.get(), inE2bForm(token.get()))
                        .anyMatch(own -> MessageDigest.isEqual(shown.getBytes(UTF_8), own.getBytes(UTF_8)))) {
            return Optional.of(Tenant.OPERATOR);
        }
        return Optional.of(shown)
                .filter(text -> !text.isEmpty())
                .flatMap(text -> tenants.verify(text.replaceFirst("^" + E2B_PREFIX, OWN_PREFIX)))
                .or(() -> token.isEmpty() ? Optional.of(Tenant.OPERATOR) : Optional.empty());
    }

    /** Encodes a token for older E2B SDKs, which accept only this prefix followed by hexadecimal digits. */
    public static String inE2bForm(String token) {
        String digits = token.replaceFirst("^(" + OWN_PREFIX + "|" + E2B_PREFIX + ")", "");
        return E2B_PREFIX
                + (digits.matches("[0-9a-f]+") ? digits : HexFormat.of().formatHex(token.getBytes(UTF_8)));
    }

    @Override
    public String toString() {
        return "AccessPolicy" + hostNames;
    }
}
