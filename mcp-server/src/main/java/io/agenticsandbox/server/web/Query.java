package io.agenticsandbox.server.web;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.SandboxException;
import jakarta.servlet.http.HttpServletRequest;
import java.net.URLDecoder;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Parses only the query string. getParameter would consume a body that curl sent as a form. */
public final class Query {
    private Query() {}

    /** Parses the query. A parameter without a value counts as true. */
    public static Map<String, List<String>> of(HttpServletRequest request) {
        Map<String, List<String>> query = new LinkedHashMap<>();
        pairs(request)
                .forEach(pair -> query.computeIfAbsent(decode(pair[0]), name -> new ArrayList<>())
                        .add(pair.length == 1 ? "true" : decode(pair[1])));
        return query;
    }

    /** The first value that is not empty. Other parameters are not looked at. */
    public static Optional<String> parameter(HttpServletRequest request, String name) {
        return pairs(request)
                .filter(pair -> pair.length == 2 && pair[0].equals(name) && !pair[1].isEmpty())
                .findFirst()
                .map(pair -> decode(pair[1]));
    }

    private static Stream<String[]> pairs(HttpServletRequest request) {
        return Stream.of(requireNonNullElse(request.getQueryString(), "").split("&"))
                .filter(pair -> !pair.isEmpty())
                .map(pair -> pair.split("=", 2));
    }

    public static String decode(String text) {
        try {
            // URLDecoder would replace malformed UTF-8, so use it only to get the bytes.
            byte[] bytes = URLDecoder.decode(new String(text.getBytes(UTF_8), ISO_8859_1), ISO_8859_1)
                    .getBytes(ISO_8859_1);
            return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
        } catch (CharacterCodingException e) {
            throw new SandboxException(INVALID_ARGUMENT, "The query is not valid UTF-8. Encode it as UTF-8.", e);
        } catch (IllegalArgumentException e) {
            throw new SandboxException(INVALID_ARGUMENT, "The query is not URL-encoded. Encode it.", e);
        }
    }
}
