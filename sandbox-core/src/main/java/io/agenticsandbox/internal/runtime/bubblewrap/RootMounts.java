package io.agenticsandbox.internal.runtime.bubblewrap;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.agenticsandbox.Settings;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.files.Mounts;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.ServerFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The read-only root of a sandbox, as arguments of bwrap. Each top-level entry is mounted on bwrap's own empty root,
 * so mount points can be added whatever the image holds.
 *
 * @param sources the private folders that the arguments refer to
 */
record RootMounts(boolean isHost, List<Mount> mounts, Path sources) {
    private static final Set<String> REPLACED = Set.of("dev", "proc", "sys", "tmp", "home", "workspace", ".sandbox");
    private static final List<String> SYSTEM_FOLDERS = List.of("usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32");

    /** Parts of /etc that programs in /usr need, and that say nothing about the host or its users. */
    private static final Pattern PUBLIC_SETTINGS = Pattern.compile(
            "alternatives|fonts|ld\\.so\\.cache|matplotlibrc|mime\\.types|os-release|protocols|services|python3[.0-9]*|java-.*");

    private static final List<String> CERTIFICATES =
            List.of("ssl/certs", "ssl/cert.pem", "pki/tls/certs", "pki/ca-trust/extracted");

    /** One option of bwrap, with a source if the option takes one. */
    record Mount(String option, @Nullable Path source, String target) {}

    static RootMounts ofImage(Path folder) throws IOException {
        List<Mount> mounts = new ArrayList<>();
        for (Path entry : Folders.list(folder)) {
            String name = String.valueOf(entry.getFileName());
            boolean vacant = Mounts.VACANT.contains(name)
                    && Files.isDirectory(entry, NOFOLLOW_LINKS)
                    && Folders.list(entry).isEmpty();
            if (!REPLACED.contains(name) && !vacant) {
                mounts.add(mirror(entry, "/" + entry.getFileName()));
            }
        }
        return new RootMounts(false, mounts, folder);
    }

    static RootMounts ofHost(ServerFolder server, Settings settings) throws IOException {
        List<Path> shown = new ArrayList<>();
        SYSTEM_FOLDERS.forEach(name -> shown.add(Path.of("/", name)));
        CERTIFICATES.forEach(name -> shown.add(Path.of("/etc", name)));
        for (Path entry : Folders.list(Path.of("/etc"))) {
            if (PUBLIC_SETTINGS.matcher(String.valueOf(entry.getFileName())).matches()) {
                shown.add(entry);
            }
        }
        List<Mount> mounts = new ArrayList<>();
        for (Path path : shown) {
            if (Files.exists(path)) {
                mounts.add(mirror(path, path.toString()));
            }
        }
        Path home = Path.of(System.getenv().getOrDefault("HOME", System.getProperty("user.home")));
        for (Path folder : List.of(home, settings.stateDir(), settings.cacheDir())) {
            Path real = Files.exists(folder) ? folder.toRealPath() : folder;
            if (Files.isDirectory(real) && shown.stream().anyMatch(real::startsWith)) {
                mounts.add(new Mount("--tmpfs", null, real.toString()));
            }
        }
        Path etc = syntheticEtc(server);
        for (Path file : Folders.list(etc)) {
            mounts.add(mirror(file, "/etc/" + file.getFileName()));
        }
        return new RootMounts(true, mounts, etc);
    }

    /** The arguments, for a bwrap that finds {@link #sources} at another path. */
    List<String> arguments(Path sourcesAt) {
        List<String> arguments = new ArrayList<>();
        for (Mount mount : mounts) {
            arguments.add(mount.option());
            Path source = mount.source();
            if (source != null) {
                arguments.add((source.startsWith(sources) ? sourcesAt.resolve(sources.relativize(source)) : source)
                        .toString());
            }
            arguments.add(mount.target());
        }
        return arguments;
    }

    /** Rejects links on the path, because bwrap follows them while it makes a mount point and still sees the host. */
    void refuseLinksOn(String mountPoint) throws IOException {
        Path place = sources;
        for (Path name : Path.of(mountPoint)) {
            place = place.resolve(name);
            if (Files.isSymbolicLink(place)) {
                throw new IOException("nothing can be mounted at " + mountPoint + ", where the image has a link.");
            }
        }
    }

    /** Binding a link would follow it on the host. */
    private static Mount mirror(Path source, String target) throws IOException {
        return Files.isSymbolicLink(source)
                ? new Mount("--symlink", Files.readSymbolicLink(source), target)
                : new Mount("--ro-bind", source, target);
    }

    private static Path syntheticEtc(ServerFolder server) throws IOException {
        Path etc = Files.createDirectories(server.path().resolve("etc"));
        Files.setPosixFilePermissions(etc, PosixFilePermissions.fromString("rwxr-xr-x"));
        String user = GuestLayout.USER + ":x:" + GuestLayout.UID + ":";
        Map<String, String> files = Map.of(
                "passwd",
                "root:x:0:0::/:/bin/false\n" + user + GuestLayout.UID + "::" + GuestLayout.HOME + ":/bin/bash\n",
                "group",
                "root:x:0:\n" + user + "\n",
                "hosts",
                GuestLayout.HOSTS_FILE,
                "nsswitch.conf",
                "passwd: files\ngroup: files\nhosts: files dns\n",
                "gitconfig",
                "[user]\nname = sandbox\nemail = sandbox@localhost\n[init]\ndefaultBranch = main\n");
        for (Map.Entry<String, String> file : files.entrySet()) {
            Path written = Files.writeString(etc.resolve(file.getKey()), file.getValue());
            Files.setPosixFilePermissions(written, PosixFilePermissions.fromString("rw-r--r--"));
        }
        return etc;
    }
}
