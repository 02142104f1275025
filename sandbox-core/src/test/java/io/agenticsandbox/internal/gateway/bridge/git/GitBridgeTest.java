package io.agenticsandbox.internal.gateway.bridge.git;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.Integration;
import io.agenticsandbox.Network;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SecretValue;
import io.agenticsandbox.internal.os.net.Trust;
import io.agenticsandbox.internal.os.net.Upstreams;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class GitBridgeTest {
    @TempDir
    static Path folder;

    static Stream<Integration> malformed() throws IOException {
        Path key = Files.writeString(folder.resolve("key"), "");
        return Stream.of(
                at("https://git.test").withAllowedRepos(List.of()),
                at("https://git.test").withAllowedRepos(List.of("git.test/acme/*", "other.test/team/*")),
                at("git://git.test"),
                at("git.test"),
                at("https://git.test:0"),
                at("https://git.test/a/../b"),
                at("https://git.test?token=hunter2"),
                at("https://ann:hunter2@git.test"),
                at("https://git.test").withSecret(SecretValue.of("")),
                at("https://git.test").withSecret(SecretValue.of("hunter2\n")),
                at("https://git.test").withSshKey(key),
                at("ssh://git@git.test"),
                at("ssh://git@git.test").withSshKey(folder.resolve("absent")),
                at("ssh://git@git.test").withSshKey(Files.writeString(folder.resolve("%h"), "")),
                at("ssh://git:hunter2@git.test").withSshKey(key),
                at("ssh://git.test").withUser("-ann").withSshKey(key));
    }

    @ParameterizedTest
    @MethodSource("malformed")
    void aMalformedSettingIsRefusedAtTheStartAndNoSecretIsQuoted(Integration integration) {
        Upstreams upstreams = new Upstreams(Network.defaults(), new Trust(List.of()));
        assertThatThrownBy(() -> new GitBridge(List.of(integration), upstreams))
                .isInstanceOfSatisfying(
                        SandboxException.class,
                        refusal -> assertThat(refusal.code()).isEqualTo(INVALID_ARGUMENT))
                .hasMessageNotContaining("hunter2");
    }

    private static Integration at(String endpoint) {
        return Integration.of(Integration.Type.GIT, URI.create(endpoint)).withAllowedRepos(List.of("git.test/acme/*"));
    }
}
