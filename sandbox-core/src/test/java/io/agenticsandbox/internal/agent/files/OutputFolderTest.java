package io.agenticsandbox.internal.agent.files;

import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;
import static io.agenticsandbox.ErrorCode.TOO_LARGE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.internal.os.Folders;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OutputFolderTest {
    private static final Tenant SMALL = Tenant.named("small").withMaxDiskBytes(100L);
    private static final long DISK_BYTES = 100;

    @TempDir
    Path state;

    @Test
    void aTenantsFilesStayWithinItsQuotaUntilOneIsDeleted() throws Exception {
        Path first = save(SMALL, 60);
        requireRefused(SMALL, 41, QUOTA_EXCEEDED);
        Path second = save(SMALL, 40);
        assertThat(outputs()).containsExactlyInAnyOrder(first, second);

        assertThat(save(Tenant.named("other").withMaxDiskBytes(100L), 100)).hasSize(100);
        Files.delete(first);
        assertThat(save(SMALL, 60)).hasSize(60);
    }

    @Test
    void parallelSavesShareTheQuota() throws Exception {
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            Callable<Path> saving = () -> save(SMALL, 30);
            assertThat(threads.invokeAll(Collections.nCopies(8, saving)))
                    .filteredOn(result -> result.state() == Future.State.SUCCESS)
                    .hasSize(3);
        }
        assertThat(outputs()).hasSize(3);
    }

    @Test
    void withoutAQuotaATenantGetsTheLargestDiskAndTheOperatorNoLimit() throws Exception {
        save(Tenant.named("free"), 100);
        save(Tenant.named("free"), 100);
        requireRefused(Tenant.named("free"), 1, QUOTA_EXCEEDED);
        for (int count = 0; count < 3; count++) {
            assertThat(save(Tenant.OPERATOR, 100)).hasSize(100);
        }
        requireRefused(Tenant.OPERATOR, 101, TOO_LARGE);
    }

    @Test
    void onlyAPartialFileThatNoServerWritesIsRemoved() throws Exception {
        Path saved = server().save(SMALL, "data", DISK_BYTES, (content, limit) -> {
            server().removeAbandoned();
            return false;
        });
        Path locks = Folders.list(state.resolve("saved")).stream()
                .filter(Files::isDirectory)
                .findFirst()
                .orElseThrow();
        Files.createFile(locks.resolve("0123456789ab"));
        Files.createFile(state.resolve("outputs/.partial-0123456789ab"));

        server().removeAbandoned();

        assertThat(outputs()).containsExactly(saved);
        assertThat(locks).isEmptyDirectory();
    }

    private void requireRefused(Tenant tenant, int size, ErrorCode code) {
        assertThatThrownBy(() -> save(tenant, size))
                .isInstanceOfSatisfying(
                        SandboxException.class,
                        refusal -> assertThat(refusal.code()).isEqualTo(code));
    }

    /** Each save has a server of its own, as after a restart. */
    private Path save(Tenant tenant, int size) throws InterruptedException {
        return server().save(tenant, "data", DISK_BYTES, (content, limit) -> {
            if (size > limit) {
                throw new SandboxException(TOO_LARGE, "over the limit");
            }
            try {
                content.write(new byte[size]);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            return false;
        });
    }

    private OutputFolder server() {
        return new OutputFolder(Settings.defaults().withStateDir(state).withMaxDiskBytes(200));
    }

    private Iterable<Path> outputs() throws IOException {
        return Folders.list(state.resolve("outputs"));
    }
}
