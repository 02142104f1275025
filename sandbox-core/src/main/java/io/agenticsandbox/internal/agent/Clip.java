package io.agenticsandbox.internal.agent;

import io.agenticsandbox.schema.Json;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A text, or only its head and tail if the middle was cut.
 *
 * @param tail null if the head is the whole text
 * @param size the whole text's bytes or characters
 */
public record Clip(String head, @Nullable String tail, long size) {
    private static final int MARKER_WIDTH = 60;

    public static Clip of(String text) {
        return new Clip(text, null, text.length());
    }

    /** Cuts the clips so that together they take no more than the budget in JSON. Short ones stay whole. */
    static List<String> fit(List<Clip> clips, int budget) {
        List<String> whole = new ArrayList<>();
        long needed = 0;
        for (Clip clip : clips) {
            whole.add(clip.head);
            needed += clip.tail == null ? clip.width() : budget + 1L;
        }
        if (needed <= budget) {
            return whole;
        }
        List<Integer> shortestFirst = IntStream.range(0, clips.size())
                .boxed()
                .sorted(Comparator.comparingLong(index -> clips.get(index).width()))
                .toList();
        String[] texts = new String[clips.size()];
        int left = budget;
        int waiting = clips.size();
        for (int index : shortestFirst) {
            texts[index] = clips.get(index).within(left / waiting--);
            left -= (int) width(texts[index]);
        }
        return List.of(texts);
    }

    boolean isWhole(String shown) {
        return tail == null && head.equals(shown);
    }

    public String within(int budget) {
        if (width() <= budget) {
            return head;
        }
        int half = Math.max(0, budget - MARKER_WIDTH) / 2;
        return start(head, half) + "\n[… middle cut, of " + size + " in all …]\n"
                + end(tail == null ? head : tail, half);
    }

    private long width() {
        return tail == null ? width(head) : Long.MAX_VALUE;
    }

    /** How many characters the text takes in JSON. */
    static long width(String text) {
        long width = 0;
        for (int index = 0; index < text.length(); index++) {
            width += Json.width(text.charAt(index));
        }
        return width;
    }

    /** Cuts at a line break if possible, so that a partial line does not look complete. */
    private static String start(String text, int budget) {
        int end = 0;
        for (int left = budget; end < text.length() && (left -= Json.width(text.charAt(end))) >= 0; ) {
            end++;
        }
        int lineEnd = text.lastIndexOf('\n', end - 1);
        if (lineEnd > end * 3 / 4) {
            return text.substring(0, lineEnd);
        }
        return text.substring(0, end > 0 && Character.isHighSurrogate(text.charAt(end - 1)) ? end - 1 : end);
    }

    private static String end(String text, int budget) {
        int start = text.length();
        for (int left = budget; start > 0 && (left -= Json.width(text.charAt(start - 1))) >= 0; ) {
            start--;
        }
        int lineEnd = text.indexOf('\n', start);
        if (lineEnd >= 0 && lineEnd - start < (text.length() - start) / 4) {
            return text.substring(lineEnd + 1);
        }
        return text.substring(
                start < text.length() && Character.isLowSurrogate(text.charAt(start)) ? start + 1 : start);
    }
}
