package io.agenticsandbox.server.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Settings;
import io.agenticsandbox.schema.InvalidValueException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A security setting without a value means none, or is refused. */
class EmptySettingsTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(strings = {"", "null", "~", "[]", "\n      # - commented.out"})
    void aProfilesEmptyListsGrantNothing(String nothing) throws IOException {
        Settings settings = read(
                Option.CONFIG, "profiles:\n  locked:\n    capabilities: " + nothing + "\n    allowedHosts: " + nothing);

        assertThat(settings.profiles().values()).singleElement().satisfies(profile -> {
            assertThat(profile.capabilities()).contains(List.of());
            assertThat(profile.allowedHosts()).contains(List.of());
        });
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "spec:\n  capabilities:\n  integrations:\n  network:\n    egress:\n      allowedHosts:\n      allowInternet:",
                "{\"spec\": {\"capabilities\": null, \"integrations\": null, \"network\": {\"egress\": null}}}"
            })
    void aCallersEmptyRightsGrantNothing(String body) {
        SandboxOptions options = request(body);

        assertThat(options.capabilities()).contains(List.of());
        assertThat(options.integrations()).contains(List.of());
        assertThat(options.allowedHosts()).contains(List.of());
        assertThat(options.allowInternet()).contains(false);
    }

    @Test
    void theOperatorsSpecWithoutCapabilitiesGrantsNone() throws IOException {
        String head = "apiVersion: v1\nkind: AgentSandbox\nspec:\n  capabilities: ";

        assertThat(read(Option.SPEC, head))
                .usingRecursiveComparison()
                .isEqualTo(Settings.defaults().withCapabilities(List.of()));
    }

    @Test
    void otherEmptyKeysCountAsLeftOut() throws IOException {
        assertThat(request("name:\nlabels:\nprofile:\nspec:\n  env:\n  resources: {memory: null}\n  network:"))
                .usingRecursiveComparison()
                .isEqualTo(SandboxOptions.defaults());
        assertThat(read(Option.CONFIG, "allow-host:\nallow-read:\nallow-internet:\nmemory:\nprofiles:\ncredentials:"))
                .usingRecursiveComparison()
                .isEqualTo(Settings.defaults());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "integrations: [{type: git, allowedRepos: null}]",
                "integrations: [{type: git, allowedRepos: []}]",
                "integrations: [{type: git, readOnly: null}]",
                "integrations: [{type: git, credentials: null}]",
                "integrations: [{type: s3, bucket: b, prefix: null}]",
                "integrations: [{type: s3, bucket: null}]",
                "storage: {volumes: [{name: a, path: /a, mode: null}]}"
            })
    void aSpecsEmptyRestrictionIsRefused(String line) {
        assertThatThrownBy(() -> request("spec:\n  " + line))
                .isInstanceOf(InvalidValueException.class)
                .hasMessageMatching("spec.yaml, line 2: \\w+ has no (value|entries).*");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "profiles: {locked: null}",
                "min-isolation:",
                "kube-runtime-class:",
                "tls-cert:",
                "tls-key: ''",
                "spec:",
                "allow-read: ['']",
                "workspace: ''",
                "credentials: {a: {type: s3, endpoint: a.test, offer: {bucket: b, prefix: null}}}",
                "credentials: {a: {type: git, endpoint: a.test, offer: {readOnly: null}}}",
                "credentials: {a: {type: git, endpoint: a.test, knownHosts: null, offer: {}}}"
            })
    void aConfigsEmptyRestrictionIsRefused(String line) {
        assertThatThrownBy(() -> read(Option.CONFIG, line))
                .isInstanceOf(InvalidValueException.class)
                .hasMessageMatching(".*line 1: [\\w-]+ has no value.*");
    }

    @ParameterizedTest
    @EnumSource(names = {"MIN_ISOLATION", "KUBE_RUNTIME_CLASS", "TLS_CERT", "TLS_KEY", "SPEC", "CONFIG"})
    void anEmptyVariableDoesNotLiftARestriction(Option option) {
        assertThatThrownBy(() -> new Values(Map.of(), Map.of(option.variable(), "")))
                .hasMessageStartingWith(option.variable() + " has no value");
    }

    @ParameterizedTest
    @EnumSource(names = {"TLS_CERT", "TLS_KEY", "SPEC", "CONFIG", "WORKSPACE", "ALLOW_READ", "ALLOW_APPLY_PATH"})
    void anEmptyFlagIsRefused(Option option) {
        assertThatThrownBy(() -> new Values(Map.of(option, List.of("")), Map.of()))
                .hasMessageStartingWith(option.flag() + " has no value");
    }

    @Test
    void anEmptyVariableGivesWayToAValue() {
        Values values = new Values(
                Map.of(Option.MIN_ISOLATION, List.of("vm")),
                Map.of(Option.MIN_ISOLATION.variable(), "", Option.MEMORY.variable(), ""));

        assertThat(values.text(Option.MIN_ISOLATION)).isEqualTo("vm");
        assertThat(values.text(Option.MEMORY)).isEqualTo("1G");
    }

    @Test
    void emptyBuildHostsAreNone() throws IOException {
        Values values = new Values(Map.of(), Map.of(Option.BUILD_HOST.variable(), ""));

        assertThat(Configuration.of(values, false).settings().buildHosts()).isEmpty();
        assertThat(read(Option.CONFIG, "build-host:").buildHosts()).isEmpty();
    }

    private Settings read(Option option, String text) throws IOException {
        Path file = Files.writeString(folder.resolve("file.yaml"), text);
        return Configuration.of(new Values(Map.of(option, List.of(file.toString())), Map.of()), false)
                .settings();
    }

    private static SandboxOptions request(String text) {
        return SpecParser.ofRequest("spec.yaml", text.getBytes(UTF_8));
    }
}
