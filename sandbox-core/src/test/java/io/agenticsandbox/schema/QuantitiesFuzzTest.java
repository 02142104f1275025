package io.agenticsandbox.schema;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.testing.FuzzTarget;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Sizes and durations are computed in longs, and must be what BigDecimal gives. */
class QuantitiesFuzzTest extends FuzzTarget {
    private static final Pattern SIZE = Pattern.compile("(\\d{1,15}(?:\\.\\d{1,6})?) ?(|[kmgt]i?)b?");
    private static final String AMOUNT = "(\\d{1,9}(?:\\.\\d{1,9})?) ?";
    private static final Pattern PART = Pattern.compile(AMOUNT + "(ms|s|m|h|d) ?");
    private static final Map<String, Long> MILLISECONDS =
            Map.of("ms", 1L, "s", 1000L, "m", 60_000L, "h", 3_600_000L, "d", 86_400_000L);

    @Override
    protected List<String> keptInputs() {
        return List.of(
                "1.5 GiB",
                "0.999999t",
                "524287.999999T",
                "524288T",
                "8388607.999999t",
                "16777216t",
                "999999999999999.999999k",
                "1h 30.5m2ms",
                "0.000000001d",
                "36500d",
                "36500d1ms",
                "999999999.999999999d",
                "1h30",
                "2.5");
    }

    @Override
    protected void check(byte[] input) {
        String text = new String(input, UTF_8);
        String plain = text.strip().toLowerCase(Locale.ROOT);
        assertThat(unlessRefused(() -> Quantities.parseSize("size", text))).isEqualTo(bytes(plain));
        assertThat(unlessRefused(() -> Quantities.parseDuration("time", text).toMillis()))
                .isEqualTo(milliseconds(plain.matches(AMOUNT) ? plain + "s" : plain));
    }

    private static Optional<Long> bytes(String text) {
        Matcher size = SIZE.matcher(text);
        if (!size.matches()) {
            return Optional.empty();
        }
        int power = List.of("", "k", "m", "g", "t").indexOf(size.group(2).replace("i", ""));
        return atMost((1L << 59) - 1, times(size.group(1), 1L << (10 * power)));
    }

    private static Optional<Long> milliseconds(String text) {
        if (text.isEmpty() || !PART.matcher(text).replaceAll("").isEmpty()) {
            return Optional.empty();
        }
        return atMost(
                Duration.ofDays(36_500).toMillis(),
                PART.matcher(text)
                        .results()
                        .map(part -> times(part.group(1), MILLISECONDS.get(part.group(2))))
                        .reduce(BigDecimal.ZERO, BigDecimal::add));
    }

    private static BigDecimal times(String amount, long unit) {
        return new BigDecimal(amount).multiply(BigDecimal.valueOf(unit)).setScale(0, RoundingMode.DOWN);
    }

    private static Optional<Long> atMost(long most, BigDecimal value) {
        return value.compareTo(BigDecimal.valueOf(most)) > 0 ? Optional.empty() : Optional.of(value.longValueExact());
    }

    private static Optional<Long> unlessRefused(Supplier<Long> parse) {
        try {
            return Optional.of(parse.get());
        } catch (InvalidValueException refused) {
            return Optional.empty();
        }
    }
}
