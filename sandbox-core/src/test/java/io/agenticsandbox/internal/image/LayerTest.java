package io.agenticsandbox.internal.image;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** From the words of a hostile guest to the folder that the host unpacks. */
class LayerTest {
    @TempDir
    Path home;

    @Test
    void aLayerChangesACopyOfItsBase() throws Exception {
        Path base = Files.createDirectories(home.resolve("base/opt/old"))
                .getParent()
                .getParent();
        Files.writeString(base.resolve("opt/changed"), "before");
        Files.writeString(base.resolve("opt/kept"), "kept");
        Files.writeString(base.resolve("opt/old/inner"), "inner");
        String longName = "n".repeat(200);

        Path root = derive(folder("/opt")
                + file("/opt/changed", "two\nlines")
                + link("/opt/link", "/opt/kept")
                + file("/opt/" + longName, "")
                + removed("/opt/old"));

        assertThat(root.resolve("opt/changed")).hasContent("two\nlines");
        assertThat(base.resolve("opt/changed")).hasContent("before");
        assertThat(Files.isSameFile(root.resolve("opt/kept"), base.resolve("opt/kept")))
                .isTrue();
        assertThat(Files.readSymbolicLink(root.resolve("opt/link"))).hasToString("/opt/kept");
        assertThat(root.resolve("opt/" + longName)).isEmptyFile();
        assertThat(root.resolve("opt/old")).doesNotExist();
        assertThat(base.resolve("opt/old/inner")).exists();
    }

    @Test
    void nothingIsWrittenOrRemovedThroughALinkOfTheBase() throws Exception {
        Path outside = Files.createDirectories(home.resolve("outside"));
        Files.writeString(outside.resolve("precious"), "safe");
        Path base = Files.createDirectories(home.resolve("base"));
        Files.createSymbolicLink(base.resolve("a"), outside);
        Files.createSymbolicLink(base.resolve("b"), outside.resolve("precious"));

        Path root = derive(folder("/a") + file("/a/planted", "x") + removed("/a/precious") + file("/b", "x"));

        assertThat(Folders.list(outside)).containsExactly(outside.resolve("precious"));
        assertThat(outside.resolve("precious")).hasContent("safe");
        assertThat(root.resolve("a/planted")).hasContent("x");
    }

    @Test
    void ownersAndModesAreKept() throws Exception {
        write(line(entry("file", "/tool").put("size", 0).put("mode", 06777).put("uid", 7)));

        try (TarArchiveInputStream tar = new TarArchiveInputStream(Files.newInputStream(home.resolve(Layer.ARCHIVE)))) {
            TarArchiveEntry entry = tar.getNextEntry();
            assertThat(entry.getMode()).isEqualTo(06777);
            assertThat(entry.getLongUserId()).isEqualTo(7);
        }
    }

    @ParameterizedTest
    @MethodSource
    void refuses(String stream, String reason) {
        assertThatThrownBy(() -> write(stream))
                .isInstanceOf(SandboxException.class)
                .hasMessageContaining(reason);
    }

    static Stream<Arguments> refuses() {
        return Stream.of(
                arguments(folder("/.."), "cannot hold"),
                arguments(folder("/."), "cannot hold"),
                arguments(folder("/"), "cannot hold"),
                arguments(file("relative", ""), "cannot hold"),
                arguments(removed("/a\nb"), "cannot hold"),
                arguments(file("/a\0b", ""), "cannot hold"),
                arguments("{\"kind\":\"folder\",\"path\":\"/\\ud800\"}\n", "cannot hold"),
                arguments(file("/" + "n".repeat(256), ""), "cannot hold"),
                arguments(file("/.wh.usr", ""), "cannot hold"),
                arguments(link("/workspace", "/etc"), "cannot hold"),
                arguments(folder("/etc") + link("/etc/hosts", "/x"), "cannot hold"),
                arguments(file("/../a", ""), "in no folder"),
                arguments(file("//a", ""), "in no folder"),
                arguments(link("/a", "/etc") + file("/a/passwd", ""), "in no folder"),
                arguments(link("/a", "/etc") + removed("/a/passwd"), "in no folder"),
                arguments(link("/a", "/etc") + folder("/a"), "out of order"),
                arguments(folder("/a") + folder("/b") + file("/a/late", ""), "out of order"),
                arguments(link("/a", ""), "unusable target"),
                arguments(line(entry("device", "/a")), "no file, folder or link"),
                arguments(line(entry("file", "/a").put("size", -1)), "no size"),
                arguments(line(entry("file", "/a").put("size", 5)) + "four", "cut short"),
                arguments(line(entry("file", "/a").put("size", Long.MAX_VALUE)), "--max-disk"),
                arguments(
                        IntStream.range(100, 400)
                                .mapToObj(name -> folder("/" + name))
                                .collect(Collectors.joining()),
                        "--max-disk"),
                arguments("x".repeat(20_000), "too long"),
                arguments("ustar\n", "not JSON"));
    }

    @Test
    void theFirstOfTwoBuildsIsKeptUntilItsBaseGoes() throws Exception {
        String id = Recipes.ID_PREFIX + Ids.randomHex(16);
        Image base = new Image("own", "own-" + Ids.randomHex(8), Map.of(), home);
        ImageCache cache = new ImageCache(home);
        cache.publish(
                id, Files.createDirectories(home.resolve("images/first")), base, ImageConfig.of(Map.of("BY", "first")));
        cache.publish(
                id,
                Files.createDirectories(home.resolve("images/second")),
                base,
                ImageConfig.of(Map.of("BY", "second")));
        Image first = Image.resolve(id, home);
        assertThat(first.environment()).containsEntry("BY", "first");

        assertThat(cache.remove(base.key())).containsExactly(base.key());
        assertThat(Layer.find(id, home).orElseThrow().fits(base.key())).isFalse();
        cache.publish(id, home.resolve("images/second"), base, ImageConfig.of(Map.of("BY", "second")));
        assertThat(Image.resolve(id, home).environment()).containsEntry("BY", "second");
        assertThat(Image.resolve(id, home).dockerName()).isNotEqualTo(first.dockerName());
    }

    private Path derive(String stream) throws Exception {
        write(stream);
        new RootFolder(Optional.empty())
                .derive(
                        home.resolve("base"),
                        home.resolve(Layer.REMOVED),
                        home.resolve(Layer.ARCHIVE),
                        home.resolve("root"));
        return home.resolve("root");
    }

    /** In pieces that end anywhere. */
    private void write(String stream) throws IOException {
        byte[] bytes = stream.getBytes(UTF_8);
        try (LayerWriter writer = new LayerWriter(home, 1 << 20)) {
            for (int at = 0; at < bytes.length; at += 7) {
                writer.write(Arrays.copyOfRange(bytes, at, Math.min(bytes.length, at + 7)));
            }
            writer.finish();
        }
    }

    private static String file(String path, String content) {
        return line(entry("file", path).put("size", content.length())) + content;
    }

    private static String folder(String path) {
        return line(entry("folder", path));
    }

    private static String link(String path, String target) {
        return line(entry("link", path).put("target", target));
    }

    private static String removed(String path) {
        return line(entry("removed", path));
    }

    private static JsonObject entry(String kind, String path) {
        return new JsonObject().put("kind", kind).put("path", path);
    }

    private static String line(JsonObject entry) {
        return entry + "\n";
    }
}
