package io.agenticsandbox.server.http;

import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The bearer token that is generated when the operator gives none. */
public final class TokenFile {
    private TokenFile() {}

    public static String readOrCreate(Path stateDir) throws IOException {
        return readOrCreate(stateDir, "token");
    }

    /** Reads or creates another server secret in the same way. */
    static String readOrCreate(Path stateDir, String name) throws IOException {
        Path file = Files.createDirectories(stateDir).resolve(name);
        if (!Files.exists(file)) {
            // A temporary file has mode 0600 from the start, and the link publishes it atomically.
            Path fresh = Files.writeString(
                    Files.createTempFile(stateDir, "token", ""), Sessions.newId() + Sessions.newId() + "\n");
            try {
                Files.createLink(file, fresh);
            } catch (FileAlreadyExistsException anotherServerWasFirst) {
                // Another server created the file first. Use its token.
            } finally {
                Files.delete(fresh);
            }
        }
        String token = Files.readString(file).strip();
        if (token.isEmpty()) {
            throw new IOException("The token file " + file + " is empty. Delete it, and a new token is made.");
        }
        return token;
    }
}
