package io.agenticsandbox.internal.policy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.net.Destination;
import io.agenticsandbox.testing.FuzzTarget;
import java.net.ProtocolException;
import java.util.List;
import java.util.Set;

/** The input is two patterns and a destination, with commas between. Nothing is looked up or dialled. */
class HostPatternFuzzTest extends FuzzTarget {
    @Override
    protected List<String> keptInputs() {
        return List.of(
                "*.a.test,*.b.a.test:443,X.b.a.test.:443",
                "*.a.test,evila.test,evila.test",
                "*:*,db.test:*,db.test:5432",
                "[::1]:80,[0:0::1],[::0001]:80",
                "127.0.0.1,[::ffff:7f00:1],127.0.0.1",
                "@dev,@python,pypi.org",
                "*.1,0x7f.1,0177.0.0.1");
    }

    @Override
    protected void check(byte[] input) throws ProtocolException {
        String[] parts = (new String(input, UTF_8) + ",,").split(",", -1);
        List<HostPattern> wider = patterns(parts[0]);
        List<HostPattern> narrower = patterns(parts[1]);
        Destination destination;
        try {
            destination = Destination.parse(parts[2], 80);
        } catch (ProtocolException refused) {
            return;
        }
        assertThat(destination.host()).matches("[a-z0-9_.:-]{1,253}").doesNotEndWith(".");
        assertThat(Destination.parse(destination.toString(), 1)).isEqualTo(destination);
        assertThat(patterns(destination.toString()))
                .containsExactly(new HostPattern(destination.host(), destination.port(), RequestRule.ANY));
        for (HostPattern wide : wider) {
            boolean matches = wide.matches(destination, Set.of());
            assertThat(matches).isEqualTo(matchesByLabels(wide, destination));
            for (HostPattern narrow : narrower) {
                if (wide.covers(narrow, Set.of()) && narrow.matches(destination, Set.of())) {
                    assertThat(matches).as("%s covers %s", wide, narrow).isTrue();
                }
            }
        }
    }

    private static List<HostPattern> patterns(String text) {
        List<HostPattern> patterns;
        try {
            patterns = HostPattern.parse(List.of(text));
        } catch (SandboxException refused) {
            assertThat(refused.code()).isEqualTo(ErrorCode.INVALID_ARGUMENT);
            return List.of();
        }
        assertThat(HostPattern.parse(
                        patterns.stream().map(HostPattern::toString).toList()))
                .isEqualTo(patterns);
        return patterns;
    }

    private static boolean matchesByLabels(HostPattern pattern, Destination destination) {
        List<String> wanted = List.of(pattern.host().split("\\.")).reversed();
        List<String> given = List.of(destination.host().split("\\.")).reversed();
        int fixed = wanted.size() - 1;
        boolean host = wanted.getLast().equals("*")
                ? given.size() > fixed
                        && given.subList(0, fixed).equals(wanted.subList(0, fixed))
                        && (fixed == 0 || !destination.isAddress())
                : given.equals(wanted);
        List<Integer> ports = pattern.port() == 0 ? List.of(80, 443) : List.of(pattern.port());
        return host && (pattern.port() < 0 || ports.contains(destination.port()));
    }
}
