package io.agenticsandbox.schema;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Renders terminal output as plain text: removes colours, and keeps only the final state of a redrawn line. */
public final class TerminalText {
    /** A control sequence with its number and letter, a title or link, another escape, or one character that moves the cursor. */
    private static final Pattern CONTROL = Pattern.compile(
            "\\e\\[(\\d{0,4})[0-?]*+[ -/]*+([@-~])|\\e][^\\a\\e\\n]*+(?:\\a|\\e\\\\)|\\e[ -/]*+[0-~]?|[\\r\\n\\x08]");

    private final List<StringBuilder> lines = new ArrayList<>(List.of(new StringBuilder()));
    private int row;
    private boolean replacesLine;

    private TerminalText() {}

    public static String plain(String output) {
        if (output.indexOf('\u001b') < 0 && output.indexOf('\r') < 0 && output.indexOf('\b') < 0) {
            return output;
        }
        TerminalText screen = new TerminalText();
        Matcher control = CONTROL.matcher(output);
        int start = 0;
        for (; control.find(); start = control.end()) {
            screen.write(output.substring(start, control.start()));
            screen.apply(control);
        }
        screen.write(output.substring(start));
        return String.join("\n", screen.lines);
    }

    private void write(String text) {
        if (!text.isEmpty()) {
            if (replacesLine) {
                lines.get(row).setLength(0);
            }
            replacesLine = false;
            lines.get(row).append(text);
        }
    }

    private void apply(Matcher control) {
        StringBuilder line = lines.get(row);
        String number = control.group(1);
        switch (number == null ? control.group() : control.group(2)) {
            case "\r" -> replacesLine = true;
            case "G" -> replacesLine |= number == null || number.matches("[01]?");
            case "\b" -> line.setLength(line.isEmpty() ? 0 : line.offsetByCodePoints(line.length(), -1));
            case "\n" -> {
                if (++row == lines.size()) {
                    lines.add(new StringBuilder());
                }
                replacesLine = true;
            }
            case "A", "F" -> {
                row = Math.max(0, row - (number == null || number.isEmpty() ? 1 : Integer.parseInt(number)));
                replacesLine = true;
            }
            case "K" -> {
                if (replacesLine || "2".equals(number)) {
                    line.setLength(0);
                }
            }
            default -> {}
        }
    }
}
