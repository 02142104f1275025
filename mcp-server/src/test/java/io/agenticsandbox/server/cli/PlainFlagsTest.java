package io.agenticsandbox.server.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.server.config.Values;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PlainFlagsTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "--pool 1 --pool=3 --gpu",
                "--allow-host a --allow-host=b=c",
                "--runtime= --mount a:/b",
                "--allow-apply --runtime docker"
            })
    void itAgreesWithPicocli(String line) {
        List<String> words = List.of(line.split(" "));
        List<String> full = new ArrayList<>();
        new ConfiguredCommand() {
            @Override
            int run(Values values) {
                full.addAll(values.asFlags());
                return 0;
            }
        }.withSettings().execute(words.toArray(String[]::new));
        assertThat(new Values(PlainFlags.read(words).orElseThrow(), System.getenv()).asFlags())
                .isNotEmpty()
                .isEqualTo(full);
    }

    @ParameterizedTest
    @ValueSource(strings = {"--help", "--pol 1", "--pool", "--pool --gpu", "--gpu=false", "extra"})
    void itLeavesTheRestToPicocli(String line) {
        assertThat(PlainFlags.read(List.of(line.split(" ")))).isEmpty();
    }
}
