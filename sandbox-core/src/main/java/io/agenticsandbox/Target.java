package io.agenticsandbox;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Which sandbox a call uses. */
public final class Target {
    /** The session's default sandbox. */
    public static final Target SESSION = new Target(null, false);

    /** A fresh sandbox that is destroyed after the call. */
    public static final Target EPHEMERAL = new Target(null, true);

    private final @Nullable String reference;
    private final boolean ephemeral;
    private boolean mustExist;

    private Target(@Nullable String reference, boolean ephemeral) {
        this.reference = reference;
        this.ephemeral = ephemeral;
    }

    /** A sandbox by id or name. An unknown name creates a sandbox on first use; an unknown id never does. */
    public static Target of(String reference) {
        return new Target(reference, false);
    }

    /** Like {@link #of}, but never creates a sandbox. */
    public static Target existing(String reference) {
        Target target = of(reference);
        target.mustExist = true;
        return target;
    }

    /** A copy of that sandbox which is destroyed after the call. */
    public static Target copyOf(String reference) {
        return new Target(reference, true);
    }

    public Optional<String> reference() {
        return Optional.ofNullable(reference);
    }

    public boolean isEphemeral() {
        return ephemeral;
    }

    public boolean mustExist() {
        return mustExist;
    }
}
