package io.agenticsandbox.internal.gateway.bridge.git;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.SandboxException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RepoPatternTest {
    @ParameterizedTest
    @CsvSource({
        "git.test/acme/*, git.test/acme/app, true",
        "git.test/acme/*, git.test/acme/app.git, true",
        "git.test/acme/*, git.test/acme/.github, true",
        "Git.Test/acme/app.git, git.test/acme/app, true",
        "git.test:8443/*/app-*, git.test:8443/team/app-web.git, true",
        "git.test/~ann/*, git.test/~ann/app, true",
        "git.test/acme/*, git.test/acme/team/app, false",
        "git.test/acme/*, git.test/acme, false",
        "git.test/acme/*, git.test/acme-other/app, false",
        "git.test/acme/*, git.test/Acme/app, false",
        "git.test/acme/*, gitxtest/acme/app, false",
        "git.test/acme/*, git.test:8443/acme/app, false",
        "git.test/acme/app, git.test/acme/app2, false",
        "git.test/acme/app, git.test/acme/app.wiki.git, false",
        "git.test/*/app, git.test/~ann/app, false"
    })
    void aPatternMatchesWholeNames(String pattern, String repository, boolean expected) {
        GitRequest request =
                GitRequest.parse("POST", "/" + repository + "/git-upload-pack").orElseThrow();
        assertThat(new RepoPattern(pattern).matches(request)).isEqualTo(expected);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "*",
                "git.test",
                "git.test/",
                "*/acme/app",
                "https://git.test/acme/*",
                "git@git.test:acme/app",
                "git.test/acme/**",
                "git.test/*a*",
                "git.test/acme/../*",
                "git.test/acme/"
            })
    void aMalformedPatternIsRefused(String pattern) {
        assertThatThrownBy(() -> new RepoPattern(pattern))
                .isInstanceOf(SandboxException.class)
                .hasMessageContaining("allowedRepos");
    }
}
