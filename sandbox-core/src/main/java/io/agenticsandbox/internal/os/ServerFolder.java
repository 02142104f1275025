package io.agenticsandbox.internal.os;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A server's folder in the state folder. Its lock shows that the server is alive. Everything that a server creates is
 * in this folder or labelled with its id, so a process that finds the lock free can remove it all.
 */
public final class ServerFolder implements AutoCloseable {
    private static final String LOCK = "lock";
    private static final String STORAGE = "disks";
    private static final String PLACES_NOTE = "places";
    private static final Pattern ID = Pattern.compile("[0-9a-f]{12}");

    // Closing any descriptor of a file drops this process's lock on it, so a held one must not even be opened.
    private static final Set<Path> HELD = ConcurrentHashMap.newKeySet();

    private static final String ALIVE = "alive";
    private static final Map<Path, FileChannel> OWN = new ConcurrentHashMap<>();

    private final Path path;
    private final @Nullable FileChannel lock;

    private ServerFolder(Path path, @Nullable FileChannel lock) {
        this.path = path;
        this.lock = lock;
    }

    public static ServerFolder create(Path stateDir) throws IOException {
        Folders.createPrivate(stateDir.resolve(STORAGE));
        Path path =
                Folders.createPrivate(stateDir.resolve("servers")).toRealPath().resolve(Ids.randomHex(6));
        // Renames the folder only after locking it, or another server could mistake it for a dead server's.
        Path unnamed = Folders.createPrivate(path.resolveSibling("new-" + path.getFileName()));
        FileChannel lock =
                FileChannel.open(unnamed.resolve(LOCK), StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
        lock.lock();
        FileChannel alive =
                FileChannel.open(unnamed.resolve(ALIVE), StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
        alive.lock();
        OWN.put(path, alive);
        HELD.add(path);
        Files.move(unnamed, path);
        return new ServerFolder(path, lock);
    }

    /** Checks a second lock, because a process that sweeps the folder holds the main lock too. */
    public static synchronized boolean isAlive(Path path) {
        if (OWN.containsKey(path)) {
            return true;
        }
        try (FileChannel alive = FileChannel.open(path.resolve(ALIVE))) {
            return alive.tryLock(0, Long.MAX_VALUE, true) == null;
        } catch (IOException swept) {
            return false;
        }
    }

    /** Takes over the folder of a dead server. Empty if the server lives, or another has taken it over. */
    public static Optional<ServerFolder> adopt(Path path) throws IOException {
        if (!ID.matcher(String.valueOf(path.getFileName())).matches() || !HELD.add(path)) {
            return Optional.empty();
        }
        try {
            FileChannel lock = FileChannel.open(path.resolve(LOCK), StandardOpenOption.WRITE);
            if (lock.tryLock() != null) {
                return Optional.of(new ServerFolder(path, lock));
            }
            lock.close();
            HELD.remove(path);
            return Optional.empty();
        } catch (NoSuchFileException partlyDeleted) {
            return Optional.of(new ServerFolder(path, null));
        }
    }

    public String id() {
        return String.valueOf(path.getFileName());
    }

    public Path path() {
        return path;
    }

    public Path stateDir() {
        return requireNonNull(requireNonNull(path.getParent()).getParent());
    }

    /** Returns a name for a resource that is removed with this server, unless the database records it. */
    public String newName(String kind) {
        return id() + "-" + kind + "-" + Ids.randomHex(6);
    }

    /** Where disks, volumes and saved states lie. It is outside this folder, since they may outlast the server. */
    public Path stored(String name) {
        return stored(stateDir(), name);
    }

    public static Path stored(Path stateDir, String name) {
        return stateDir.resolve(STORAGE).resolve(name);
    }

    /** Creates a folder elsewhere, such as in the cache, that is removed with this server unless it is renamed. */
    public synchronized Path createPartialIn(Path parent) throws IOException {
        Set<String> places = new TreeSet<>(noted(PLACES_NOTE));
        if (places.add(parent.toAbsolutePath().toString())) {
            note(PLACES_NOTE, List.copyOf(places));
        }
        return Folders.createPrivate(parent.resolve(newName("partial")));
    }

    /** Deletes what this server stored, except for these names. */
    public void sweepStored(Set<String> kept) throws IOException, InterruptedException {
        List<Path> entries = new ArrayList<>(Folders.list(stateDir().resolve(STORAGE)));
        for (String place : noted(PLACES_NOTE)) {
            entries.addAll(Folders.list(Path.of(place)));
        }
        for (Path entry : entries) {
            String name = String.valueOf(entry.getFileName());
            if (name.startsWith(id() + "-") && !kept.contains(name)) {
                Folders.delete(entry);
            }
        }
    }

    /** Records something that a sweep will need, before the resources that it leads to are made. */
    public void note(String name, List<String> lines) throws IOException {
        Files.write(path.resolve(name), lines);
    }

    public List<String> noted(String name) throws IOException {
        try {
            return Files.readAllLines(path.resolve(name));
        } catch (NoSuchFileException never) {
            return List.of();
        }
    }

    @Override
    public void close() throws IOException {
        FileChannel alive = OWN.remove(path);
        if (alive != null) {
            alive.close();
        }
        if (lock != null) {
            lock.close();
        }
        HELD.remove(path);
    }
}
