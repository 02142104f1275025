package io.agenticsandbox.internal.service;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.FileAccess;
import io.agenticsandbox.RunResult;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Session;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Target;
import io.agenticsandbox.Work;
import io.agenticsandbox.internal.agent.channel.FakeAgent;
import io.agenticsandbox.internal.agent.channel.Frame;
import io.agenticsandbox.internal.agent.files.Entry;
import io.agenticsandbox.internal.agent.files.TarWriter;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.testing.FakeMachineProvider;
import io.agenticsandbox.testing.FakeRuntime;
import java.io.ByteArrayOutputStream;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.function.ObjIntConsumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A real service with two sandboxes. One's agent misbehaves, and after each test the other must not have noticed. */
@Timeout(120)
class HostileAgentTest {
    private static final String CANARY = "canary";

    @TempDir
    Path folder;

    private final FakeRuntime runtime = new FakeRuntime();
    private Path project;
    private Path outside;
    private SandboxService service;
    private Session session;
    private Sandbox hostile;
    private Sandbox neighbour;
    private FakeAgent neighboursAgent;

    @BeforeEach
    void start() throws Exception {
        project = Files.createDirectory(folder.resolve("project"));
        outside = Files.createDirectory(folder.resolve("outside"));
        Files.writeString(outside.resolve(".gitignore"), "guess\n");
        Files.writeString(outside.resolve("secret"), CANARY);
        Files.createSymbolicLink(project.resolve("link"), outside);
        Settings settings = Settings.defaults()
                .withStateDir(folder.resolve("state"))
                .withCacheDir(folder.resolve("cache"))
                .withPool(0)
                .withDiskBytes(16 << 20)
                .withFiles(FileAccess.defaults()
                        .withWorkspace(project)
                        .withAllowApply(true)
                        .withOutputDir(folder.resolve("outputs")));
        service = new SandboxService(settings, new FakeMachineProvider(settings, runtime));
        session = service.session();
        hostile = session.acquire(Target.of("hostile"));
        neighbour = session.acquire(Target.of("neighbour"));
        neighboursAgent = runtime.agentOf(neighbour.id());
    }

    @AfterEach
    void nothingElseWasHarmed() throws Exception {
        try {
            requireAnswer(neighbour);
            assertThat(runtime.agentOf(neighbour.id())).isSameAs(neighboursAgent);
        } finally {
            service.close();
        }
        runtime.awaitAtMost(0);
        assertThat(runtime.misuses()).isEmpty();
        assertThat(Folders.list(outside)).hasSize(2);
        assertThat(outside.resolve("secret")).hasContent(CANARY);
        assertThat(Folders.list(project)).containsExactly(project.resolve("link"));
        assertThat(Files.readSymbolicLink(project.resolve("link"))).isEqualTo(outside);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "7fffffff STREAM 03",
                "00000000 STREAM 63",
                "00000000 7fffffff 03",
                "00000000 STREAM 02",
                "00000000 00000000 01",
                "00000004 STREAM 06 7fffffff",
                "00000001 STREAM 08 7b"
            })
    void aHugeBrokenOrUnaskedForFrameCostsOnlyItsOwnMachine(String frame) throws Exception {
        onEveryRequest((agent, stream) -> agent.sendRaw(HexFormat.of()
                .parseHex(frame.replace("STREAM", HexFormat.of().toHexDigits(stream))
                        .replace(" ", ""))));
        requireLostAndRestarted();
    }

    @ParameterizedTest
    @ValueSource(strings = {"{", "{\"port\":1e99999999999}"})
    void aBrokenConnectionRequestCostsOnlyItsOwnMachine(String description) throws Exception {
        onEveryRequest(
                (agent, stream) -> agent.send(agent.acceptStream(), Frame.Type.DATA, description.getBytes(UTF_8)));
        requireLostAndRestarted();
    }

    @Test
    void theNeighbourAnswersDuringEndlessOutputAndADeleteEndsIt() throws Exception {
        onEveryRequest(FakeAgent::sendEndlessly);
        CountDownLatch flowing = new CountDownLatch(8);
        Future<RunResult> call = Threads.inBackground(
                () -> hostile.run(Work.shell("flood").withListener((bytes, isStderr) -> flowing.countDown())));
        flowing.await();
        requireAnswer(neighbour);
        session.delete(Target.existing("hostile"));
        assertThatThrownBy(call::get).hasMessageContaining("was deleted");
    }

    @Test
    void anEndlessFileOrStateStopsAtTheDisksSizeAndLeavesNothing() throws Exception {
        runtime.agentOf(hostile.id()).follow((agent, stream, request) -> {
            boolean wantsBytes = request.text("op").equals("send_file") || request.flag("stream");
            if (wantsBytes) {
                agent.sendEndlessly(stream);
            }
            return wantsBytes;
        });
        assertThat(codeOf(() -> hostile.save("file"))).isEqualTo(ErrorCode.TOO_LARGE);
        assertThat(Folders.list(folder.resolve("outputs"))).isEmpty();
        assertThat(codeOf(() -> hostile.saveCheckpoint(Optional.empty()))).isEqualTo(ErrorCode.TOO_LARGE);
        assertThat(hostile.checkpoints()).isEmpty();
    }

    @Test
    void hugeAnswersAreCutOrRefused() throws Exception {
        String huge = "x".repeat(500_000);
        onEveryRequest((agent, stream) -> agent.exit(
                stream,
                Json.text(Map.of(
                        "stdout", Map.of("head", huge, "file", huge),
                        "exception", Map.of("name", huge),
                        "pictures", List.of(huge),
                        "content", huge,
                        "duration_us", new BigDecimal("1e999999999")))));
        assertThat(hostile.run(Work.shell("true")).toString()).hasSizeLessThan(30_000);
        onEveryRequest((agent, stream) -> agent.exit(stream, Json.text(Map.of("error", huge, "message", huge))));
        assertThat(catchThrowable(() -> hostile.run(Work.shell("true"))).getMessage())
                .hasSizeLessThan(3000);
    }

    @Test
    void anArchiveIsSavedAsOneFileUnderANameThatTheAgentDoesNotChoose() throws Exception {
        ByteArrayOutputStream archive = new ByteArrayOutputStream();
        try (TarWriter tar = new TarWriter(archive)) {
            tar.add(new Entry("../outside/planted", Entry.Kind.LINK, 0777, 0, 0, "secret"), outside);
        }
        runtime.agentOf(hostile.id()).follow((agent, stream, request) -> {
            if (request.flag("stream")) {
                agent.send(stream, Frame.Type.DATA, archive.toByteArray());
            }
            agent.exit(stream, "{\"exit_code\":0,\"folder\":\"../outside/secret\"}");
            return true;
        });
        Path saved = hostile.save("results");
        assertThat(Folders.list(folder.resolve("outputs"))).containsExactly(saved);
        assertThat(saved).hasFileName("results.tar").hasBinaryContent(archive.toByteArray());
    }

    /** Each entry is its kind, its folder and its name. The project's `link` leads outside. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "file::../outside/secret",
                "folder::.. folder:..:outside file:../outside:secret",
                "link::planted",
                "link::link folder::link file:link:secret",
                "link::link folder::link file:link:planted",
                "file::a folder::a file:a:b",
                "folder::.git2 file:.git2:config",
                "file::\\ud800",
                "folder::\\ud800 file:\\ud800:a"
            })
    void aHostileListingIsRefusedAndNothingIsWritten(String entries) {
        list(entries);
        assertThatThrownBy(() -> hostile.apply(List.of())).isInstanceOf(SandboxException.class);
    }

    @Test
    void aDiffTellsNothingOfWhatLiesBehindALinkOfTheHosts() throws Exception {
        list("folder::link file:link:secret file:link:guess");
        assertThat(hostile.diff(List.of()).toString())
                .contains("link/secret", "link/guess")
                .doesNotContain(CANARY);
    }

    private void list(String entries) {
        runtime.agentOf(hostile.id()).follow((agent, stream, request) -> {
            for (String entry : entries.split(" ", -1)) {
                String[] parts = entry.split(":", -1);
                String line = "{\"kind\":\"%s\",\"folder\":\"%s\",\"name\":\"%s\",\"target\":\"%s\"}\n"
                        .formatted(parts[0], parts[1], parts[2], parts[0].equals("link") ? outside : "");
                if (request.strings("folders").contains(parts[1].replace("\\ud800", "\ud800"))) {
                    agent.send(stream, Frame.Type.DATA, line.getBytes(UTF_8));
                }
            }
            return false;
        });
    }

    private void onEveryRequest(ObjIntConsumer<FakeAgent> misdeed) {
        runtime.agentOf(hostile.id()).follow((agent, stream, request) -> {
            misdeed.accept(agent, stream);
            return true;
        });
    }

    private void requireLostAndRestarted() throws InterruptedException {
        assertThatThrownBy(() -> hostile.run(Work.shell("true")))
                .hasMessageStartingWith("The sandbox was lost")
                .hasMessageNotContaining("stopped answering");
        requireAnswer(hostile);
        assertThat(hostile.notices()).anyMatch(notice -> notice.contains("was restarted"));
    }

    private static void requireAnswer(Sandbox sandbox) throws InterruptedException {
        assertThat(sandbox.run(Work.shell("hello")).stdout()).isEqualTo(sandbox.id() + " hello");
    }

    private static ErrorCode codeOf(Callable<?> call) {
        return ((SandboxException) catchThrowable(call::call)).code();
    }
}
