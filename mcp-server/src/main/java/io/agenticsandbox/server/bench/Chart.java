package io.agenticsandbox.server.bench;

import java.util.List;
import java.util.Locale;

/** Each row's ratio to its baseline as a bar on a logarithmic scale, in SVG. */
final class Chart {
    private static final int ROW = 34;
    private static final int EVEN = 800;
    private static final int DECADE = 110;

    private Chart() {}

    static String of(List<Comparison> rows) {
        int height = ROW * (rows.size() + 1);
        StringBuilder svg = new StringBuilder(format(
                "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 960 %d' font-family='sans-serif' font-size='12'>%n<rect width='960' height='%1$d' fill='#fff'/>%n",
                height));
        for (int power = -3; power <= 1; power++) {
            String label = power == 0 ? "as long" : power > 0 ? "10" : "1/" + (int) Math.pow(10, -power);
            svg.append(format(
                    "<path d='M%d 24V%d' stroke='#ccc'/><text x='%1$d' y='16' text-anchor='middle'>%s</text>%n",
                    EVEN + power * DECADE, height, label));
        }
        for (int index = 0; index < rows.size(); index++) {
            Comparison row = rows.get(index);
            int top = ROW * (index + 1);
            double end = EVEN + DECADE * Math.clamp(Math.log10(row.ratio()), -3.3, 1);
            svg.append(format(
                    "<text x='8' y='%d'>%s</text><text x='8' y='%d' fill='#666' font-size='11'>against %s</text>",
                    top + 10, escaped(row.work()), top + 23, escaped(row.baseline())));
            svg.append(format(
                    "<rect x='%.1f' y='%d' width='%.1f' height='16' fill='%s'/>",
                    Math.min(end, EVEN), top + 4, Math.abs(end - EVEN), row.ratio() <= 1 ? "#2b7bba" : "#d9822b"));
            svg.append(format(
                    "<text x='%.1f' y='%d'>%s</text>%n",
                    Math.max(end, EVEN) + 6, top + 16, BenchReport.ratio(row.ratio())));
        }
        return svg.append("</svg>\n").toString();
    }

    private static String escaped(String text) {
        return text.replace("&", "&amp;").replace("<", "&lt;");
    }

    @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a dependency for this alone.
    private static String format(String pattern, Object... values) {
        return String.format(Locale.ROOT, pattern, values);
    }
}
