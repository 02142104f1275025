package io.agenticsandbox.internal.build;

import static io.agenticsandbox.ErrorCode.CONFLICT;

import io.agenticsandbox.ImageRecipe;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.SavedFiles;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.SyncedFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The files of the sandboxes that were saved as images. They are in the state folder, because the cache may be emptied. */
final class SavedSandboxes {
    private final Path root;

    SavedSandboxes(Path stateDir) {
        this.root = stateDir.resolve("saved-images");
    }

    /** Takes over the files of a saved state, and gives the name that they are stored under. */
    String add(Path state) throws IOException {
        String name = Ids.randomHex(16);
        Path folder = Folders.createPrivate(root.resolve(name));
        for (Path file : Folders.list(state)) {
            SyncedFiles.sync(Files.move(file, folder.resolve(String.valueOf(file.getFileName()))));
        }
        SyncedFiles.sync(folder);
        SyncedFiles.sync(root);
        return name;
    }

    void restore(ImageRecipe.Saved step, Agent agent) throws IOException, InterruptedException {
        Path folder = root.resolve(step.state());
        SavedFiles.restoreArchive(agent, folder.resolve(SavedFiles.ARCHIVE), false);
        SavedFiles.restoreSystem(agent, folder, true, loss -> {
            throw new SandboxException(CONFLICT, loss);
        });
    }

    void remove(String name) throws IOException, InterruptedException {
        Folders.delete(root.resolve(name));
    }
}
