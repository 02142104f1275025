package io.agenticsandbox.server.http;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.server.mcp.LegacyEra;
import io.agenticsandbox.server.mcp.Message;
import io.agenticsandbox.server.mcp.RpcError;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Base64;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** From revision 2026-07-28, headers repeat parts of the body for proxies to act on, and must agree with it. */
final class ModernHeaders {
    static final String VERSION = "MCP-Protocol-Version";
    private static final Pattern ENCODED = Pattern.compile("=\\?base64\\?(.*)\\?=");
    private static final Map<String, String> NAMED_BY =
            Map.of("tools/call", "name", "prompts/get", "name", "resources/read", "uri");

    private ModernHeaders() {}

    static boolean isModern(HttpServletRequest request, Message message) {
        String version = request.getHeader(VERSION);
        return message.isModern() || (version != null && !LegacyEra.VERSIONS.contains(version));
    }

    static Optional<RpcError> check(HttpServletRequest request, Message message) {
        Map<String, String> expected = new LinkedHashMap<>();
        message.modernVersion().ifPresent(version -> expected.put(VERSION, version));
        expected.put("Mcp-Method", message.method());
        Optional.ofNullable(NAMED_BY.get(message.method()))
                .flatMap(message.params()::string)
                .ifPresent(name -> expected.put("Mcp-Name", name));
        return expected.entrySet().stream()
                .filter(header -> !values(request, header.getKey()).equals(List.of(header.getValue())))
                .findFirst()
                .map(header -> new RpcError(
                        RpcError.HEADER_MISMATCH,
                        INVALID_ARGUMENT,
                        "The header " + header.getKey() + " must be " + InvalidValueException.quote(header.getValue())
                                + ", as in the body."));
    }

    private static List<String> values(HttpServletRequest request, String header) {
        return Collections.list(request.getHeaders(header)).stream()
                .map(ModernHeaders::decode)
                .toList();
    }

    private static String decode(String value) {
        Matcher encoded = ENCODED.matcher(value);
        try {
            return encoded.matches() ? new String(Base64.getDecoder().decode(encoded.group(1)), UTF_8) : value;
        } catch (IllegalArgumentException notBase64) {
            return "";
        }
    }
}
