package io.agenticsandbox.server.bench;

import io.agenticsandbox.schema.JsonObject;
import java.util.List;
import java.util.Locale;

/** The figures of one run. */
public final class BenchReport {
    private final String runtime;
    private final List<Comparison> rows;

    BenchReport(String runtime, List<Comparison> rows) {
        this.runtime = runtime;
        this.rows = rows;
    }

    public JsonObject asJson() {
        return new JsonObject()
                .put("runtime", runtime)
                .put("cores", Runtime.getRuntime().availableProcessors())
                .put("benchmarks", rows.stream().map(BenchReport::asJson).toList());
    }

    public String asTable() {
        StringBuilder table = new StringBuilder(
                "Runtime " + runtime + ", " + Runtime.getRuntime().availableProcessors() + " cores\n\n");
        table.append("| Work | Unit | p50 | p99 | Baseline | Its p50 | Ratio |\n|---|---|---:|---:|---|---:|---:|\n");
        for (Comparison row : rows) {
            table.append(String.format(
                    Locale.ROOT,
                    "| %s | %s | %.2f | %.2f | %s | ",
                    row.work(),
                    row.unit(),
                    row.own().percentile(50),
                    row.own().percentile(99),
                    row.baseline()));
            table.append(
                    row.hasBaseline()
                            ? String.format(
                                    Locale.ROOT, "%.2f | %s |%n", row.theirs().percentile(50), ratio(row.ratio()))
                            : row.baseline().isEmpty() ? "| |\n" : "absent | |\n");
        }
        return table.toString();
    }

    public String asChart() {
        return Chart.of(rows.stream()
                .filter(row -> row.hasBaseline() && row.unit().equals("ms"))
                .toList());
    }

    static String ratio(double ratio) {
        return ratio < 0.5
                ? String.format(Locale.ROOT, "1/%.1f", 1 / ratio)
                : String.format(Locale.ROOT, "%.2f", ratio);
    }

    private static JsonObject asJson(Comparison row) {
        String unit = row.unit().toLowerCase(Locale.ROOT);
        return new JsonObject()
                .put("work", row.work())
                .put("samples", row.own().count())
                .put("p50_" + unit, row.own().percentile(50))
                .put("p99_" + unit, row.own().percentile(99))
                .put("baseline", row.baseline())
                .put("baseline_p50_" + unit, row.hasBaseline() ? row.theirs().percentile(50) : null)
                .put("ratio", row.hasBaseline() ? row.ratio() : null);
    }
}
