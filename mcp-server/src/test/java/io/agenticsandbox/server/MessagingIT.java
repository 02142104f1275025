package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Client;
import io.agenticsandbox.server.testing.OnEveryRuntime;
import io.agenticsandbox.server.testing.StdioClient;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;

/** The built-in broker and sandbox_messages. */
class MessagingIT {
    private static final String IMPORT = "import sandbox_messages as m\n";
    private static final String PROGRAM = "python3 -m sandbox_messages ";

    @TempDir
    Path state;

    @OnEveryRuntime
    void aFamilyTalksAndNobodyElseHears(String runtime) throws Exception {
        try (StdioClient client = StdioClient.on(runtime, state, "--pool", "0")) {
            python(client, "stranger", "everything = m.subscribe('>')");
            python(client, "parent", "jobs = m.subscribe('jobs.*'); logs = m.subscribe('logs.>')");
            client.call(
                    "spawn_child",
                    "sandbox",
                    "parent",
                    "name",
                    "child",
                    "inherit",
                    "none",
                    "env",
                    Map.of("PYTHONPATH", "/tmp/own"));
            assertThat(exec(client, "child", "echo $PYTHONPATH").text("stdout")).startsWith("/tmp/own:");

            python(client, "child", """
                    m.publish('jobs.too.deep'); m.publish('logs')
                    m.publish('jobs.bytes', bytes(range(256)) * 4000, headers={'Colour': 'red'})
                    m.publish('logs.a.b', 'grüß')""");
            assertThat(
                            python(
                                    client,
                                    "parent",
                                    "job = jobs.next(); job.subject, job.headers, job.data == bytes(range(256)) * 4000, logs.next().text"))
                    .isEqualTo("('jobs.bytes', {'Colour': 'red'}, True, 'grüß')");

            Client.Pending asking = client.begin(
                    "exec", "sandbox", "child", "command", "printf abc | " + PROGRAM + "request jobs.reverse -");
            python(client, "parent", "job = jobs.next(); m.reply(job, job.text[::-1])");
            assertThat(asking.reply().fields().text("stdout")).isEqualTo("cba");

            assertThat(python(client, "stranger", "m.publish('own'); everything.next().subject"))
                    .as("the first that it hears is its own")
                    .isEqualTo("'own'");
            assertThat(failure(client, "child", "m.request('own')")).contains("NoRespondersError");
            assertThat(failure(client, "parent", "jobs.next(0.05)")).contains("TimeoutError");
            assertThat(failure(client, "parent", "m.publish('jobs.*')")).contains("Invalid Publish Subject");
            assertThat(failure(client, "parent", "m.publish('a b')")).contains("ValueError");

            client.call(
                    "spawn_child",
                    "sandbox",
                    "parent",
                    "name",
                    "mute",
                    "inherit",
                    "none",
                    "capabilities",
                    List.of("write_files"));
            JsonObject refused = exec(client, "mute", PROGRAM + "pub jobs.mute");
            assertThat(refused.get("exit_code")).isEqualTo(1);
            assertThat(refused.toString()).contains("was not given the capability messaging");
            exec(client, "child", PROGRAM + "pub jobs.last -H 'Size: 3'");
            assertThat(python(client, "parent", "job = jobs.next(); job.subject, job.headers"))
                    .isEqualTo("('jobs.last', {'Size': '3'})");

            assertThat(exec(
                                    client,
                                    "child",
                                    PROGRAM + "sub 'ask.*' --count 1 --reply yes 2>&1 | { read ready; " + PROGRAM
                                            + "request ask.me why; echo; cat; }")
                            .text("stdout"))
                    .isEqualTo("yes\nask.me why\n");
            assertThat(exec(client, "child", "ls -A /workspace; echo $NATS_URL").text("stdout"))
                    .isEqualTo("nats://127.0.0.1:3131\n");
        }
    }

    @OnEveryRuntime
    void aSubscriberThatNeverReadsLosesMessagesAndHoldsNobodyUp(String runtime) throws Exception {
        try (StdioClient client = StdioClient.on(runtime, state, "--pool", "0")) {
            python(client, "parent", "idle = m.subscribe('flood')");
            client.call("spawn_child", "sandbox", "parent", "name", "child", "inherit", "none");

            assertThat(python(client, "child", """
                    with m.subscribe('flood') as keen:
                        for number in range(40):
                            m.publish('flood', bytes([number]) * 1_000_000)
                            last = keen.next().data[0]
                    last""")).isEqualTo("39");

            assertThat(exec(client, "parent", "true").toString()).contains("Messages for this sandbox were dropped");
            assertThat(exec(client, "child", "true").toString()).doesNotContain("dropped");
            assertThat(python(client, "parent", """
                    kept = [idle.next().data[0] for _ in range(4)]
                    m.publish('flood', 'end')
                    kept += [data[0] for data in iter(lambda: idle.next().data, b'end')]
                    kept[:8], len(kept) < 30""")).isEqualTo("([0, 1, 2, 3, 4, 5, 6, 7], True)");
        }
    }

    private static String python(Client client, String sandbox, String code) throws Exception {
        JsonObject result = client.call("run_code", "sandbox", sandbox, "code", IMPORT + code, "timeout", 300);
        assertThat(result.get("exception")).isNull();
        return result.text("result");
    }

    private static String failure(Client client, String sandbox, String code) throws Exception {
        return String.valueOf(client.call("run_code", "sandbox", sandbox, "code", IMPORT + code, "timeout", 300)
                .get("exception"));
    }

    private static JsonObject exec(Client client, String sandbox, String command) throws Exception {
        return client.call("exec", "sandbox", sandbox, "command", command, "timeout", 300);
    }
}
