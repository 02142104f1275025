package io.agenticsandbox.internal.image;

import io.agenticsandbox.CachedImage;
import io.agenticsandbox.internal.image.docker.DockerEngine;
import io.agenticsandbox.internal.image.docker.DockerImages;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.internal.os.Threads;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;

/** The images in a cache folder, which several servers may share, and their copies in Docker. */
public record ImageCache(Path cacheDir) {
    private static final String VERSION = "-[0-9a-f]{16}";

    // A second lock on a file from the same process is an error, not a wait.
    private static final ReentrantLock CHANGING = new ReentrantLock();

    public static Path folderIn(Path cacheDir) {
        return cacheDir.resolve("images");
    }

    /** Moves a folder that a {@link LayerWriter} has filled into the cache, unless another server did so first. */
    public void publish(String id, Path filled, Image base, ImageConfig config)
            throws IOException, InterruptedException {
        exclusively(() -> {
            if (Layer.find(id, cacheDir).filter(layer -> layer.fits(base.key())).isEmpty()) {
                if (Files.exists(home(id))) {
                    delete(id, dockerTags());
                }
                new Layer(filled, id + "-" + Ids.randomHex(8), base.name(), base.key(), base.version(), config)
                        .describe();
                Files.move(filled, home(id), StandardCopyOption.ATOMIC_MOVE);
            }
        });
    }

    /** Bases come first, so that the files which they share with built images count as theirs. */
    public List<CachedImage> list() throws IOException, InterruptedException {
        List<String> tags = dockerTags();
        List<String> names = names(tags);
        Map<String, Long> sizes = sizes(names);
        List<CachedImage> images = new ArrayList<>();
        for (String name : names) {
            Image image = new Image(name, name, Map.of(), cacheDir);
            List<String> forms = new ArrayList<>();
            if (Files.exists(image.archive()) || Files.exists(home(name).resolve(Layer.ARCHIVE))) {
                forms.add("archive");
            }
            for (ImageFormat form : ImageFormat.values()) {
                if (form == ImageFormat.DOCKER
                        ? tags.stream().map(ImageCache::nameOf).anyMatch(name::equals)
                        : image.has(form)) {
                    forms.add(form.name().toLowerCase(Locale.ROOT));
                }
            }
            images.add(new CachedImage(name, List.copyOf(forms), sizes.getOrDefault(name, 0L)));
        }
        return images;
    }

    /** Takes a listed name, one without its version for all versions, or one that was pulled. Gives the names that it removed. */
    public List<String> remove(String wanted) throws IOException, InterruptedException {
        List<String> tags = dockerTags();
        String pulled = ExternalImages.pulledKeyOf(wanted, cacheDir).orElse(wanted);
        List<String> found = names(tags).stream()
                .filter(name -> name.equals(wanted)
                        || name.equals(pulled)
                        || name.replaceFirst(VERSION + "$", "").equals(wanted))
                .toList();
        for (String name : found) {
            exclusively(() -> delete(name, tags));
        }
        return found;
    }

    /** Deletes the description before the files, so that a half-deleted image counts as absent. */
    private void delete(String name, List<String> tags) throws IOException, InterruptedException {
        Optional<Layer> layer = Layer.find(name, cacheDir);
        for (String tag : tags) {
            if (nameOf(tag).equals(name)) {
                new DockerImages(DockerEngine.configured()).remove(tag);
            }
        }
        if (layer.isPresent()) {
            Files.delete(home(name).resolve(Layer.DESCRIPTION));
            Files.deleteIfExists(layer.get().mark());
        }
        Image image = new Image(name, name, Map.of(), cacheDir);
        // A folder counts as a complete format for as long as it has its final name.
        for (Path form : Stream.of(ImageFormat.FOLDER, ImageFormat.OWNED_FOLDER, ImageFormat.KERNEL)
                .map(image::path)
                .toList()) {
            if (Files.exists(form)) {
                Files.move(form, form.resolveSibling("removed-" + Ids.randomHex(4)));
            }
        }
        Folders.delete(image.home());
    }

    private List<String> names(List<String> tags) throws IOException {
        return Stream.concat(
                        Folders.list(folderIn(cacheDir)).stream().map(folder -> String.valueOf(folder.getFileName())),
                        tags.stream().map(ImageCache::nameOf))
                .filter(name -> Recipes.isBuilt(name) || name.matches("[\\w.-]+" + VERSION))
                .distinct()
                .sorted(Comparator.comparing(Recipes::isBuilt).thenComparing(Comparator.naturalOrder()))
                .toList();
    }

    /** One run of du counts a file once, however many links it has. */
    private Map<String, Long> sizes(List<String> names) throws IOException, InterruptedException {
        Map<String, Long> sizes = new ConcurrentHashMap<>();
        List<String> present =
                names.stream().filter(name -> Files.exists(home(name))).toList();
        if (!present.isEmpty()) {
            ProcessBuilder du = new ProcessBuilder(Stream.concat(Stream.of("du", "-sk", "--"), present.stream())
                    .toList());
            Programs.run(du.directory(folderIn(cacheDir).toFile()), ImageBuild.MAX_STEP_TIME, line -> {
                if (line.matches("\\d+\t.+")) {
                    int tab = line.indexOf('\t');
                    sizes.put(line.substring(tab + 1), Long.parseLong(line.substring(0, tab)) << 10);
                }
            });
        }
        return sizes;
    }

    private Path home(String name) {
        return folderIn(cacheDir).resolve(name);
    }

    private static String nameOf(String tag) {
        String unversioned = tag.replaceFirst(VERSION + "$", "");
        return Recipes.isBuilt(unversioned) ? unversioned : tag;
    }

    /** Lists the engine's tags. Most hosts have no engine, and a stopped engine's images are listed once it runs. */
    private static List<String> dockerTags() throws InterruptedException {
        try {
            return new DockerImages(DockerEngine.configured()).tags();
        } catch (IOException noEngine) {
            return List.of();
        }
    }

    /** Runs a change under the cache's lock, which all servers share. */
    public void exclusively(Threads.Step change) throws IOException, InterruptedException {
        CHANGING.lockInterruptibly();
        try (FileChannel lock = FileChannel.open(
                Folders.createPrivate(folderIn(cacheDir)).resolve("lock"),
                StandardOpenOption.CREATE,
                StandardOpenOption.WRITE)) {
            lock.lock();
            change.run();
        } finally {
            CHANGING.unlock();
        }
    }
}
