package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Rest;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Server;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** State folders as releases left them. An archive is never made anew: a later format adds its own. */
class StoredFormatsIT {
    @TempDir
    Path state;

    /** Each token opens only its own archive. */
    @ParameterizedTest(name = "format {0}")
    @CsvSource({
        "1, sb_2c104d5300a1ce8827bcc3ac750aded9, asb_f9665413a2b3d7db06ef1b96db80f8919cc9c7488b9712e1dbc9f9bf0ea79221",
        "2, sb_c653ec48675746a61b60a841804f4420, asb_61d9f980174d4d09d769bc0f58b45a8768ced3985c770ba441c3b4b039f34e2d",
        "3, sb_c653ec48675746a61b60a841804f4420, asb_61d9f980174d4d09d769bc0f58b45a8768ced3985c770ba441c3b4b039f34e2d"
    })
    void allOfEachFormatOpens(int format, String id, String billingToken) throws Exception {
        Runtimes.require("bubblewrap");
        Command.Outcome unpacked = Command.run(
                "tar",
                "--numeric-owner",
                "-xpzf",
                "src/test/resources/state-format-" + format + ".tar.gz",
                "-C",
                state.toString());
        assertThat(unpacked.exitCode()).as(unpacked.stderr()).isZero();
        try (Server server = Server.http(
                state,
                "--runtime",
                "bubblewrap",
                "--pool",
                "0",
                "--retain",
                "36500d",
                "--allow-host",
                "a.test",
                "--allow-host",
                "b.test",
                "--route",
                "hooks.test:443=127.0.0.1:1")) {
            Rest api = Rest.of(server);
            assertThat(api.get("/sandboxes").json().objects("sandboxes"))
                    .map(one -> one.text("name") + " " + one.text("state"))
                    .containsExactly("lasting stopped", "child stopped", "asleep suspended");
            JsonObject lasting = api.get("/sandboxes/lasting").json();
            assertThat(lasting.asMap())
                    .containsEntry("id", id)
                    .containsEntry("labels", Map.of("team", "a"))
                    .containsEntry("allowed_hosts", List.of("a.test"))
                    .containsEntry("on_exit", "preserve");
            assertThat(api.get("/sandboxes/lasting/logs").text()).contains("echo early > file");
            assertThat(api.shell("lasting", "cat link ~/note; stat -c %a file; echo $STAGE; touch new"))
                    .isEqualTo("later\nhome\n750\ntest\n");
            api.post("/sandboxes/lasting/checkpoints/early/restore", "").json();
            assertThat(api.shell("lasting", "cat file")).isEqualTo("early\n");

            assertThat(api.get("/sandboxes/child").json().asMap())
                    .containsEntry("parent", lasting.text("id"))
                    .containsEntry("capabilities", List.of("write_files"));
            assertThat(api.shell("child", "cat own")).isEqualTo("own\n");
            assertThat(api.python("asleep", "rows, open('/data/shared').read()").text("result"))
                    .isEqualTo("([1, 2], 'volume')");
            assertThat(api.get("/volumes/data").json().get("size_bytes")).isEqualTo(32 << 20);
            assertThat(api.get("/webhooks").text()).contains("https://hooks.test/a", "sandbox.failed");

            assertThat(api.get("/secrets").json().objects("secrets"))
                    .map(secret -> secret.text("name"))
                    .isEqualTo(format < 3 ? List.of() : List.of("KEPT"));
            Rest billing = api.as(billingToken);
            assertThat(billing.get("/sandboxes").json().objects("sandboxes")).isEmpty();
            billing.create("{}");
            assertThat(billing.post("/sandboxes", "{}").refusal()).startsWith("429 quota_exceeded");
        }
    }
}
