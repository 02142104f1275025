package io.agenticsandbox.internal.gateway;

import io.agenticsandbox.internal.os.net.Destination;
import io.agenticsandbox.internal.os.net.HttpHead;
import io.agenticsandbox.internal.policy.HostPattern;
import io.agenticsandbox.internal.policy.RequestRule;
import io.agenticsandbox.internal.policy.Rights;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/** Checks an HTTP request to a host that has rules by method or path. */
final class RuleCheck {
    /** Many servers and frameworks let these headers replace the method or the path. */
    private static final Pattern OVERRIDING_HEADER = Pattern.compile(
            "(?i)x.(http.)?method(.override)?|x.(original|rewrite|forwarded).(url|uri|path|prefix|method)");

    private static final Pattern OVERRIDING_PARAMETER =
            Pattern.compile("(?i)[?&;](_|\\.|\\$|x-)?(http[_-]?)?method(-override)?=(post|put|patch|delete)");

    private RuleCheck() {}

    /** Why the request is refused, completing "The network refused the request, because …". */
    static Optional<String> refusalOf(HttpHead request, Destination destination, Rights rights) {
        if (!rights.reaches(destination, request.method(), request.target())) {
            List<HostPattern> allowed = HostPattern.parse(rights.hosts()).stream()
                    .filter(pattern -> pattern.matches(destination, Set.of(destination)))
                    .toList();
            return Optional.of("this sandbox may send only " + allowed + ", with no dot segment in a limited path");
        }
        if (request.headers().stream()
                        .anyMatch(header ->
                                OVERRIDING_HEADER.matcher(header.name()).matches())
                || RequestRule.decodings(request.target())
                        .anyMatch(target -> OVERRIDING_PARAMETER.matcher(target).find())) {
            return Optional.of("a header or a parameter overrides its method or path");
        }
        boolean sendsData = request.first("Transfer-Encoding").isPresent()
                || request.first("Content-Length")
                        .filter(length -> !length.equals("0"))
                        .isPresent()
                || request.first("Upgrade")
                        .filter("websocket"::equalsIgnoreCase)
                        .isPresent();
        if (sendsData
                && request.method().matches("GET|HEAD|OPTIONS")
                && !rights.reaches(destination, "POST", request.target())) {
            return Optional.of("a body or a WebSocket needs a rule that allows POST");
        }
        return Optional.empty();
    }
}
