package io.agenticsandbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class CopiesTest {
    /** All keys have one hash, so a copy in quadratic time would take many minutes. */
    @Test
    @Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void aCallersMapIsCopiedWhateverItsHashes() {
        Map<String, String> colliding = new HashMap<>();
        for (int index = 1 << 17; index < 1 << 18; index++) {
            colliding.put(Integer.toBinaryString(index).replace("0", "Aa").replace("1", "BB"), "v");
        }
        SandboxOptions options = SandboxOptions.defaults().withLabels(colliding).withEnv(colliding);

        assertThat(options.labels()).hasSize(1 << 17);
        assertThat(options.env()).hasSize(1 << 17);
        assertThat(Work.shell("true").withEnv(colliding).env()).hasSize(1 << 17);
    }

    @Test
    void theCopyCannotChange() {
        Map<String, String> original = new HashMap<>(Map.of("a", "1"));
        Map<String, String> labels =
                SandboxOptions.defaults().withLabels(original).labels();
        original.clear();

        assertThat(labels).isEqualTo(Map.of("a", "1"));
        assertThatThrownBy(labels::clear).isInstanceOf(UnsupportedOperationException.class);
    }
}
