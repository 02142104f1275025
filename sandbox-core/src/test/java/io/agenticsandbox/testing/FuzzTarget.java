package io.agenticsandbox.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.code_intelligence.jazzer.junit.FuzzTest;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * A parser with its oracle. Every build replays the kept inputs, without Jazzer's agent, which would instrument the other
 * tests too. build-support/fuzz starts from them and searches on.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class FuzzTarget {
    /** Examples and past findings, one character a byte. */
    protected abstract List<String> keptInputs();

    protected abstract void check(byte[] input) throws Exception;

    @ParameterizedTest(name = "{index}")
    @MethodSource("keptBytes")
    public void replay(byte[] input) {
        try {
            check(input);
        } catch (Exception | AssertionError e) {
            throw new AssertionError("The input to keep is " + literal(input), e);
        }
    }

    @MethodSource("keptBytes")
    @EnabledIfEnvironmentVariable(named = "JAZZER_FUZZ", matches = "1")
    @FuzzTest
    public void fuzz(byte[] input) {
        replay(input);
    }

    protected Stream<byte[]> keptBytes() {
        return keptInputs().stream().map(text -> text.getBytes(ISO_8859_1));
    }

    protected static String hex(String digits) {
        return new String(HexFormat.of().parseHex(digits.replace(" ", "")), ISO_8859_1);
    }

    private static String literal(byte[] input) {
        return new String(input, ISO_8859_1)
                .chars()
                .mapToObj(letter -> letter < ' ' || letter > '~' || letter == '"' || letter == '\\'
                        ? String.format("\\%03o", letter)
                        : Character.toString(letter))
                .collect(Collectors.joining("", "\"", "\""));
    }
}
