package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.GitHttpServer;
import io.agenticsandbox.server.testing.GitSshServer;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.StdioClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Plain git in a sandbox, against git http-backend and sshd. Each host name stands for one way to reach them. */
class GitBridgeIT {
    @TempDir
    static Path state;

    @TempDir
    static Path folder;

    @TempDir
    static Path repositories;

    @AutoClose
    static GitHttpServer web;

    @AutoClose
    static GitSshServer sshd;

    @AutoClose
    static StdioClient client;

    @BeforeAll
    static void start() throws Exception {
        Runtimes.require("bubblewrap");
        if (Command.run("sh", "-c", "command -v git").exitCode() != 0) {
            Runtimes.skipOutsideCi("git is not installed");
        }
        onHost("""
                git init -q -b main seed && git -C seed commit -q --allow-empty -m first
                for name in acme/app acme/secure acme/plain acme/ssh acme/old docs/manual other/app public/app; do git clone -q --bare seed $name.git; done""");
        web = new GitHttpServer("git.test", repositories, folder);
        sshd = new GitSshServer(repositories, folder);
        Path knownHosts = Files.writeString(
                folder.resolve("known hosts"),
                "ssh.test,[127.0.0.1]:" + sshd.version0Port() + " " + sshd.publicHostKey());
        Path config = Files.writeString(folder.resolve("config.yaml"), """
                credentials:
                  secure: {type: git, endpoint: "https://git.test", user: deploy, secretEnv: DEPLOY_TOKEN}
                  plain: {type: git, endpoint: "http://127.0.0.1:%1$d", user: deploy, secretEnv: DEPLOY_TOKEN}
                  expired: {type: git, endpoint: "http://127.0.0.1:%1$d", user: deploy, secretEnv: EXPIRED_TOKEN}
                  ssh: {type: git, endpoint: "ssh://%2$s@ssh.test", sshKey: "%3$s", knownHosts: "%4$s"}
                  old: {type: git, endpoint: "ssh://%2$s@127.0.0.1:%5$d%6$s", sshKey: "%3$s", knownHosts: "%4$s"}
                  stranger: {type: git, endpoint: "ssh://%2$s@127.0.0.1:%7$d", sshKey: "%3$s", knownHosts: "%4$s"}
                """.formatted(
                        web.plainPort(),
                        System.getProperty("user.name"),
                        sshd.key(),
                        knownHosts,
                        sshd.version0Port(),
                        repositories,
                        sshd.port()));
        Path spec = Files.writeString(folder.resolve("spec.yaml"), """
                apiVersion: v1
                kind: AgentSandbox
                spec:
                  integrations:
                    - {type: git, credentials: secure, allowedRepos: ["git.test/docs/*", "git.test/acme/*"], readOnly: true}
                    - {type: git, credentials: secure, allowedRepos: ["git.test/acme/*"]}
                    - {type: git, credentials: plain, allowedRepos: ["plain.test/acme/*"]}
                    - {type: git, credentials: expired, allowedRepos: ["expired.test/acme/*"]}
                    - {type: git, credentials: ssh, allowedRepos: ["ssh.test/acme/*"]}
                    - {type: git, credentials: ssh, allowedRepos: ["ssh.test/docs/manual"], readOnly: true}
                    - {type: git, credentials: old, allowedRepos: ["old.test/acme/*"]}
                    - {type: git, credentials: stranger, allowedRepos: ["stranger.test/acme/*"]}
                """);
        client = new StdioClient(
                state,
                Map.of(
                        "AGENTIC_SANDBOX_RUNTIME",
                        "bubblewrap",
                        "DEPLOY_TOKEN",
                        GitHttpServer.TOKEN,
                        "EXPIRED_TOKEN",
                        "expired-token"),
                "--config",
                config.toString(),
                "--spec",
                spec.toString(),
                "--allow-host",
                "git.test:80",
                "--ca-file",
                web.certificate().toString(),
                "--route",
                "git.test:443=127.0.0.1:" + web.securePort(),
                "--route",
                "git.test:80=127.0.0.1:" + web.plainPort(),
                "--route",
                "ssh.test:22=127.0.0.1:" + sshd.port());
        client.shell(
                "git config --global user.name Ann; git config --global user.email ann@git.test; git init -q -b main stray; git -C stray commit -q --allow-empty -m stray");
    }

    @ParameterizedTest
    @CsvSource({
        "secure, https://git.test/acme/secure.git",
        "plain, git@plain.test:acme/plain",
        "ssh, ssh://git@ssh.test/acme/ssh.git",
        "old, https://old.test/acme/old.git"
    })
    void anAllowedRepositoryIsClonedPushedToAndFetched(String name, String url) throws Exception {
        String server = "git -C acme/" + name + ".git ";
        // Over 1 MiB, git probes first and then sends chunks.
        String pushed = client.shell(
                "git clone -q " + url + " " + name + " && cd " + name
                        + " && head -c 1500000 /dev/urandom > big && git add big && git commit -qm big && git push -q && git rev-parse HEAD");
        assertThat(onHost(server + "rev-parse main")).isEqualTo(pushed);

        String newer = onHost("commit=$(" + server + "commit-tree -p main -m newer main^{tree}); " + server
                + "update-ref refs/heads/main $commit; echo $commit");
        // Commits that the server lacks make git negotiate in several rounds, and compress the later ones.
        client.shell(
                "for n in $(seq 60); do printf 'commit refs/heads/local\\ncommitter Ann <ann@git.test> %s +0000\\ndata 0\\n' $((4000000000 + n)); done | git -C "
                        + name + " fast-import --quiet");
        assertThat(
                        client.shell(
                                "cd " + name
                                        + " && GIT_TRACE_CURL=$PWD/trace git fetch -q && grep -q 'Content-Encoding: gzip' trace && git rev-parse origin/main"))
                .isEqualTo(newer);
        assertThat(client.shell("git clone -q --depth 1 " + url + " shallow-" + name + " && cd shallow-" + name
                        + " && cmp big ../" + name + "/big && git rev-list HEAD"))
                .isEqualTo(newer);
    }

    @Test
    void version2ReachesAnSshServerThatTakesIt() throws Exception {
        assertThat(client.shell("GIT_TRACE_PACKET=1 git ls-remote git@ssh.test:acme/app.git 2>&1"))
                .contains("command=ls-refs");
        assertThat(client.shell("GIT_TRACE_PACKET=1 git ls-remote git@old.test:acme/app.git 2>&1"))
                .doesNotContain("command=ls-refs");
    }

    @ParameterizedTest
    @CsvSource({
        "https://git.test/other/app.git, other/app, is not in allowedRepos",
        "git@ssh.test:other/app.git, other/app, is not in allowedRepos",
        "https://git.test/acme/../other/app.git, other/app, is not in allowedRepos",
        "https://git.test/acme/%2e%2e%2fother%2fapp.git, other/app, plain URL",
        "https://git.test/docs/manual.git, docs/manual, is read-only",
        "git@ssh.test:docs/manual.git, docs/manual, is read-only"
    })
    void aPushElsewhereIsRefused(String url, String repository, String reason) throws Exception {
        assertThat(failure("git -C stray push " + url + " main:stray")).containsPattern("remote: .*" + reason);
        assertThat(onHost("git -C " + repository + ".git branch --list stray")).isEmpty();
    }

    @Test
    void aReadOnlyRepositoryIsReadAndNoDirectPostWritesToIt() throws Exception {
        for (String host : List.of("git.test", "ssh.test")) {
            assertThat(client.shell("git ls-remote https://" + host + "/docs/manual.git"))
                    .contains("refs/heads/main");
            assertThat(client.shell(
                            "curl -si -d 0000 http://127.0.0.1:3129/" + host + "/docs/manual.git/git-receive-pack"))
                    .startsWith("HTTP/1.1 403")
                    .contains("is read-only");
        }
    }

    @Test
    void theModelLearnsOfARefusalThatTheCommandHid() throws Exception {
        assertThat(client.begin("exec", "command", "git clone git@git.test:other/hidden.git 2>/dev/null")
                        .reply()
                        .text())
                .contains("git.test/other/hidden", "Ask the user to add it");
    }

    @Test
    void aPublicRepositoryOnTheSameHostIsFetchedThroughTheProxyWithoutTheToken() throws Exception {
        assertThat(client.shell("git ls-remote http://git.test/public/app.git")).contains("refs/heads/main");
        assertThat(web.pathsWithCredential()).noneMatch(path -> path.startsWith("/public/"));
    }

    @Test
    void theServersFailuresAreExplained() throws Exception {
        assertThat(failure("git ls-remote https://expired.test/acme/app.git"))
                .contains("did not accept the host's credential");
        assertThat(failure("git ls-remote https://stranger.test/acme/app.git"))
                .contains("Host key verification failed");
        assertThat(failure("git ls-remote https://ssh.test/acme/absent.git"))
                .contains("does not appear to be a git repository");
        assertThat(failure("git ls-remote https://git.test/acme/moved.git")).contains("follows no redirect");
        assertThat(web.pathsWithCredential())
                .contains("/acme/moved.git/info/refs")
                .noneMatch(path -> path.startsWith("/other/"));
    }

    @Test
    void noSshOutlivesAClientThatLeavesInTheMiddleOfAPush() throws Exception {
        client.python("""
                import socket
                stalled = socket.create_connection(('127.0.0.1', 3129))
                stalled.sendall(b'POST /ssh.test/acme/app.git/git-receive-pack HTTP/1.1\\r\\nContent-Length: 100\\r\\nExpect: 100-continue\\r\\n\\r\\n')
                stalled.recv(100)""");
        assertThat(sshProcesses()).isNotEmpty();
        client.python("stalled.close(); 0");
        Eventually.holds(
                Duration.ofSeconds(10), () -> assertThat(sshProcesses()).isEmpty());
    }

    @Test
    void aSandboxHasOnlySoManyRequestsOpen() throws Exception {
        client.python("""
                import socket
                held = [socket.create_connection(('127.0.0.1', 3129)) for _ in range(32)]
                for one in held:
                    one.sendall(b'POST /plain.test/acme/app.git/git-upload-pack HTTP/1.1\\r\\nContent-Type: application/x-git-upload-pack-request\\r\\nContent-Length: 100\\r\\nExpect: 100-continue\\r\\n\\r\\n')
                    one.recv(100)
                len(held)""");
        String command = "git ls-remote https://plain.test/acme/app.git";
        try {
            assertThat(failure(command)).contains("Run fewer at once");
        } finally {
            client.python("[one.close() for one in held]");
        }
        Eventually.holds(Duration.ofSeconds(10), () -> client.shell(command));
    }

    @Test
    void theCredentialsAreNowhereInTheSandbox() throws Exception {
        String seen = client.shell("""
                for host in git.test ssh.test; do GIT_TRACE_REDACT=0 GIT_TRACE_CURL=1 git clone https://$host/acme/app.git traced-$host 2>&1; done
                curl -si 'http://127.0.0.1:3129/git.test/acme/talkative.git/info/refs?service=git-upload-pack'""");
        assertThat(seen)
                .contains("Send header: POST /git.test/", "Send header: POST /ssh.test/", "failed for ****")
                .doesNotContain("biscuit");
        String stored = client.shell("cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline '" + sshd.key()
                + "' ~/.gitconfig ~/.ssh/* /etc/gitconfig traced-*/.git/config 2>/dev/null | tr '\\0' '\\n' | sort -u");
        assertThat(stored)
                .contains("GIT_CONFIG_COUNT=", "url = https://git.test/acme/app.git")
                .doesNotContain("PRIVATE KEY");
        assertThat(seen + stored)
                .doesNotContain(
                        GitHttpServer.TOKEN,
                        GitHttpServer.ENCODED_TOKEN,
                        Files.readAllLines(sshd.key()).get(4));
    }

    private static List<ProcessHandle> sshProcesses() {
        return client.server()
                .process()
                .descendants()
                .filter(process -> process.info().command().orElse("").endsWith("/ssh"))
                .toList();
    }

    private static String failure(String command) throws Exception {
        JsonObject result = client.call("exec", "command", command);
        assertThat(result.get("exit_code")).as(result.toString()).isEqualTo(128);
        return result.text("stderr");
    }

    private static String onHost(String script) throws Exception {
        ProcessBuilder builder = new ProcessBuilder("sh", "-ec", script).directory(repositories.toFile());
        builder.environment()
                .putAll(Map.of(
                        "GIT_CONFIG_GLOBAL",
                        "/dev/null",
                        "GIT_AUTHOR_NAME",
                        "Bo",
                        "GIT_COMMITTER_NAME",
                        "Bo",
                        "EMAIL",
                        "bo@git.test"));
        Command.Outcome outcome = Command.run(builder, "");
        assertThat(outcome.exitCode()).as(outcome.stderr()).isZero();
        return outcome.stdout();
    }
}
