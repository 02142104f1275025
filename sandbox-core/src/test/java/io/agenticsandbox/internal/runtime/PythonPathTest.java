package io.agenticsandbox.internal.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.guest.GuestLayout;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PythonPathTest {
    @Test
    void anImagesOwnPathComesFirst() {
        assertThat(GuestLayout.environment(Map.of("PYTHONPATH", "/opt/app"), 1))
                .containsEntry("PYTHONPATH", "/opt/app:" + GuestLayout.LIBRARY_FOLDER);
    }

    @Test
    void noEmptyEntryAddsTheWorkingFolder() {
        assertThat(GuestLayout.environment(Map.of(), 1)).containsEntry("PYTHONPATH", GuestLayout.LIBRARY_FOLDER);
    }
}
