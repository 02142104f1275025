package io.agenticsandbox.internal.runtime;

import io.agenticsandbox.Settings;

/** What cannot change once a sandbox has started. Pooled sandboxes serve only their own shape. */
public record Shape(String image, int vcpu, long memoryBytes, long diskBytes, boolean gpu) {
    public static Shape defaultOf(Settings settings) {
        return new Shape(
                settings.image(), settings.vcpu(), settings.memoryBytes(), settings.diskBytes(), settings.gpu());
    }
}
