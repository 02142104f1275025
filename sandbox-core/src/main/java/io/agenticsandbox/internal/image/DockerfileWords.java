package io.agenticsandbox.internal.image;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.UNSUPPORTED;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the arguments of a Dockerfile's instruction: removes quotes and backslashes, and expands variables. */
public record DockerfileWords(DockerfileParser.Instruction instruction, Map<String, String> variables) {
    private static final Pattern VARIABLE =
            Pattern.compile("\\$(?:(\\w+)|\\{(\\w+)(?:(:?)([-+])((?:[^{}]|\\{[^{}]*+})*+))?})");
    private static final int MAX_WORD_LENGTH = 100_000;

    /** The arguments as separate words. A variable's value is never split. */
    public List<String> split() {
        return read(instruction.arguments(), true);
    }

    public String expand(String text) {
        return String.join("", read(text, false));
    }

    private List<String> read(String text, boolean splits) {
        List<String> words = new ArrayList<>();
        StringBuilder word = new StringBuilder();
        char quote = 0;
        for (int at = 0; at < text.length(); at++) {
            char one = text.charAt(at);
            boolean hasNext = at + 1 < text.length();
            if (one == quote || (quote == 0 && (one == '"' || one == '\''))) {
                quote = one == quote ? 0 : one;
            } else if (one == '\\'
                    && hasNext
                    && (quote == 0 || (quote == '"' && "\"$\\".indexOf(text.charAt(at + 1)) >= 0))) {
                word.append(text.charAt(++at));
            } else if (one == '$' && quote != '\'') {
                at = appendVariable(text, at, word) - 1;
            } else if (splits && quote == 0 && Character.isWhitespace(one)) {
                words.add(word.toString());
                word.setLength(0);
            } else {
                word.append(one);
            }
        }
        if (quote != 0) {
            throw instruction.refusal(INVALID_ARGUMENT, "a quote is not closed.");
        }
        words.add(word.toString());
        return words.stream().filter(found -> !found.isEmpty()).toList();
    }

    /** Gives the position after the variable. */
    private int appendVariable(String text, int at, StringBuilder word) {
        Matcher found = VARIABLE.matcher(text).region(at, text.length());
        if (!found.lookingAt()) {
            if (text.startsWith("${", at)) {
                throw instruction.refusal(
                        UNSUPPORTED,
                        "this form of ${...} is not supported. Use ${NAME}, ${NAME:-default} or ${NAME:+text}.");
            }
            word.append('$');
            return at + 1;
        }
        String value = variables.get(found.group(1) != null ? found.group(1) : found.group(2));
        boolean isSet = value != null && !(value.isEmpty() && ":".equals(found.group(3)));
        boolean takesOther = found.group(4) != null && isSet == found.group(4).equals("+");
        word.append(takesOther ? expand(found.group(5)) : Objects.toString(value, ""));
        if (word.length() > MAX_WORD_LENGTH) {
            throw instruction.refusal(INVALID_ARGUMENT, "a value is longer than " + MAX_WORD_LENGTH + " characters.");
        }
        return found.end();
    }
}
