package io.agenticsandbox.internal.storage.workspace;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.channel.FakeAgent;
import io.agenticsandbox.internal.agent.channel.Frame;
import io.agenticsandbox.internal.agent.files.Entry;
import io.agenticsandbox.internal.os.Folders;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ChangeApplierTest {
    @TempDir
    Path root;

    @TempDir
    Path state;

    @Test
    void aPointerFromTheSandboxLeavesTheProjectAsItWas() throws Exception {
        Path model = Files.writeString(root.resolve("model.bin"), "real");
        byte[] pointer = "version https://git-lfs.github.com/spec/v1\n".getBytes(UTF_8);
        Entry entry = new Entry("model.bin", Entry.Kind.FILE, 0644, pointer.length, 0, "");
        FakeAgent guest = new FakeAgent();
        guest.follow((agent, stream, request) -> {
            agent.send(stream, Frame.Type.DATA, pointer);
            agent.exit(stream, "{}");
            return true;
        });
        ChangeApplier applier = new ChangeApplier(
                new Project(root, Settings.defaults().withStateDir(state)),
                new GuestTree(new Agent(guest.connect(), 1)));
        try {
            assertThatThrownBy(() -> applier.carryOut(List.of(new Difference("model.bin", entry, entry)), old -> true))
                    .hasMessageContainingAll("model.bin", "Git LFS");
        } finally {
            guest.die();
        }
        assertThat(Folders.list(root)).containsExactly(model);
        assertThat(model).hasContent("real");
    }
}
