package io.agenticsandbox.internal.lifecycle;

import io.agenticsandbox.internal.gateway.FamilyNetwork;
import java.util.List;
import java.util.Optional;

/** Resolves a name to a sandbox of the same family, for the gateway. */
record FamilyDirectory(Registry registry, MachineStarter starter) implements FamilyNetwork.Directory {
    /** Host names are case-insensitive. If several sandboxes' names differ only in case, none is returned. */
    @Override
    public Optional<FamilyNetwork.Member> find(String sandboxId, String name) {
        List<SandboxController> named = registry.peek(sandboxId).stream()
                .flatMap(asker -> asker.lineage().toList().getLast().tree().stream())
                .filter(member -> name.equals(member.id())
                        || name.equalsIgnoreCase(member.spec().name()))
                .toList();
        return named.stream()
                .filter(member -> named.size() == 1)
                .findFirst()
                .map(member -> new FamilyNetwork.Member(member.account(), starter.accessTo(member)));
    }
}
