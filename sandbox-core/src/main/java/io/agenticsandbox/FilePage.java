package io.agenticsandbox;

import java.util.List;
import java.util.Optional;

/** One page of a file or a folder. */
public sealed interface FilePage {
    /** How a file's bytes are given as text. */
    enum Encoding {
        UTF_8,
        BASE64;

        public String label() {
            return this == BASE64 ? "base64" : "utf-8";
        }
    }

    /** Part of a file of {@code size} bytes. If more follows, {@code nextLine} or {@code nextByte} says where. */
    record Content(String content, Encoding encoding, long size, Optional<Long> nextLine, Optional<Long> nextByte)
            implements FilePage {}

    /** A picture file of {@code size} bytes. */
    record Image(Picture picture, long size) implements FilePage {}

    /** Part of a folder's listing, sorted by name. */
    record Folder(List<Entry> entries, Optional<Long> nextEntry) implements FilePage {}

    /** The type is file, directory, link or other. */
    record Entry(String name, String type, long size) {}
}
