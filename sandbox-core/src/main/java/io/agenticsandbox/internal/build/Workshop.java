package io.agenticsandbox.internal.build;

import static io.agenticsandbox.ErrorCode.UNSUPPORTED;

import io.agenticsandbox.ImageRecipe;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.gateway.Account;
import io.agenticsandbox.internal.gateway.Gateway;
import io.agenticsandbox.internal.pool.Supply;
import java.util.List;
import java.util.function.Consumer;

/** Runs a recipe's steps as root in a sandbox of their own, and keeps the result in the cache as an image. */
public final class Workshop {
    public Workshop(Settings settings, Supply supply, Gateway gateway) {}

    public boolean has(String id) {
        return false;
    }

    /** The base is any image, a built one too. It appears whole or not at all, and a failure is a SandboxException. */
    public void build(String id, String base, List<ImageRecipe.Step> steps, Account account, Consumer<String> log)
            throws InterruptedException {
        throw new SandboxException(UNSUPPORTED, "This server cannot build images.");
    }

    /** Removes every form of it. */
    public void remove(String id) throws InterruptedException {}
}
