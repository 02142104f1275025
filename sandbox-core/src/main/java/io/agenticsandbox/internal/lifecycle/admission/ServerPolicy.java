package io.agenticsandbox.internal.lifecycle.admission;

import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.build.ImageCatalog;
import io.agenticsandbox.internal.policy.Rights;

/** All that the operator lets a server give to sandboxes. */
public record ServerPolicy(Settings settings, Rights rights, ImageCatalog images) {}
