package io.agenticsandbox.server.cli;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Rows in columns, for a terminal. */
final class Table {
    private Table() {}

    static void print(List<String> titles, List<List<String>> rows) {
        List<List<String>> all = Stream.concat(Stream.of(titles), rows.stream())
                .map(row -> row.stream()
                        .map(cell -> cell.isEmpty() ? "-" : harmless(cell).replaceAll("\\s", " "))
                        .toList())
                .toList();
        for (List<String> row : all) {
            System.out.println(IntStream.range(0, row.size())
                    .mapToObj(column -> {
                        int width = all.stream()
                                .mapToInt(other -> other.get(column).length())
                                .max()
                                .orElse(0);
                        return row.get(column)
                                + " ".repeat(width - row.get(column).length());
                    })
                    .collect(Collectors.joining("  "))
                    .stripTrailing());
        }
    }

    /** Sanitizes text from a sandbox, so that it cannot send control sequences to the terminal. */
    static String harmless(String text) {
        return text.replaceAll("\u001b\\[[0-9;]*m", "").replaceAll("[\\p{Cc}&&[^\n\t]]", "");
    }
}
