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
        table.append("| Work | p50 ms | p99 ms | Baseline | Its p50 ms | Ratio |\n|---|---:|---:|---|---:|---:|\n");
        for (Comparison row : rows) {
            table.append(String.format(
                    Locale.ROOT,
                    "| %s | %.2f | %.2f | %s | ",
                    row.work(),
                    row.own().percentile(50),
                    row.own().percentile(99),
                    row.baseline()));
            table.append(
                    row.hasBaseline()
                            ? String.format(
                                    Locale.ROOT, "%.2f | %s |%n", row.theirs().percentile(50), ratio(row.ratio()))
                            : "absent | |\n");
        }
        return table.toString();
    }

    private static String ratio(double ratio) {
        return ratio < 0.5
                ? String.format(Locale.ROOT, "1/%.1f", 1 / ratio)
                : String.format(Locale.ROOT, "%.2f", ratio);
    }

    private static JsonObject asJson(Comparison row) {
        return new JsonObject()
                .put("work", row.work())
                .put("samples", row.own().count())
                .put("p50_ms", row.own().percentile(50))
                .put("p99_ms", row.own().percentile(99))
                .put("baseline", row.baseline())
                .put("baseline_p50_ms", row.hasBaseline() ? row.theirs().percentile(50) : null)
                .put("ratio", row.hasBaseline() ? row.ratio() : null);
    }
}
