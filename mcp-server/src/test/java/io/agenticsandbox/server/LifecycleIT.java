package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.Machines;
import io.agenticsandbox.server.testing.Rest;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Server;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Timeouts, health checks, failed starts and draining. */
class LifecycleIT {
    @TempDir
    Path folder;

    @BeforeEach
    void needsARuntime() throws Exception {
        Runtimes.require("bubblewrap");
    }

    @Test
    void anIdleStopKeepsPythonsVariables() throws Exception {
        try (Server server = serve()) {
            Rest api = Rest.of(server);
            api.create("{'name': 'idle', 'spec': {'lifecycle': {'idleTimeout': 2}}}");
            api.post("/sandboxes/idle/code", "{'code': 'n = 6'}").json();
            Eventually.holds(() -> assertThat(api.state("idle")).isEqualTo("stopped"));

            JsonObject next =
                    api.post("/sandboxes/idle/code", "{'code': 'n * 7'}").json();

            assertThat(next.text("result")).isEqualTo("42");
            assertThat(next.flag("state_lost")).isFalse();
        }
    }

    @Test
    void timeDecidesBetweenStoppingAndDeleting() throws Exception {
        try (Server server = serve("--retain", "4s")) {
            Rest api = Rest.of(server);
            String timed = api.post("/sandboxes", "{'name': 'timed', 'spec': {'lifecycle': {'timeout': 1}}}")
                    .json()
                    .text("id");
            String unnamed = api.post("/sandboxes", "{'spec': {'lifecycle': {'idleTimeout': 1}}}")
                    .json()
                    .text("id");
            api.post("/sandboxes", "{'name': 'preserved', 'spec': {'lifecycle': {'timeout': 1, 'onExit': 'preserve'}}}")
                    .json();
            api.create("{'name': 'lengthened', 'spec': {'lifecycle': {'timeout': '1h'}}}");
            String named = api.post("/sandboxes", "{'name': 'named', 'spec': {'lifecycle': {'idleTimeout': 2}}}")
                    .json()
                    .text("id");
            Eventually.holds(
                    () -> assertThat(api.get("/sandboxes/named").refusal()).contains("expired after 4s"));
            assertThat(typesOf(api, named))
                    .containsSubsequence("sandbox.started", "sandbox.stopped", "sandbox.deleted");
            assertThat(typesOf(api, unnamed)).doesNotContain("sandbox.stopped").contains("sandbox.deleted");
            assertThat(api.get("/sandboxes/" + timed).refusal()).contains("reached its timeout");
            assertThat(api.state("preserved")).isEqualTo("stopped");
            assertThat(api.send("PATCH", "/sandboxes/lengthened", "{\"labels\": {\"a\": \"b\"}, \"timeout\": \"48h\"}")
                            .refusal())
                    .startsWith("403 denied")
                    .contains("--max-lifetime");
            assertThat(api.get("/sandboxes/lengthened").json().stringMap("labels"))
                    .isEmpty();
            api.send("PATCH", "/sandboxes/lengthened", "{\"timeout\": 0.5}").json();
            Eventually.holds(
                    () -> assertThat(api.get("/sandboxes/lengthened").refusal()).contains("reached its timeout"));
        }
    }

    @Test
    void aDeadMachineIsReplacedWithoutACall() throws Exception {
        try (Server server = serve("--health-interval", "0.2s", "--pool", "0")) {
            Rest api = Rest.of(server);
            String id = api.create("{}");
            String stopped = api.create("{}");
            api.post("/sandboxes/" + stopped + "/stop", "").json();
            api.python(id, "x = open('kept', 'w').write('yes')");
            Machines.of("bubblewrap", folder).kill();
            Eventually.holds(() -> assertThat(typesOf(api, id).stream().filter("sandbox.started"::equals))
                    .hasSize(2));
            JsonObject next = api.python(id, "open('kept').read(), 'x' in globals()");
            assertThat(next.text("result")).isEqualTo("('yes', False)");
            assertThat(next.flag("state_lost")).isTrue();
            assertThat(next.strings("notices")).singleElement().asString().contains("had died");
            assertThat(api.python(id, "1").flag("state_lost")).isFalse();
            assertThat(api.state(stopped)).isEqualTo("stopped");
        }
    }

    @Test
    void aStartThatFailsIsTriedAgainAndThenReported() throws Exception {
        Path programs = Files.createDirectory(folder.resolve("bin"));
        Path failures = Files.writeString(folder.resolve("failures"), "0");
        Path bwrap = Files.writeString(programs.resolve("bwrap"), """
            #!/bin/sh
            # The launcher may be training its start-up archive with another server on this PATH.
            case $* in *'%3$s'*) ;; *) exec '%2$s' "$@" ;; esac
            left=$(cat '%1$s' 2>/dev/null || echo 0)
            [ "$left" -gt 0 ] || exec '%2$s' "$@"
            echo $((left - 1)) >'%1$s'; echo out of order >&2; exit 1
            """.formatted(
                failures, Command.run("sh", "-c", "command -v bwrap").stdout().strip(), folder));
        // A server that is root runs it a second time as another user, below a new /tmp.
        Path reachable = Files.copy(
                bwrap, Files.createTempDirectory(Path.of("/var/tmp"), "bin").resolve("bwrap"));
        Command.run("chmod", "-R", "755", reachable.getParent().toString());
        try (Server server = Server.start(
                "serve",
                folder.resolve("state"),
                Map.of("PATH", reachable.getParent() + ":" + System.getenv("PATH")),
                List.of("--port", "0", "--runtime", "bubblewrap", "--pool", "0", "--cold-boot"))) {
            Rest api = Rest.of(server);
            api.create("{}");
            Files.writeString(failures, "2");
            api.create("{}");
            assertThat(Files.readString(failures).strip()).isEqualTo("0");
            Files.writeString(failures, "100");
            api.post("/sandboxes", "{'name': 'unlucky'}").json();
            JsonObject waited = api.get("/sandboxes/unlucky/wait?timeout=600").json();
            assertThat(waited.text("state")).isEqualTo("failed");
            assertThat(waited.text("error")).contains("out of order");
            assertThat(Files.readString(failures).strip()).isEqualTo("95");
            Files.writeString(failures, "0");
            assertThat(api.post("/sandboxes/unlucky/start", "").json().asMap())
                    .containsEntry("state", "running")
                    .doesNotContainKey("error");
        } finally {
            Files.delete(reachable);
            Files.delete(reachable.getParent());
        }
    }

    @Test
    void drainingRefusesNewSandboxesAndLetsCallsFinish() throws Exception {
        try (Server server = serve("--drain-timeout", "2m")) {
            Rest api = Rest.of(server);
            String id = api.create("{}");
            FutureTask<String> call = new FutureTask<>(
                    () -> api.shell(id, "touch begun; until [ -e go ]; do sleep 0.05; done; sleep 1; echo finished"));
            Thread.startVirtualThread(call);
            Eventually.holds(() -> api.shell(id, "ls begun"));
            assertThat(api.post("/drain", "").json().get("calls")).isEqualTo(1);
            assertThat(api.post("/sandboxes", "").refusal()).startsWith("503 not_ready");
            assertThat(List.of(
                            api.get("/../healthz").status(),
                            api.get("/../readyz").status()))
                    .containsExactly(200, 503);
            api.delete("/drain").json();
            api.create("{}");
            server.process().destroy();
            Eventually.holds(() -> assertThat(api.get("/../readyz").status()).isEqualTo(503));
            api.shell(id, "touch go");
            assertThat(call.get()).isEqualTo("finished\n");
            assertThat(server.process().waitFor(1, TimeUnit.MINUTES)).isTrue();
        }
    }

    private Server serve(String... flags) throws IOException {
        return Server.http(
                folder,
                Stream.concat(Stream.of("--runtime", "bubblewrap"), Stream.of(flags))
                        .toArray(String[]::new));
    }

    private static List<String> typesOf(Rest api, String id) throws Exception {
        return api.get("/events?follow=false")
                .text()
                .lines()
                .filter(line -> line.contains(id))
                .map(line -> line.replaceFirst(".*?\"type\":\"([^\"]*).*", "$1"))
                .toList();
    }
}
