package io.agenticsandbox.schema;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.IntStream;

/** Suggests the closest known name for a misspelt name. */
public final class Suggestions {
    private static final int MAX_NAME_LENGTH = 64;

    private Suggestions() {}

    /** A sentence to append to a refusal, or nothing if no known name is near. */
    public static String didYouMean(String given, Collection<String> known) {
        if (given.length() > MAX_NAME_LENGTH) {
            return "";
        }
        String wanted = simplify(given);
        return known.stream()
                .filter(name -> isNear(wanted, simplify(name)))
                .min(Comparator.comparingInt(name -> distance(wanted, simplify(name))))
                .map(name -> " Did you mean " + name + "?")
                .orElse("");
    }

    /** Returns the known name that differs from the given name by at most two letters. */
    public static Optional<String> misspeltFrom(String given, Collection<String> known) {
        return known.stream()
                .filter(name -> distance(simplify(given), simplify(name)) <= 2)
                .findFirst();
    }

    private static boolean isNear(String given, String known) {
        boolean holdsIt =
                Math.min(given.length(), known.length()) >= 3 && (given.contains(known) || known.contains(given));
        return holdsIt || distance(given, known) <= Math.max(1, (known.length() + 2) / 3);
    }

    private static String simplify(String name) {
        return name.toLowerCase(Locale.ROOT).replaceAll("[-_ ]", "");
    }

    private static int distance(String from, String to) {
        int[] row = IntStream.rangeClosed(0, to.length()).toArray();
        for (int i = 1; i <= from.length(); i++) {
            int diagonal = row[0];
            row[0] = i;
            for (int j = 1; j <= to.length(); j++) {
                int replaced = diagonal + (from.charAt(i - 1) == to.charAt(j - 1) ? 0 : 1);
                diagonal = row[j];
                row[j] = Math.min(replaced, Math.min(row[j], row[j - 1]) + 1);
            }
        }
        return row[to.length()];
    }
}
