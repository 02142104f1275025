package io.agenticsandbox.internal.runtime;

import static java.util.Objects.requireNonNull;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.guest.AgentBundle;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Ids;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.Arrays;
import java.util.Comparator;
import java.util.zip.CRC32C;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Caches the agent's bytecode for one image's Python, which saves later sandboxes most of their startup time. The
 * bytecode comes from a sandbox that has run no user code, and goes only to sandboxes of the same image. The host
 * never interprets it.
 */
record Bytecode(Path file) {
    private static final Logger LOG = LoggerFactory.getLogger(Bytecode.class);
    private static final int MAX_BYTES = 4 << 20;
    private static final int MAX_KEPT = 64;

    /** The variant names what else decides which Python runs. */
    static Bytecode of(Image image, String variant) {
        return new Bytecode(image.cacheDir()
                .resolve("bytecode")
                .resolve(Ids.fingerprint(image.key() + " " + variant + " " + AgentBundle.version())));
    }

    /** Empty until it has been made, and if it is damaged. The file ends with its checksum. */
    byte[] read() {
        try {
            byte[] stored = Files.readAllBytes(file);
            byte[] content = Arrays.copyOf(stored, Math.max(0, stored.length - Integer.BYTES));
            return Arrays.equals(stored, content.length, stored.length, checksum(content), 0, Integer.BYTES)
                    ? content
                    : new byte[0];
        } catch (IOException notYet) {
            return new byte[0];
        }
    }

    /** A sandbox starts without it too, so a failure is only logged. */
    void takeFrom(Agent agent) throws InterruptedException {
        ByteArrayOutputStream compiled = new ByteArrayOutputStream();
        try {
            agent.call(Agent.request("compile_bundle"), Duration.ZERO, null, frame -> {
                compiled.write(frame.payload());
                if (compiled.size() > MAX_BYTES) {
                    throw new IOException("it is too large");
                }
            });
            compiled.write(checksum(compiled.toByteArray()));
            Path folder = Folders.createPrivate(requireNonNull(file.getParent()));
            Folders.list(folder).stream()
                    .map(Path::toFile)
                    .sorted(Comparator.comparingLong(File::lastModified).reversed())
                    .skip(MAX_KEPT)
                    .forEach(File::delete);
            Files.move(
                    Files.write(Files.createTempFile(folder, "partial", ""), compiled.toByteArray()),
                    file,
                    StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException | SandboxException e) {
            LOG.debug("The agent's bytecode was not cached: {}", e.toString());
        }
    }

    private static byte[] checksum(byte[] content) {
        CRC32C sum = new CRC32C();
        sum.update(content);
        return ByteBuffer.allocate(Integer.BYTES).putInt((int) sum.getValue()).array();
    }
}
