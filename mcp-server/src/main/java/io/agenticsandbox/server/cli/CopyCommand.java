package io.agenticsandbox.server.cli;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.server.client.FolderArchives;
import io.agenticsandbox.server.client.RestClient;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.io.FileUtils;
import picocli.CommandLine;

@CommandLine.Command(
        description = "Copy a file or a folder to or from a running server's sandbox: cp notes.txt NAME:notes.txt")
final class CopyCommand extends RemoteCommand {
    private static final Pattern REMOTE = Pattern.compile("(?s)([A-Za-z0-9][\\w.-]*):(.*)");
    private static final String TAR = "application/x-tar";

    @CommandLine.Parameters(index = "0", paramLabel = "FROM", description = "A local path, or SANDBOX:PATH.")
    private String from = "";

    @CommandLine.Parameters(
            index = "1",
            paramLabel = "TO",
            description =
                    "SANDBOX:PATH if FROM is local, otherwise a local path. If TO is a local folder or a PATH ending in /, the copy goes inside it.")
    private String to = "";

    @Override
    void run(RestClient server) throws IOException, InterruptedException {
        Matcher source = REMOTE.matcher(from);
        Matcher target = REMOTE.matcher(to);
        if (source.matches() == target.matches()) {
            throw new InvalidValueException(
                    "Exactly one of FROM and TO must be SANDBOX:PATH. Write a local name that has a colon as ./NAME.");
        }
        if (source.matches()) {
            download(server, source.group(1), source.group(2).isEmpty() ? "/workspace" : source.group(2), Path.of(to));
        } else {
            upload(server, Path.of(from), target.group(1), target.group(2));
        }
    }

    private static void upload(RestClient server, Path source, String sandbox, String wanted)
            throws IOException, InterruptedException {
        if (!Files.isReadable(source)) {
            throw new InvalidValueException(source + " cannot be read.");
        }
        String path = wanted.isEmpty() || wanted.endsWith("/")
                ? wanted + source.toAbsolutePath().normalize().getFileName()
                : wanted;
        if (!Files.isDirectory(source)) {
            server.call(
                    "PUT",
                    files(sandbox, path) + (Files.isExecutable(source) ? "&mode=755" : ""),
                    "application/octet-stream",
                    HttpRequest.BodyPublishers.ofFile(source));
            return;
        }
        Path archive = Files.createTempFile("agentic-sandbox", ".tar");
        try {
            FolderArchives.pack(source.toRealPath(), new BufferedOutputStream(Files.newOutputStream(archive)));
            server.call("PUT", files(sandbox, path), TAR, HttpRequest.BodyPublishers.ofFile(archive));
        } finally {
            Files.delete(archive);
        }
    }

    /** Downloads to a temporary name, and renames the download when it is complete. */
    private static void download(RestClient server, String sandbox, String path, Path wanted)
            throws IOException, InterruptedException {
        Path name = Path.of("/workspace").resolve(path).normalize().getFileName();
        Path target = (Files.isDirectory(wanted) ? wanted.resolve(name == null ? "root" : name.toString()) : wanted)
                .toAbsolutePath();
        HttpResponse<InputStream> response = server.stream(files(sandbox, path));
        boolean isFolder =
                response.headers().firstValue("Content-Type").orElse("").startsWith(TAR);
        if (isFolder ? Files.exists(target, NOFOLLOW_LINKS) : Files.isDirectory(target)) {
            throw new SandboxException(
                    CONFLICT, target + " exists, and a folder neither replaces nor is replaced. Name a new place.");
        }
        Path partial =
                target.resolveSibling(".partial-" + ProcessHandle.current().pid());
        try (InputStream content = response.body()) {
            if (isFolder) {
                FolderArchives.unpack(
                        content,
                        Files.createDirectory(partial),
                        entry -> System.err.println("Left out, as a link or a special file: " + Table.harmless(entry)));
            } else {
                Files.copy(content, partial);
            }
            Files.move(partial, target, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            FileUtils.deleteQuietly(partial.toFile());
            throw new IOException(target + " was not written: " + Table.harmless(e.toString()), e);
        }
    }

    private static String files(String sandbox, String path) {
        return pathOf(sandbox) + "/files?path=" + RestClient.encoded(path);
    }
}
