package io.agenticsandbox.internal.storage.workspace;

import io.agenticsandbox.internal.agent.files.Entry;
import io.agenticsandbox.internal.agent.files.HostTree;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.text.Normalizer;
import java.util.function.Predicate;

/**
 * Translates paths between the host and a sandbox. On macOS git stores "é" as one character while the disk may hold two. Linux
 * would take those for different files, so the sandbox gets git's spelling.
 */
final class HostNames {
    private final Path root;
    private final boolean composes;
    private final Predicate<String> isInGuest;

    /** The predicate knows the paths that the sandbox has. One that an earlier release made has the disk's spelling. */
    HostNames(Project project, Predicate<String> isInGuest) throws IOException {
        this.root = project.root();
        this.composes = project.composesNames();
        this.isInGuest = isInGuest;
    }

    /** The filter sees the sandbox's spelling, and the tree has the host's. */
    HostTree walk(Predicate<Entry> wanted) throws IOException {
        return HostTree.walk(root, entry -> wanted.test(inGuest(entry)));
    }

    Entry inGuest(Entry onHost) {
        String path = onHost.path();
        if (!composes || Normalizer.isNormalized(path, Normalizer.Form.NFC) || isInGuest.test(path)) {
            return onHost;
        }
        return onHost.at(Normalizer.normalize(path, Normalizer.Form.NFC));
    }

    /** Each part is spelled as the disk has it, or else as given. */
    String onHost(String path) {
        if (!composes || Normalizer.isNormalized(path, Normalizer.Form.NFD)) {
            return path;
        }
        String spelled = "";
        for (String part : path.split("/", -1)) {
            String given = Entry.join(spelled, part);
            String decomposed = Entry.join(spelled, Normalizer.normalize(part, Normalizer.Form.NFD));
            spelled = !exists(given) && exists(decomposed) ? decomposed : given;
        }
        return spelled;
    }

    private boolean exists(String path) {
        try {
            return Files.exists(root.resolve(path), LinkOption.NOFOLLOW_LINKS);
        } catch (InvalidPathException notOnTheHost) {
            return false;
        }
    }
}
