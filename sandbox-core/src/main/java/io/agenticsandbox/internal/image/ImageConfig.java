package io.agenticsandbox.internal.image;

import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.schema.JsonObject;
import java.util.Map;
import java.util.TreeMap;

/**
 * An image's ENV, USER and WORKDIR.
 *
 * @param user empty for the sandbox user
 * @param workdir empty for /workspace
 */
public record ImageConfig(Map<String, String> environment, String user, String workdir) {
    public static ImageConfig of(Map<String, String> environment) {
        return new ImageConfig(environment, "", "");
    }

    /** From the config section of an OCI or Docker image. As in Docker, an image that names no user runs as root. */
    public static ImageConfig ofOci(JsonObject config) {
        Map<String, String> environment = new TreeMap<>();
        for (String variable : config.strings("Env")) {
            int equals = variable.indexOf('=');
            if (equals > 0) {
                environment.put(variable.substring(0, equals), variable.substring(equals + 1));
            }
        }
        String workdir = config.text("WorkingDir");
        return new ImageConfig(
                environment,
                config.text("User").isEmpty() ? "root" : config.text("User"),
                workdir.startsWith("/") ? workdir : "");
    }

    static ImageConfig read(JsonObject stored) {
        return new ImageConfig(stored.stringMap("environment"), stored.text("user"), stored.text("workdir"));
    }

    JsonObject asJson() {
        return new JsonObject()
                .put("environment", new TreeMap<>(environment))
                .putIfSet("user", user)
                .putIfSet("workdir", workdir);
    }

    public String path() {
        return environment.getOrDefault("PATH", GuestLayout.SYSTEM_PATH);
    }

    public boolean runsAsRoot() {
        return user.matches("(root|0)(:.*)?");
    }
}
