package io.agenticsandbox.internal.os.net;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import java.util.stream.Stream;

/** Masks secrets in responses. A mask is as long as its secret, so that lengths in headers stay correct. */
public record Scrubber(List<String> secrets) {
    public static final Scrubber NONE = new Scrubber(List.of());

    /** Text in ISO 8859-1, as heads are. */
    public String scrub(String text) {
        String scrubbed = text;
        for (String secret : secrets) {
            scrubbed = scrubbed.replace(secret, "*".repeat(secret.length()));
        }
        return scrubbed;
    }

    public Scrubber and(String secret) {
        return new Scrubber(Stream.concat(secrets.stream(), Stream.of(secret)).toList());
    }

    /** Buffers only trailing bytes that could begin a secret, so that streamed responses are not delayed. */
    public void copy(InputStream source, OutputStream target) throws IOException {
        copy(source, target, true);
    }

    /** Copies without buffering, for interactive protocols in which the peer waits for the last byte. */
    void copyAtOnce(InputStream source, OutputStream target) throws IOException {
        copy(source, target, false);
    }

    private void copy(InputStream source, OutputStream target, boolean holdsBack) throws IOException {
        if (secrets.isEmpty()) {
            Duplex.copy(source, target);
            return;
        }
        byte[] buffer = new byte[32 << 10];
        String held = "";
        for (int count = source.read(buffer); count >= 0; count = source.read(buffer)) {
            String text = scrub(held + new String(buffer, 0, count, ISO_8859_1));
            int safe = text.length()
                    - secrets.stream()
                            .mapToInt(secret -> holdsBack ? overlap(text, secret) : 0)
                            .max()
                            .orElse(0);
            target.write(text.substring(0, safe).getBytes(ISO_8859_1));
            held = text.substring(safe);
        }
        target.write(held.getBytes(ISO_8859_1));
    }

    @Override
    public String toString() {
        return "Scrubber";
    }

    private static int overlap(String text, String secret) {
        int length = Math.min(text.length(), secret.length() - 1);
        while (length > 0 && !text.regionMatches(text.length() - length, secret, 0, length)) {
            length--;
        }
        return length;
    }
}
