package io.agenticsandbox.server.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Base64;
import java.util.Optional;

/** The user named in a request to envd. Relative paths resolve against that user's home. */
final class Users {
    static final String DEFAULT = "user";

    private static final String BASIC = "Basic ";

    private Users() {}

    /**
     * Returns the user, or empty for the default user. The header has no password and is never treated as an API key.
     */
    static Optional<String> of(E2bCall call) {
        try {
            return call.query("username")
                    .or(() -> call.header("Authorization")
                            .filter(text -> text.startsWith(BASIC))
                            .map(text -> new String(Base64.getDecoder().decode(text.substring(BASIC.length())), UTF_8)
                                    .replaceFirst("(?s):.*", "")))
                    .filter(name -> !name.isEmpty() && !name.equals(DEFAULT));
        } catch (IllegalArgumentException e) {
            throw new E2bException(401, "The header Authorization is not valid base64.");
        }
    }

    static String resolve(Optional<String> user, String path) {
        if (path.startsWith("/")) {
            return path;
        }
        String home = user.map(name -> name.equals("root") ? "/root" : "/home/" + name)
                .orElse("~");
        return path.matches("(?s)~(/.*)?") ? home + path.substring(1) : home + "/" + path;
    }
}
