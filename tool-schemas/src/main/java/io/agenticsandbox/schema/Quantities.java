package io.agenticsandbox.schema;

import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Sizes and durations as people type them. Every size unit is a power of 1024. */
public final class Quantities {
    private static final Pattern SIZE = Pattern.compile("(\\d{1,15}(?:\\.\\d{1,6})?) ?(?:([kmgt])i?)?b?");
    private static final Pattern DURATION_PART = Pattern.compile("(\\d{1,9}(?:\\.\\d{1,9})?) ?(ms|s|m|h|d|$) ?");
    private static final Map<String, Long> MILLISECONDS =
            Map.of("ms", 1L, "", 1000L, "s", 1000L, "m", 60_000L, "h", 3_600_000L, "d", 86_400_000L);
    private static final String UNITS = "kmgt";
    private static final Duration MAX_DURATION = Duration.ofDays(36_500);

    private Quantities() {}

    public static long parseSize(String name, String text) {
        Matcher size = SIZE.matcher(text.strip().toLowerCase(Locale.ROOT));
        if (size.matches()) {
            int power = size.group(2) == null ? 0 : UNITS.indexOf(size.group(2)) + 1;
            long bytes = times(size.group(1), 1L << (10 * power));
            if (bytes < 1L << 59) {
                return bytes;
            }
        }
        throw new InvalidValueException(
                name + " must be a size such as 512M or 2G, not " + InvalidValueException.quote(text) + ".");
    }

    /** A bare number counts seconds. Parts add up: 1h30m. */
    public static Duration parseDuration(String name, String text) {
        String rest = text.strip().toLowerCase(Locale.ROOT);
        Matcher part = DURATION_PART.matcher(rest);
        Duration total = Duration.ZERO;
        int end = 0;
        // After another part a bare number is ambiguous: 1h30.
        while (part.region(end, rest.length()).lookingAt()
                && (end == 0 || !part.group(2).isEmpty())) {
            total = total.plusMillis(times(part.group(1), MILLISECONDS.getOrDefault(part.group(2), 0L)));
            end = part.end();
        }
        if (end == 0 || end < rest.length() || total.compareTo(MAX_DURATION) > 0) {
            throw new InvalidValueException(name + " must be a duration such as 90s, 10m or 1h, not "
                    + InvalidValueException.quote(text) + ".");
        }
        return total;
    }

    public static String formatSize(long bytes) {
        for (int power = UNITS.length(); power > 0; power--) {
            long unit = 1L << (10 * power);
            if (bytes >= unit) {
                String amount = bytes % unit == 0
                        ? Long.toString(bytes / unit)
                        : String.format(Locale.ROOT, "%.1f", (double) bytes / unit);
                return amount + Character.toUpperCase(UNITS.charAt(power - 1));
            }
        }
        return bytes + "B";
    }

    public static String formatDuration(Duration duration) {
        for (String unit : List.of("d", "h", "m", "s")) {
            long length = MILLISECONDS.getOrDefault(unit, 1L);
            if (duration.toMillis() > 0 && duration.toMillis() % length == 0) {
                return duration.toMillis() / length + unit;
            }
        }
        return duration.toMillis() + "ms";
    }

    /**
     * Multiplies exactly, rounds down and caps at Long.MAX_VALUE. Loading BigDecimal would add 10% to server startup.
     */
    private static long times(String decimal, long unit) {
        String[] parts = decimal.split("\\.", -1);
        long whole = Long.parseLong(parts[0]);
        long fraction =
                parts.length == 1 ? 0 : Long.parseLong(parts[1]) * unit / (long) Math.pow(10, parts[1].length());
        return unit > 0 && whole >= Long.MAX_VALUE / unit ? Long.MAX_VALUE : whole * unit + fraction;
    }
}
