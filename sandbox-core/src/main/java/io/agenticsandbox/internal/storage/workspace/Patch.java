package io.agenticsandbox.internal.storage.workspace;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.Changes;
import io.agenticsandbox.FileWrite;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Clip;
import io.agenticsandbox.internal.agent.GuestFiles;
import io.agenticsandbox.internal.agent.files.Entry;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.eclipse.jgit.diff.DiffFormatter;
import org.eclipse.jgit.diff.HistogramDiff;
import org.eclipse.jgit.diff.RawText;
import org.eclipse.jgit.diff.RawTextComparator;
import org.eclipse.jgit.util.QuotedString;
import org.jspecify.annotations.Nullable;

/** Differences in git's format. */
final class Patch {
    private static final int SHOWN_CHARACTERS = 18_000;
    private static final int MAX_FILE_BYTES = 2 << 20;
    private static final int MAX_PATCH_BYTES = 16 << 20;

    /** Where one version of the files is. */
    interface Side {
        byte[] read(Entry file) throws IOException, InterruptedException;
    }

    private final ByteArrayOutputStream text = new ByteArrayOutputStream();

    private Patch() {}

    /** A patch too long to show is also written, whole, into the newer side. */
    static Changes of(List<Difference> differences, List<String> conflicts, Side older, GuestTree newer)
            throws IOException, InterruptedException {
        Patch patch = new Patch();
        for (Difference difference : differences) {
            Entry before = difference.before();
            Entry after = difference.after();
            if (before != null && after != null && before.kind() != after.kind()) {
                patch.add(new Difference(difference.path(), before, null), older, newer);
                patch.add(new Difference(difference.path(), null, after), older, newer);
            } else {
                patch.add(difference, older, newer);
            }
        }
        String whole = patch.text.toString(UTF_8);
        String shown = Clip.of(whole).within(SHOWN_CHARACTERS);
        Optional<String> file = shown.equals(whole)
                ? Optional.empty()
                : Optional.of(new GuestFiles(newer.agent())
                        .write(FileWrite.to(GuestLayout.OUTPUT_FOLDER + "/changes.patch"), patch.text.toByteArray())
                        .path());
        return new Changes(differences.stream().map(Difference::asChange).toList(), conflicts, shown, file);
    }

    private void add(Difference difference, Side older, Side newer) throws IOException, InterruptedException {
        Entry before = difference.before();
        Entry after = difference.after();
        String from = QuotedString.GIT_PATH.quote("a/" + difference.path());
        String to = QuotedString.GIT_PATH.quote("b/" + difference.path());
        line("diff --git " + from + " " + to);
        if (before == null || after == null) {
            line(before == null ? "new file mode " + mode(requireNonNull(after)) : "deleted file mode " + mode(before));
        } else if (!mode(before).equals(mode(after))) {
            line("old mode " + mode(before) + "\nnew mode " + mode(after));
        }
        from = before == null ? "/dev/null" : from;
        to = after == null ? "/dev/null" : to;
        if (text.size() > MAX_PATCH_BYTES
                || Stream.of(before, after).anyMatch(entry -> entry != null && entry.size() > MAX_FILE_BYTES)) {
            line("Files " + from + " and " + to + " differ, and are too large to show");
        } else {
            addHunks(from, content(before, older), to, content(after, newer));
        }
    }

    private void addHunks(String from, byte[] before, String to, byte[] after) throws IOException {
        if (Arrays.equals(before, after)) {
            return;
        }
        if (new String(before, ISO_8859_1).contains("\0") || new String(after, ISO_8859_1).contains("\0")) {
            line("Binary files " + from + " and " + to + " differ");
            return;
        }
        line("--- " + from + "\n+++ " + to);
        HistogramDiff algorithm = new HistogramDiff();
        // The fallback takes quadratic time on input that the guest can choose.
        algorithm.setFallbackAlgorithm(null);
        RawText older = new RawText(before);
        RawText newer = new RawText(after);
        try (DiffFormatter hunks = new DiffFormatter(text)) {
            hunks.format(algorithm.diff(RawTextComparator.DEFAULT, older, newer), older, newer);
        }
    }

    private static byte[] content(@Nullable Entry entry, Side side) throws IOException, InterruptedException {
        return entry == null
                ? new byte[0]
                : entry.kind() == Entry.Kind.LINK ? entry.target().getBytes(UTF_8) : side.read(entry);
    }

    private static String mode(Entry entry) {
        return entry.kind() == Entry.Kind.LINK ? "120000" : entry.isExecutable() ? "100755" : "100644";
    }

    private void line(String line) {
        text.writeBytes((line + "\n").getBytes(UTF_8));
    }
}
