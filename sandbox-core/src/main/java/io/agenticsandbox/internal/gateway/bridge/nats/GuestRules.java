package io.agenticsandbox.internal.gateway.bridge.nats;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Publish;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Subscribe;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What a guest may say in a well-formed operation. */
final class GuestRules {
    // Three of these and two prefixes fit in the 4096 bytes that nats-server allows a line.
    private static final int MAX_NAME_LENGTH = 1024;
    private static final Pattern STATUS_LINE = Pattern.compile("NATS/1\\.0( [\\x20-\\x7e]*)?");
    private static final Pattern HEADER_LINE = Pattern.compile("([\\x21-\\x39\\x3b-\\x7e]+):[^\\r\\n]*");
    private static final Pattern LINE_END = Pattern.compile("\r\n");
    private static final Set<String> HARMLESS_RESERVED_HEADERS =
            Set.of("nats-msg-id", "nats-service-error", "nats-service-error-code");

    private GuestRules() {}

    static void check(Publish publish) throws Violation {
        checkSubject(publish.subject(), false);
        if (!publish.replyTo().isEmpty()) {
            checkSubject(publish.replyTo(), false);
        }
        if (publish.content().hasHeaders()) {
            checkHeaders(new String(publish.content().headers(), ISO_8859_1));
        }
    }

    static void check(Subscribe subscribe) throws Violation {
        checkSubject(subscribe.subject(), true);
        checkLength(subscribe.queue());
        checkLength(subscribe.subscription());
    }

    private static void checkSubject(String subject, boolean takesWildcards) throws Violation {
        checkLength(subject);
        List<String> tokens = List.of(subject.split("\\.", -1));
        if (tokens.contains("") || tokens.subList(0, tokens.size() - 1).contains(">")) {
            throw new Violation("Invalid Subject", "no token may be empty, and > comes last");
        }
        if (!takesWildcards && (tokens.contains("*") || tokens.contains(">"))) {
            throw new Violation("Invalid Publish Subject", "only subscriptions take wildcards");
        }
    }

    private static void checkLength(String name) throws Violation {
        if (name.length() > MAX_NAME_LENGTH) {
            throw new Violation(
                    "Maximum Control Line Exceeded",
                    "a subject, queue or subscription id may have " + MAX_NAME_LENGTH + " bytes");
        }
    }

    private static void checkHeaders(String block) throws Violation {
        Iterator<String> lines = LINE_END.splitAsStream(block).iterator();
        if (!block.endsWith("\r\n\r\n")
                || !lines.hasNext()
                || !STATUS_LINE.matcher(lines.next()).matches()) {
            throw Violation.malformed("headers start with NATS/1.0 and end with an empty line");
        }
        while (lines.hasNext()) {
            Matcher header = HEADER_LINE.matcher(lines.next());
            if (!header.matches()) {
                throw Violation.malformed("a header is one line of NAME: VALUE");
            }
            // Servers obey these: Nats-Trace-Dest publishes to any subject, and Nats-Rollup empties a stream.
            String name = header.group(1).toLowerCase(Locale.ROOT);
            if (name.startsWith("nats-") && !HARMLESS_RESERVED_HEADERS.contains(name)) {
                throw new Violation("Reserved Header", "give your header a name that does not start with Nats-");
            }
        }
    }
}
