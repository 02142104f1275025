package io.agenticsandbox;

import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Which page of which file or folder to read. Immutable. */
public final class FileRead implements Cloneable {
    private final String path;
    private long line;
    private long lineLimit;
    private long byteOffset = -1;
    private FilePage.@Nullable Encoding encoding;
    private @Nullable String charset;
    private boolean extractsText;

    private FileRead(String path) {
        this.path = path;
    }

    public static FileRead of(String path) {
        return new FileRead(path);
    }

    /** Starts the page at this line or folder entry, counting from 1. */
    public FileRead fromLine(long value) {
        return with(copy -> copy.line = value);
    }

    public FileRead withLineLimit(long value) {
        return with(copy -> copy.lineLimit = value);
    }

    public FileRead fromByte(long value) {
        return with(copy -> copy.byteOffset = value);
    }

    public FileRead withEncoding(FilePage.Encoding value) {
        return with(copy -> copy.encoding = value);
    }

    /** Decodes the file from this charset, such as shift_jis. Offsets then count in the decoded text. */
    public FileRead withCharset(String value) {
        return with(copy -> copy.charset = value);
    }

    /** Extracts the text of a PDF, workbook, Word file or notebook. Any other file is read as usual. */
    public FileRead withExtractedText(boolean value) {
        return with(copy -> copy.extractsText = value);
    }

    public Optional<String> charset() {
        return Optional.ofNullable(charset);
    }

    public boolean extractsText() {
        return extractsText;
    }

    public String path() {
        return path;
    }

    public Optional<Long> line() {
        return line > 0 ? Optional.of(line) : Optional.empty();
    }

    public Optional<Long> lineLimit() {
        return lineLimit > 0 ? Optional.of(lineLimit) : Optional.empty();
    }

    public Optional<Long> byteOffset() {
        return byteOffset >= 0 ? Optional.of(byteOffset) : Optional.empty();
    }

    public Optional<FilePage.Encoding> encoding() {
        return Optional.ofNullable(encoding);
    }

    private FileRead with(Consumer<FileRead> change) {
        return Copies.changed(super::clone, change);
    }
}
