package io.agenticsandbox.internal.runtime;

import io.agenticsandbox.guest.GuestLayout;
import java.util.Map;
import org.junit.jupiter.api.Test;
import static org.assertj.core.api.Assertions.assertThat;

class PythonPathTest {
    @Test
    void anImagesOwnPathComesFirst() {
        assertThat(GuestLayout.environment(Map.of("PYTHONPATH", "/opt/app"), 1)).containsEntry("PYTHONPATH", "/opt/app:" + GuestLayout.LIBRARY_FOLDER);
    }

    @Test
    void noEmptyEntryAddsTheWorkingFolder() {
        assertThat(GuestLayout.environment(Map.of(), 1)).containsEntry("PYTHONPATH", GuestLayout.LIBRARY_FOLDER);
    }
}
