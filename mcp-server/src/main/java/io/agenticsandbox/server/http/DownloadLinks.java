package io.agenticsandbox.server.http;

import static io.agenticsandbox.ErrorCode.INTERNAL;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.slf4j.LoggerFactory;

/** Download links for saved files. Each link is stored in the state folder, so it survives a server restart. */
final class DownloadLinks {
    static final Duration LIFETIME = Duration.ofHours(1);

    private static final Pattern KEY = Pattern.compile("[0-9a-f]{32}");

    /**
     * A link. Size and time distinguish the file from a later file of the same name, which may be another tenant's.
     */
    private record Link(File file, long size, long modified, long expires) {
        boolean hasItsFile() {
            return file.isFile() && file.length() == size && file.lastModified() == modified;
        }
    }

    private final Path folder;
    private final InstantSource clock;

    DownloadLinks(Path folder, InstantSource clock) {
        this.folder = folder;
        this.clock = clock;
    }

    /** Creates a link and returns its key. If that fails, deletes the file. */
    String add(Path saved) {
        String key = Sessions.newId();
        File file = saved.toAbsolutePath().toFile();
        byte[] link = Json.bytes(Map.of(
                "path", file.getPath(),
                "size", file.length(),
                "modified", file.lastModified(),
                "expires", clock.instant().plus(LIFETIME).toEpochMilli()));
        try {
            Files.createDirectories(
                    folder, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
            Files.write(folder.resolve(key), link, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
            return key;
        } catch (IOException e) {
            boolean unused = file.delete();
            throw new SandboxException(INTERNAL, "The file's link could not be stored (" + e + "). Try again.", e);
        }
    }

    Optional<Path> find(String key) {
        return read(key)
                .filter(link -> clock.millis() < link.expires() && link.hasItsFile())
                .map(link -> link.file().toPath());
    }

    /** Deletes expired links and their files. The next call retries failed deletions. */
    void removeExpired() {
        String[] keys = folder.toFile().list();
        for (String key : keys == null ? new String[0] : keys) {
            Optional<Link> link = read(key);
            // A link that cannot be read is still being written, or was cut short by a crash.
            long expires = link.map(Link::expires)
                    .orElseGet(() -> folder.resolve(key).toFile().lastModified() + LIFETIME.toMillis());
            try {
                if (clock.millis() >= expires) {
                    if (link.isPresent() && link.get().hasItsFile()) {
                        Files.deleteIfExists(link.get().file().toPath());
                    }
                    Files.deleteIfExists(folder.resolve(key));
                }
            } catch (IOException e) {
                LoggerFactory.getLogger(DownloadLinks.class)
                        .warn("An expired download was not deleted: {}", e.toString());
            }
        }
    }

    private Optional<Link> read(String key) {
        if (!KEY.matcher(key).matches()) {
            return Optional.empty();
        }
        try {
            JsonObject link = JsonObject.of(Json.parse(Files.readAllBytes(folder.resolve(key))));
            return link.integer("expires")
                    .map(expires -> new Link(
                            new File(link.text("path")),
                            link.integer("size").orElse(0L),
                            link.integer("modified").orElse(0L),
                            expires));
        } catch (IOException | IllegalArgumentException missingOrIncomplete) {
            return Optional.empty();
        }
    }
}
