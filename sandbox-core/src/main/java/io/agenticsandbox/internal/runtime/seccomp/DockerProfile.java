package io.agenticsandbox.internal.runtime.seccomp;

import io.agenticsandbox.schema.JsonObject;
import java.util.ArrayList;
import java.util.List;

/** The allow-list as the JSON that Docker and Podman take. */
public final class DockerProfile {
    private DockerProfile() {}

    public static String json() {
        List<SyscallRule> rules = SyscallRule.all();
        List<JsonObject> entries = new ArrayList<>();
        entries.add(allow(rules.stream()
                .filter(SyscallRule::isUnconditional)
                .map(SyscallRule::name)
                .toList()));
        for (SyscallRule rule : rules) {
            if (rule.forbiddenBits() != 0) {
                entries.add(allowIf(rule, "SCMP_CMP_MASKED_EQ", rule.forbiddenBits()));
            }
            rule.allowedValues().forEach(value -> entries.add(allowIf(rule, "SCMP_CMP_EQ", value)));
        }
        // Docker 20.10 ignores defaultErrnoRet, and glibc falls back to clone only on ENOSYS.
        entries.add(new JsonObject()
                .put("names", List.of("clone3"))
                .put("action", "SCMP_ACT_ERRNO")
                .put("errnoRet", SyscallRule.ENOSYS));
        return new JsonObject()
                .put("defaultAction", "SCMP_ACT_ERRNO")
                .put("defaultErrnoRet", SyscallRule.ENOSYS)
                .put("syscalls", entries)
                .toString();
    }

    private static JsonObject allow(List<String> names) {
        return new JsonObject().put("names", names).put("action", "SCMP_ACT_ALLOW");
    }

    private static JsonObject allowIf(SyscallRule rule, String comparison, long value) {
        JsonObject argument = new JsonObject()
                .put("index", 0)
                .put("op", comparison)
                .put("value", value)
                .put("valueTwo", 0);
        return allow(List.of(rule.name())).put("args", List.of(argument));
    }
}
