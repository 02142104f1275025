package io.agenticsandbox.internal.runtime.firecracker;

import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Programs;
import java.io.IOException;
import java.io.InputStream;
import java.lang.module.ModuleDescriptor.Version;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Firecracker and, beside it, its jailer. */
record Binaries(Path firecracker, Optional<Path> jailer, String version) {
    /** The first version with free page reporting. */
    private static final int OLDEST_MINOR = 14;

    private static final int ELF_HEADERS_BYTES = 4096;

    private static final Pattern VERSION = Pattern.compile("Firecracker v(\\d{1,4})\\.(\\d{1,4})\\S*");

    static Binaries find(Settings settings) throws IOException, InterruptedException {
        Optional<Path> named = settings.vm().firecrackerDir();
        Optional<Path> found = program(named.orElse(Release.folderIn(settings.cacheDir())), "firecracker");
        Path firecracker = (named.isPresent() ? found : found.or(() -> Programs.find("firecracker")))
                .orElseThrow(() -> new IOException(named.map(folder -> "there is no firecracker in " + folder)
                        .orElse("firecracker is not installed")));
        String output = Programs.run(
                        Duration.ofSeconds(10L * settings.vm().slowdown()), firecracker.toString(), "--version")
                .output();
        Matcher version = VERSION.matcher(output);
        if (!version.find()) {
            throw new IOException(firecracker + " is not Firecracker: --version gave " + quote(output));
        }
        if (version.group(1).equals("0")
                || (version.group(1).equals("1") && Integer.parseInt(version.group(2)) < OLDEST_MINOR)) {
            throw new IOException(version.group() + " is older than 1." + OLDEST_MINOR);
        }
        return new Binaries(
                firecracker.toRealPath(), program(requireNonNull(firecracker.getParent()), "jailer"), version.group());
    }

    /** Before 1.16.1, vsock connections can fail after a restore. */
    boolean hasVsockFaults() {
        Matcher numbers =
                Pattern.compile("v(\\d{1,4}\\.\\d{1,4}(\\.\\d{1,4})?)").matcher(version);
        return numbers.find() && Version.parse(numbers.group(1)).compareTo(Version.parse("1.16.1")) < 0;
    }

    /** The path of its loader is near the start of the file. The jailer's chroot holds no loader. */
    boolean isDynamicallyLinked() throws IOException {
        try (InputStream content = Files.newInputStream(firecracker)) {
            return new String(content.readNBytes(ELF_HEADERS_BYTES), ISO_8859_1)
                    .matches("(?s)\\x7fELF.*/ld-(linux|musl).*");
        }
    }

    /** An unpacked release has the version and the architecture in each name. */
    private static Optional<Path> program(Path folder, String name) throws IOException {
        return Folders.list(folder).stream()
                .filter(file -> String.valueOf(file.getFileName()).matches(name + "(-v[\\d.]+-\\w+)?")
                        && Files.isRegularFile(file)
                        && Files.isExecutable(file))
                .findFirst();
    }
}
