package io.agenticsandbox.internal.runtime.kubernetes;

import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Map;
import java.util.TreeMap;

/** The labels and annotations by which a server finds what it made. They are part of the stored format. */
final class Labels {
    static final Map<String, String> MANAGED = Map.of("app.kubernetes.io/managed-by", "agentic-sandbox");

    private static final String PREFIX = "agenticsandbox.io/";

    static final String SERVER = PREFIX + "server";
    static final String DISK = PREFIX + "disk";

    /** Its sandbox's id, or {@link #UNCLAIMED}. */
    static final String SANDBOX = PREFIX + "sandbox";

    static final String UNCLAIMED = "none";
    static final String PARENT_POD = PREFIX + "parent-pod";
    static final String ATTACH_KEY = PREFIX + "attach-key";
    static final String AGENT_VERSION = PREFIX + "agent";

    private Labels() {}

    static Map<String, String> of(String server, String disk) {
        Map<String, String> labels = new TreeMap<>(MANAGED);
        labels.put(SERVER, server);
        labels.put(DISK, disk);
        return labels;
    }

    /** A label or an annotation, or the empty text. */
    static String read(HasMetadata object, String name) {
        return object.getMetadata()
                .getLabels()
                .getOrDefault(name, object.getMetadata().getAnnotations().getOrDefault(name, ""));
    }

    /** A label's place in a JSON patch. */
    static String pointer(String name) {
        return "/metadata/labels/" + name.replace("/", "~1");
    }
}
