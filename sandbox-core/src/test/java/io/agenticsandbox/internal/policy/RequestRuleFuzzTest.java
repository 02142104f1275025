package io.agenticsandbox.internal.policy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.testing.FuzzTarget;
import java.text.Normalizer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The input is a request's target. The second model does what servers do: it decodes the path in each of their ways, and resolves it.
 * Whatever a rule permits must end up inside the rule in every one of them.
 */
class RequestRuleFuzzTest extends FuzzTarget {
    private static final Map<String, String> RULES_AS_REGEX = Map.of(
            "/repos/acme/*", "/repos/acme(/.*)?", "/repos/*/issues", "/repos/[^/]+/issues", "/status", "/status");
    private static final List<String> PIECES = List.of(
            "/",
            "/",
            "/",
            "repos",
            "acme",
            "issues",
            "x",
            "..",
            ".",
            "%2e",
            "%2E",
            "%2f",
            "%5c",
            "\\",
            ";",
            "%25",
            "2e",
            "%20",
            "%00",
            "?",
            "#",
            "%3f",
            "%ef%bc%8e",
            "%ef%bc%8f",
            "%c0%ae",
            "%u002e",
            "%09",
            "%");

    @Override
    protected List<String> keptInputs() {
        return List.of(
                "/repos/acme/app",
                "/repos/acme/../other",
                "/repos/acme/%2e%2e/other",
                "/repos/acme/%252e%252e%252fother",
                "/repos/acme/..;/other",
                "/repos/acme/..%5cother",
                "/repos/acme/%ef%bc%8e%ef%bc%8e/other",
                "/repos/acme/%c0%ae%c0%ae/other",
                "/repos/a%2fb/issues",
                "/repos/a%3f/issues",
                "/repos//issues",
                "/status?x=/../y");
    }

    @Override
    protected void check(byte[] input) {
        String target = new String(input, ISO_8859_1);
        RULES_AS_REGEX.forEach((path, regex) -> {
            boolean isPermitted = RequestRule.parse(List.of(), path).permits("GET", target);
            if (isPermitted) {
                assertThat(readings(target))
                        .as("%s permits %s", path, target)
                        .allMatch(reading -> reading.matches("(?s)" + regex));
            }
            if (target.matches("(/[a-z]+)+") && !target.equals("/repos/acme")) {
                assertThat(isPermitted).as("%s and %s", path, target).isEqualTo(target.matches(regex));
            }
        });
    }

    @Test
    void randomTricksNeverLeaveTheRule() {
        Random random = new Random(20);
        for (int round = 0; round < 20_000; round++) {
            String middle = random.ints(1 + random.nextInt(6), 0, PIECES.size())
                    .mapToObj(PIECES::get)
                    .collect(Collectors.joining());
            check((round % 2 == 0 ? "/repos/acme/" + middle : "/repos/" + middle + "/issues").getBytes(ISO_8859_1));
        }
    }

    @Test
    void everydayPathsPass() {
        RequestRule rule = RequestRule.parse(List.of("get"), "/repos/acme/*");
        assertThat(List.of(
                        "/repos/acme/",
                        "/repos/acme/@scope%2fname",
                        "/repos/acme/app/compare/a...b",
                        "/repos/acme/.github/caf%C3%A9%20menu?q=../x",
                        "/repos/acme/100%25"))
                .allMatch(target -> rule.permits("HEAD", target));
        assertThat(rule.permits("POST", "/repos/acme/app")).isFalse();
    }

    @ParameterizedTest
    @CsvSource({
        "a.test, GET a.test/x/*, true",
        "GET a.test, a.test, false",
        "GET a.test, HEAD a.test/x, true",
        "GET a.test, GET POST a.test, false",
        "a.test/x/*, a.test/x/y/*, true",
        "a.test/x/*, a.test/*/y, false",
        "a.test/x/*, a.test/xy/*, false",
        "a.test/*/y, a.test/x/y, true",
        "a.test/x/y, a.test/x/*, false",
        "a.test/X/*, a.test/x/*, false"
    })
    void aChildCanOnlyNarrow(String parent, String child, boolean isWithin) {
        List<HostPattern> both = HostPattern.parse(List.of(parent, child));
        assertThat(both.getFirst().covers(both.getLast(), Set.of())).isEqualTo(isWithin);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "FETCH a.test",
                "a.test b.test",
                "a.test/x*",
                "a.test/../x",
                "a.test/x?y",
                "10.0.0.0/8",
                "https://a.test/x"
            })
    void aMalformedRuleIsRefused(String text) {
        assertThatThrownBy(() -> HostPattern.parse(List.of(text))).isInstanceOf(SandboxException.class);
    }

    /** Each subset of these steps is one server. */
    private static Set<String> readings(String target) {
        List<UnaryOperator<String>> steps = List.of(
                RequestRuleFuzzTest::unescape,
                path -> path.replaceFirst("(?s)[?#].*", ""),
                RequestRuleFuzzTest::unescape,
                path -> Normalizer.normalize(path, Normalizer.Form.NFKC),
                path -> path.replace('\\', '/'),
                path -> path.replaceAll(";[^/]*", ""),
                path -> path.replaceFirst("(?s)\0.*", "").replaceAll("[ \t]+(?=/|$)", ""));
        Set<String> forms = new HashSet<>(Set.of(target.replaceFirst("(?s)[?#].*", "")));
        steps.forEach(step -> forms.addAll(forms.stream().map(step).toList()));
        return forms.stream().map(RequestRuleFuzzTest::resolve).collect(Collectors.toSet());
    }

    /** Also takes the overlong and %u forms that old servers took. */
    private static String unescape(String path) {
        String plain = path.replaceAll("(?i)%c0%ae|%u002e", ".")
                .replaceAll("%(?![0-9A-Fa-f]{2})", "%25")
                .replace("+", "%2B");
        return java.net.URLDecoder.decode(plain, UTF_8);
    }

    private static String resolve(String path) {
        Deque<String> segments = new ArrayDeque<>();
        for (String segment : path.split("/", -1)) {
            if (segment.equals("..")) {
                segments.pollLast();
            } else if (!segment.isEmpty() && !segment.equals(".")) {
                segments.add(segment);
            }
        }
        return "/" + String.join("/", segments);
    }
}
