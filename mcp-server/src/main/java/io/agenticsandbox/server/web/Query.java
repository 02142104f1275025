package io.agenticsandbox.server.web;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.SandboxException;
import jakarta.servlet.http.HttpServletRequest;
import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** A request's query alone: getParameter would swallow a body that curl sent as a form. */
public final class Query {
    private Query() {}

    /** A name without a value is true. */
    public static Map<String, List<String>> of(HttpServletRequest request) {
        Map<String, List<String>> query = new LinkedHashMap<>();
        try {
            Stream.of(requireNonNullElse(request.getQueryString(), "").split("&"))
                    .filter(pair -> !pair.isEmpty())
                    .map(pair -> pair.split("=", 2))
                    .forEach(pair -> query.computeIfAbsent(URLDecoder.decode(pair[0], UTF_8), name -> new ArrayList<>())
                            .add(pair.length == 1 ? "true" : URLDecoder.decode(pair[1], UTF_8)));
        } catch (IllegalArgumentException e) {
            throw new SandboxException(INVALID_ARGUMENT, "The query is not URL-encoded. Encode it.", e);
        }
        return query;
    }

    /** The first value that is not empty. */
    public static Optional<String> parameter(HttpServletRequest request, String name) {
        return of(request).getOrDefault(name, List.of()).stream()
                .filter(value -> !value.isEmpty())
                .findFirst();
    }
}
