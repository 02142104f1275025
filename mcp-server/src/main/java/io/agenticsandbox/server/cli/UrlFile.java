package io.agenticsandbox.server.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Tells the managing commands where the latest server of a state folder listens. A server's successor may start before
 * it has ended, and even at the same address, so each knows its own file by identity.
 */
record UrlFile(Path path, @Nullable Object identity) {
    static final String NAME = "url";

    static UrlFile write(Path stateDir, String url) throws IOException {
        Path draft = Files.writeString(Files.createTempFile(stateDir, NAME, ""), url + "\n");
        UrlFile own = new UrlFile(stateDir.resolve(NAME), identityOf(draft));
        Files.move(draft, own.path, StandardCopyOption.ATOMIC_MOVE);
        return own;
    }

    void deleteUnlessReplaced() {
        try {
            if (Objects.equals(identity, identityOf(path))) {
                Files.delete(path);
            }
        } catch (IOException gone) {
            // A successor has come and gone. If it stays instead, that is as after a crash.
        }
    }

    private static @Nullable Object identityOf(Path file) throws IOException {
        return Files.readAttributes(file, BasicFileAttributes.class).fileKey();
    }
}
