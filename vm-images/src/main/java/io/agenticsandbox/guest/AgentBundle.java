package io.agenticsandbox.guest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.JarURLConnection;
import java.net.URISyntaxException;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/** Packs the agent's code into the bytes that start it. loader.py describes the format. */
public final class AgentBundle {
    private static final String FOLDER = "io/agenticsandbox/guest/files/";
    private static final String LOADER = "loader.py";
    private static final String POD_SOCKET = "agentic-sandbox";
    private static final SortedMap<String, byte[]> FILES = readFiles();

    private static final String VERSION = checksum();

    private AgentBundle() {}

    /** Starts a Python that reads the bundle from standard input and ignores the user's files and packages. */
    public static List<String> command(boolean hasTools) {
        return List.of(
                python(hasTools),
                "-I",
                "-S",
                "-B",
                "-X",
                "utf8",
                "-c",
                "import sys;f=sys.stdin.buffer;exec(f.read(int(f.readline())))");
    }

    /** Without {@link GuestLayout#TOOLS}, the agent runs on the image's Python. */
    public static String python(boolean hasTools) {
        return hasTools ? GuestLayout.TOOLS + "/bin/python3" : "python3";
    }

    /** Changes with the agent's code. */
    public static String version() {
        return VERSION;
    }

    /** What to write to {@link #command}, given the agent's configuration as JSON, and its bytecode or nothing. */
    public static byte[] agent(byte[] configuration, byte[] bytecode) {
        return bundle("sandbox_agent.main", configuration, bytecode);
    }

    /** Like {@link #agent}, for {@link #forkServerCommand}. */
    public static byte[] forkServer(byte[] configuration, byte[] bytecode) {
        return bundle("sandbox_fork_server.main", configuration, bytecode);
    }

    /** Starts the image's Python as the agent's languages.py starts a runner. The label only shows in `ps`. */
    public static List<String> forkServerCommand(String label) {
        return List.of(
                "/usr/bin/python3",
                "-u",
                "-c",
                "import sys;sys.path[:]=filter(None,sys.path);"
                        + "exec(sys.stdin.buffer.read(int(sys.stdin.buffer.readline())),{'__name__':'__main__'})",
                label);
    }

    private static byte[] bundle(String entry, byte[] configuration, byte[] bytecode) {
        ByteArrayOutputStream bundle = new ByteArrayOutputStream(bytecode.length + (1 << 18));
        byte[] loader = requireNonNull(FILES.get(LOADER));
        bundle.writeBytes((loader.length + "\n").getBytes(UTF_8));
        bundle.writeBytes(loader);
        bundle.writeBytes((entry + "\n").getBytes(UTF_8));
        FILES.forEach((path, content) -> add(bundle, path, content));
        bundle.writeBytes(bytecode);
        add(bundle, "config.json", configuration);
        bundle.write('\n');
        return bundle.toByteArray();
    }

    /** Starts restore_layer.py, which describes its input. */
    public static List<String> restoreLayerCommand() {
        return script(false, "restore_layer.py");
    }

    /** Starts dockerfile_files.py. Like {@link #restoreLayerCommand}, it finds its Python on {@link GuestLayout#TOOLS_PATH}. */
    public static List<String> dockerfileCommand(List<String> arguments) {
        return script(false, "dockerfile_files.py", arguments.toArray(String[]::new));
    }

    /** Replaces {@link #command} in a Pod. It reads from the streams of the first {@link #podSidecarCommand}. */
    public static List<String> podCommand(boolean hasTools) {
        return script(hasTools, "pod_start.py", POD_SOCKET);
    }

    /** Connects its standard streams to the Pod's agent, and waits up to {@code patience} for the agent to listen. */
    public static List<String> podSidecarCommand(Duration patience) {
        return script(false, "pod_sidecar.py", POD_SOCKET, Long.toString(patience.toSeconds()));
    }

    private static List<String> script(boolean hasTools, String file, String... arguments) {
        String source = new String(requireNonNull(FILES.get(file)), UTF_8);
        return Stream.concat(
                        Stream.of(python(hasTools), "-I", "-S", "-B", "-X", "utf8", "-c", source), Stream.of(arguments))
                .toList();
    }

    private static String checksum() {
        CRC32C sum = new CRC32C();
        FILES.values().forEach(sum::update);
        return Long.toHexString(sum.getValue()) + "-"
                + FILES.values().stream().mapToInt(content -> content.length).sum();
    }

    private static void add(ByteArrayOutputStream bundle, String path, byte[] content) {
        bundle.writeBytes((path + " " + content.length + "\n").getBytes(UTF_8));
        bundle.writeBytes(content);
    }

    private static SortedMap<String, byte[]> readFiles() {
        URL loader = requireNonNull(AgentBundle.class.getResource("/" + FOLDER + LOADER));
        try {
            return loader.openConnection() instanceof JarURLConnection jar
                    ? readJar(jar.getJarFile())
                    : readFolder(requireNonNull(Path.of(loader.toURI()).getParent()));
        } catch (IOException | URISyntaxException e) {
            throw new IllegalStateException("cannot read the agent from " + loader, e);
        }
    }

    private static SortedMap<String, byte[]> readJar(JarFile jar) throws IOException {
        SortedMap<String, byte[]> files = new TreeMap<>();
        for (JarEntry entry : Collections.list(jar.entries())) {
            if (entry.getName().startsWith(FOLDER) && !entry.isDirectory()) {
                try (InputStream content = jar.getInputStream(entry)) {
                    files.put(entry.getName().substring(FOLDER.length()), content.readAllBytes());
                }
            }
        }
        return files;
    }

    private static SortedMap<String, byte[]> readFolder(Path folder) throws IOException {
        SortedMap<String, byte[]> files = new TreeMap<>();
        try (Stream<Path> paths = Files.walk(folder)) {
            for (Path path : paths.filter(Files::isRegularFile).toList()) {
                files.put(folder.relativize(path).toString(), Files.readAllBytes(path));
            }
        }
        return files;
    }
}
