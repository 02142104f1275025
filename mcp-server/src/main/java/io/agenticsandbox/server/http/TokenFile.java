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

    /** The same for another secret of the server's. */
    static String readOrCreate(Path stateDir, String name) throws IOException {
        Path file = Files.createDirectories(stateDir).resolve(name);
        if (!Files.exists(file)) {
            // A temporary file has mode 0600 from the start, and the link makes it appear whole or not at all.
            Path fresh = Files.writeString(
                    Files.createTempFile(stateDir, "token", ""), Sessions.newId() + Sessions.newId() + "\n");
            try {
                Files.createLink(file, fresh);
            } catch (FileAlreadyExistsException anotherServerWasFirst) {
                // Its token serves both.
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
