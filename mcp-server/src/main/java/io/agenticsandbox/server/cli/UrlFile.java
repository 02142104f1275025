package io.agenticsandbox.server.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The file that tells CLI commands the URL of a state folder's latest server. A new server may start before the old
 * server exits, even at the same address, so each server recognizes its own file by the file key.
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
            // A newer server has already deleted the file. If deletion failed, the file stays, as after a crash.
        }
    }

    private static @Nullable Object identityOf(Path file) throws IOException {
        return Files.readAttributes(file, BasicFileAttributes.class).fileKey();
    }
}
