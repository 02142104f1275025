package io.agenticsandbox.internal.gateway.bridge.git;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class GitRequestTest {
    @ParameterizedTest
    @CsvSource({
        "GET, info/refs?service=git-upload-pack, FETCH",
        "GET, info/refs?service=git-receive-pack, PUSH",
        "POST, git-upload-pack, FETCH",
        "POST, git-receive-pack, PUSH"
    })
    void theFourEndpointsAreKnown(String method, String endpoint, GitService service) {
        GitRequest request =
                GitRequest.parse(method, "/git.test/acme/app.git/" + endpoint).orElseThrow();
        assertThat(request.service()).isEqualTo(service);
        assertThat(request.repository()).isEqualTo("git.test/acme/app");
        assertThat(request.relativeTarget()).isEqualTo("acme/app.git/" + endpoint);
    }

    @ParameterizedTest
    @CsvSource({
        "GET, info/refs",
        "GET, HEAD",
        "GET, git-upload-pack",
        "PUT, git-receive-pack",
        "POST, git-upload-archive",
        "POST, info/lfs/objects/batch",
        "POST, info/refs?service=git-upload-pack",
        "GET, info/refs?service=git-upload-pack&service=git-receive-pack",
        "POST, git-receive-pack?/git-upload-pack"
    })
    void nothingElseIs(String method, String endpoint) {
        assertThat(GitRequest.parse(method, "/git.test/acme/app/" + endpoint)).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "acme/..",
                "acme/...git",
                "acme/../other",
                "acme/./app",
                "acme//app",
                "acme/%2e%2e",
                "acme/a%2fb",
                "acme/a\\b",
                "acme/a;b",
                "acme/a#b",
                "acme/a'b",
                "acme/$a",
                "-acme/app",
                "acme/.git",
                "acme/app.git.git",
                "acme/app.GIT",
                "acme/app.git/modules",
                "acme/app.",
                "acme/é"
            })
    void aPathWithASecondReadingIsRefused(String path) {
        assertThat(GitRequest.parse("POST", "/git.test/" + path + "/git-upload-pack"))
                .isEmpty();
    }
}
