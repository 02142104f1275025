package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.OnEveryRuntime;
import io.agenticsandbox.server.testing.Rest;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Server;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ResizeIT {
    private static final String ALLOCATE = "python3 -c 'print(len(b\"x\" * (300 << 20)))'";

    @TempDir
    Path state;

    @OnEveryRuntime
    void aStoppedSandboxStartsWithItsNewSizeAndItsFiles(String runtime) throws Exception {
        Runtimes.require(runtime);
        Runtimes.requireCgroup(runtime, "memory");
        try (Server server = Server.http(state, "--runtime", runtime, "--pool", "0")) {
            Rest api = Rest.of(server);
            api.shell(
                    api.create("{'name': 'box', 'spec': {'resources': {'memory': '256M', 'disk': '1G'}}}"),
                    "echo kept > file");
            assertThat(api.exec("box", ALLOCATE).text("stdout")).isEmpty();
            assertThat(resize(api, "'memory': '768M'").refusal()).startsWith("409 conflict");
            api.post("/sandboxes/box/stop", "").json();
            assertThat(resize(api, "'memory': '9G'").refusal()).contains("--max-memory");
            assertThat(resize(api, "'disk': '512M'").refusal()).contains("can only grow");

            resize(api, "'memory': '768M', 'vcpu': 1").json();

            assertThat(api.shell("box", "cat file; " + ALLOCATE)).isEqualTo("kept\n314572800\n");
        }
        try (Server server = Server.http(state, "--runtime", runtime, "--pool", "0")) {
            assertThat(Rest.of(server).get("/sandboxes/box").json().asMap())
                    .containsEntry("memory_bytes", 768 << 20)
                    .containsEntry("vcpu", 1);
        }
    }

    @Test
    void aDiskGrowsWithinTheQuota() throws Exception {
        Runtimes.require("bubblewrap");
        try (Server server = Server.http(state, "--runtime", "bubblewrap", "--pool", "0")) {
            Rest api = Rest.of(server)
                    .as(Command.launcher(
                                    "token", "create", "small", "--total-disk", "300M", "--state-dir", state.toString())
                            .stdout()
                            .strip());
            api.post(
                            "/sandboxes/" + api.create("{'name': 'box', 'spec': {'resources': {'disk': '16M'}}}")
                                    + "/stop",
                            "")
                    .json();
            assertThat(resize(api, "'disk': '400M'").refusal()).startsWith("429 quota_exceeded");

            resize(api, "'disk': '200M'").json();

            assertThat(api.shell("box", "head -c 100M /dev/zero > big; wc -c < big"))
                    .isEqualTo("104857600\n");
            assertThat(api.post("/volumes", "{'size': '150M'}").refusal()).startsWith("429 quota_exceeded");
        }
    }

    private static Rest.Answer resize(Rest api, String size) throws Exception {
        return api.send("PATCH", "/sandboxes/box", ("{" + size + "}").replace('\'', '"'));
    }
}
