package io.agenticsandbox.internal.policy;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.SandboxException;
import java.text.Normalizer;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Limits the HTTP requests to a host. Servers differ in how they decode a path, so a path is compared as it was sent,
 * and is refused if any decoding could lead to a parent directory.
 *
 * @param methods empty for any method. GET includes HEAD.
 * @param path the segments, or empty for any path. A star matches one segment, and a final star matches the rest.
 */
public record RequestRule(Set<String> methods, List<String> path) {
    static final RequestRule ANY = new RequestRule(Set.of(), List.of());
    private static final String STAR = "*";
    private static final Set<String> METHODS = Set.of("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS");
    private static final Pattern ESCAPE = Pattern.compile("%([0-9A-Fa-f]{2})");
    private static final Pattern SEPARATORS = Pattern.compile("[/\\\\;?#]");
    /** Some servers drop spaces around a segment, so ".. " counts as "..". */
    private static final Pattern DOT_SEGMENT = Pattern.compile("[ +]*\\.[. +]*");

    private static final Pattern FORBIDDEN = Pattern.compile("[\\p{C}\\uFFFD]|%[uU][0-9A-Fa-f]{4}");
    private static final int MAX_DECODINGS = 3;

    /** The path is empty, or starts with a slash. */
    static RequestRule parse(List<String> methods, String path) {
        Set<String> names = new TreeSet<>();
        methods.forEach(method -> names.add(method.toUpperCase(Locale.ROOT)));
        List<String> segments = path.isEmpty() || path.equals("/*") ? List.of() : segmentsOf(path);
        if (!METHODS.containsAll(names)
                || !segments.stream().allMatch(segment -> segment.matches("\\*|[\\w.~@:+=%-]*"))
                || path.contains("//")
                || !isUnambiguous(path)) {
            throw new SandboxException(
                    INVALID_ARGUMENT,
                    "A host pattern takes HTTP methods before the host, and a path after it in which a * is a whole segment, as in \"GET api.github.com/repos/acme/*\".");
        }
        return new RequestRule(names, segments);
    }

    boolean allowsAll() {
        return methods.isEmpty() && path.isEmpty();
    }

    /** The target is a path, perhaps with a query. */
    public boolean permits(String method, String target) {
        if (!permitsMethod(method)) {
            return false;
        }
        String sent = target.split("\\?", 2)[0];
        return path.isEmpty()
                || (sent.startsWith("/") && !target.contains("#") && isUnambiguous(sent) && matches(segmentsOf(sent)));
    }

    /** Whether this permits every request that the other does. */
    boolean covers(RequestRule other) {
        boolean coversMethods = methods.isEmpty()
                || (!other.methods.isEmpty() && other.methods.stream().allMatch(this::permitsMethod));
        return coversMethods
                && (path.isEmpty()
                        || (!other.path.isEmpty() && (isPrefix() || !other.isPrefix()) && matches(other.path)));
    }

    /** Formats the rule with this host, in the syntax that the parser accepts. */
    String around(String host) {
        return Stream.concat(methods.stream(), Stream.of(host)).collect(Collectors.joining(" "))
                + (path.isEmpty() ? "" : "/" + String.join("/", path));
    }

    private boolean permitsMethod(String method) {
        return methods.isEmpty() || methods.contains(method) || (method.equals("HEAD") && methods.contains("GET"));
    }

    private boolean isPrefix() {
        return path.getLast().equals(STAR);
    }

    private boolean matches(List<String> segments) {
        if (isPrefix() ? segments.size() < path.size() : segments.size() != path.size()) {
            return false;
        }
        return IntStream.range(0, isPrefix() ? path.size() - 1 : path.size())
                .allMatch(index -> path.get(index).equals(STAR)
                        ? isOneSegment(segments.get(index))
                        : path.get(index).equals(segments.get(index)));
    }

    private static boolean isOneSegment(String segment) {
        return decodings(segment)
                .noneMatch(text -> text.isBlank() || SEPARATORS.matcher(text).find());
    }

    private static boolean isUnambiguous(String path) {
        List<String> forms = decodings(path).toList();
        return path.matches("[\\x21-\\x7e]*")
                && !ESCAPE.matcher(forms.getLast()).find()
                && forms.stream()
                        .noneMatch(text -> FORBIDDEN.matcher(text).find()
                                || SEPARATORS.splitAsStream(text).anyMatch(DOT_SEGMENT.asMatchPredicate()));
    }

    /**
     * Returns the text, and its form after each successive decoding by a proxy. NFKC turns look-alike characters into
     * dots and slashes.
     */
    public static Stream<String> decodings(String text) {
        return Stream.iterate(text, form -> Normalizer.normalize(decode(form), Normalizer.Form.NFKC))
                .limit(MAX_DECODINGS + 1);
    }

    /** Unlike URLDecoder, keeps a percent sign that does not start an escape. */
    private static String decode(String text) {
        String bytes = ESCAPE.matcher(new String(text.getBytes(UTF_8), ISO_8859_1))
                .replaceAll(
                        escape -> Matcher.quoteReplacement(Character.toString(Integer.parseInt(escape.group(1), 16))));
        return new String(bytes.getBytes(ISO_8859_1), UTF_8);
    }

    private static List<String> segmentsOf(String path) {
        return List.of(path.substring(1).split("/", -1));
    }
}
