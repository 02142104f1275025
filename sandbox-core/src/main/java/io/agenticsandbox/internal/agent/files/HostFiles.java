package io.agenticsandbox.internal.agent.files;

import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.FileWrite;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.WrittenFile;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.Archives;
import io.agenticsandbox.internal.agent.GuestFiles;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** Copies files into a sandbox from the folders that the server may read, and saves a sandbox's files in the output folder. */
public final class HostFiles {
    private static final Pattern USERS_OWN = Pattern.compile(
            "(?s)(/(Users|Volumes|root|mnt/[a-z])/|/home/(?!sandbox(/|$))|[A-Za-z]:[\\\\/]|~/(Desktop|Documents|Downloads)).*");

    private final Settings settings;
    private final OutputFolder outputs;

    public HostFiles(Settings settings) {
        this.settings = settings;
        this.outputs = new OutputFolder(settings);
        if (outputs.wasUsed()) {
            Thread.startVirtualThread(outputs::removeAbandoned);
        }
    }

    /** Explains a missing file whose path looks like a host path. Does not reveal whether it exists on the host. */
    public static SandboxException explained(SandboxException failure, String path) {
        boolean isHosts = USERS_OWN.matcher(path).matches();
        return isHosts && (failure.code() == NOT_FOUND || failure.code() == DENIED)
                ? new SandboxException(
                        NOT_FOUND,
                        quote(path)
                                + " does not exist in the sandbox, which has none of the user's files. Copy it in with"
                                + " write_file from_host, for which the server needs --allow-read on its folder.",
                        failure)
                : failure;
    }

    public WrittenFile copyIn(Agent agent, Path asked, FileWrite write, long diskBytes, Consumer<String> notices)
            throws InterruptedException {
        try {
            Path source = permitted(asked);
            if (Files.isDirectory(source)) {
                return copyFolder(agent, source, write, diskBytes, notices);
            }
            if (!Files.isRegularFile(source)) {
                throw new SandboxException(INVALID_ARGUMENT, "from_host must name a file or a folder.");
            }
            String path = write.path().endsWith("/") ? write.path() + source.getFileName() : write.path();
            FileWrite target = FileWrite.to(path)
                    .appending(write.isAppending())
                    .withMode(write.mode().orElse(Files.isExecutable(source) ? 0755 : 0644));
            try (InputStream content = Files.newInputStream(source, NOFOLLOW_LINKS)) {
                return new GuestFiles(agent).write(target, content, Files.size(source));
            }
        } catch (NoSuchFileException e) {
            throw new SandboxException(
                    NOT_FOUND,
                    "The user's machine has no " + quote(asked.toString()) + ". Check the path with the user.",
                    e);
        } catch (IOException e) {
            throw new SandboxException(DENIED, "from_host cannot be read: " + e + ".", e);
        }
    }

    public Path save(Agent agent, String path, long maxBytes, Tenant tenant) throws InterruptedException {
        return outputs.save(
                tenant, path, maxBytes, (content, limit) -> new GuestFiles(agent).download(path, content, limit));
    }

    /** Saves output that the server itself produced from a sandbox's work. */
    public Path save(String name, Archives.Packer packer, Tenant tenant) throws InterruptedException {
        return outputs.save(tenant, name, Long.MAX_VALUE, (content, limit) -> {
            packer.writeTo(content);
            return false;
        });
    }

    /** Checks that the path may be read. The error for a forbidden path does not reveal whether it exists. */
    private Path permitted(Path asked) throws IOException {
        List<Path> folders = settings.files().readable();
        Path wanted = asked.isAbsolute() || folders.isEmpty()
                ? asked
                : folders.stream()
                        .map(folder -> folder.resolve(asked))
                        .filter(Files::exists)
                        .findFirst()
                        .orElse(folders.getFirst().resolve(asked));
        Path existing = wanted.toAbsolutePath();
        while (!Files.exists(existing)) {
            existing = requireNonNull(existing.getParent());
        }
        for (Path folder : folders) {
            if (existing.toRealPath().startsWith(folder.toRealPath())) {
                Path real = wanted.toRealPath();
                if (real.startsWith(folder.toRealPath()) && !isServersOwn(real)) {
                    return real;
                }
            }
        }
        throw new SandboxException(
                DENIED,
                quote(asked.toString()) + " is not in a folder that the server may read ("
                        + (folders.isEmpty() ? "it has none" : folders.toString())
                        + "). Ask the user to start it with --allow-read on that folder.");
    }

    /** The state folder holds the token and other sandboxes' files. */
    private boolean isServersOwn(Path real) {
        try {
            Path state = settings.stateDir().toRealPath();
            return real.startsWith(state) && !real.startsWith(state.resolve("outputs"));
        } catch (IOException noStateYet) {
            return false;
        }
    }

    private WrittenFile copyFolder(Agent agent, Path source, FileWrite write, long diskBytes, Consumer<String> notices)
            throws IOException, InterruptedException {
        if (write.isAppending() || write.mode().isPresent()) {
            throw new SandboxException(
                    INVALID_ARGUMENT, "append and mode are for a file, and from_host is a folder. Leave them out.");
        }
        HostTree tree = HostTree.walk(source, entry -> !isServersOwn(source.resolve(entry.path())))
                .within(diskBytes, "Copy a part of it.");
        if (!tree.leftOut().isEmpty()) {
            notices.accept(tree.leftOut().size() + " special or unreadable files were left out, such as "
                    + quote(tree.leftOut().getFirst()) + ".");
        }
        agent.call(Agent.request("reserve").put("size", tree.bytes()).put("path", write.path()));
        String path = Archives.merge(agent, write.path(), archive -> {
            try (TarWriter tar = new TarWriter(archive)) {
                for (Entry entry : tree.entries()) {
                    tar.add(entry, source.resolve(entry.path()));
                }
            }
        });
        return new WrittenFile(path, tree.bytes());
    }
}
