package io.agenticsandbox;

import java.util.List;
import java.util.Optional;

/**
 * One page of a list, oldest sandbox first.
 *
 * @param nextCursor empty on the last page. It stays valid when sandboxes are deleted.
 */
public record SandboxPage(List<SandboxInfo> sandboxes, Optional<String> nextCursor) {}
