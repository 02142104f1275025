package io.agenticsandbox.server.config;

import java.util.Locale;

/** Every setting, with its default and its help. The command line and the reference are made from this list. */
public enum Option {
    RUNTIME(
            "NAME",
            "auto",
            "auto, firecracker, docker, bubblewrap, qemu or kubernetes. auto takes the first of the first three that works; a named one never falls back."),
    MIN_ISOLATION("LEVEL", "container", "container or vm. vm refuses to share the host's kernel."),
    IMAGE("NAME", "base", "base, browser, claude-code, a local Docker image, or one in a registry, such as node:22."),
    SCOPE("SCOPE", "session", "session or call. With call, a call that names no sandbox is ephemeral."),
    POOL("N", "2", "The least number of started sandboxes that wait for a caller. 0 turns the pool off."),
    MAX_POOL("N", "8", "What the pool grows to while callers find it empty. It shrinks again when idle."),
    PRELOAD("MODULE...", "", "A Python module, such as pandas, that sandboxes import while they wait in the pool."),
    VCPU("N", "2", "Processors of a sandbox."),
    MEMORY("SIZE", "1G", "Memory of a sandbox."),
    DISK("SIZE", "5G", "Disk of a sandbox: /workspace, HOME, /tmp and its changes to the system together."),
    GPU("", "false", "Give each sandbox the host's GPUs."),
    MAX_VCPU("N", "", "The most processors that a caller may ask for. Default: the host's."),
    MAX_MEMORY("SIZE", "8G", "The most memory that a caller may ask for."),
    MAX_DISK("SIZE", "50G", "The largest disk that a caller may ask for."),
    ROOT(
            "MODE",
            "auto",
            "Whether sandboxes may use sudo: auto, allow or deny. auto allows it in VMs, and outside serve where a sandbox's root is not the host's."),
    ALLOW_IMAGE(
            "NAME...",
            "",
            "Another image that a caller may ask for, or a pattern such as python:* or ghcr.io/acme/**."),
    ALLOW_BUILD("", "false", "Let callers build images. Their steps run as root, inside a sandbox."),
    BUILD_HOST(
            "PATTERN...",
            "",
            "A host that builds may reach, besides those of their tenant. Default: @debian, @ubuntu, @python and @node."),
    MAX_IMAGES("N", "16", "Built images of one tenant."),
    TOOLS("SET", "all", "all or core. core lists only the five core tools, and runs nothing in the background."),
    WORKSPACE("DIR", "", "Each new top-level sandbox starts with a copy of this folder."),
    WORKSPACE_INCLUDE(
            "PATTERN...", "", "Files that belong to the workspace although git ignores them, as in .gitignore."),
    KEEP("", "false", "Under stdio, named sandboxes and the project's default one outlast the server."),
    MAX_WORKSPACE("SIZE", "2G", "The largest workspace, its git history included."),
    ALLOW_APPLY("", "false", "Let changes write back to the workspace."),
    ALLOW_APPLY_PATH("PATH...", "", "A dot-path in the workspace, such as .gitignore, that may be written back too."),
    ALLOW_READ("DIR...", "", "A folder from which write_file may copy."),
    MOUNT("HOST:GUEST...", "", "A folder that every sandbox sees read-only."),
    OUTPUT_DIR("DIR", "", "Where read_file saves files for the user. Default: outputs in the state folder."),
    ALLOW_HOST(
            "PATTERN...",
            "",
            "A host that sandboxes may reach: pypi.org, *.example.com, db.test:5432, or @python, @node, @github, @debian, @ubuntu, @go, @rust, @java, @dev."),
    ALLOW_INTERNET("", "false", "Let sandboxes reach every public address."),
    ROUTE("NAME:PORT=HOST:PORT...", "", "Lets sandboxes that are allowed NAME reach a private address by it."),
    SECRET(
            "ENV@HOST...",
            "",
            "The server's variable ENV is usable towards HOST, which must be allowed too. Sandboxes see a placeholder."),
    SECRETS_KEY(
            "FILE",
            "",
            "A file of 32 or more random characters that encrypts tenants' secrets. Default: secrets.key in the state folder."),
    CA_FILE("FILE...", "", "PEM certificates that the gateway and sandboxes trust besides the usual ones."),
    BANDWIDTH("SIZE", "1G", "Network traffic of a sandbox, each second."),
    MAX_CONNECTIONS("N", "128", "Open connections of a sandbox. More wait."),
    ALLOW_NETWORK_MODE(
            "MODE...", "", "bridge or host: lets the spec use that mode on docker, which bypasses the gateway."),
    MAX_SANDBOXES(
            "N",
            "64",
            "Running sandboxes, the pool aside. When full, the longest idle one is stopped and keeps its files."),
    MAX_FAMILY("N", "64", "Sandboxes in one family: a top-level one and its descendants."),
    MAX_FAMILY_MEMORY("SIZE", "64G", "Their memory sizes together."),
    MAX_DEPTH("N", "4", "Generations below a top-level sandbox."),
    MAX_CHECKPOINTS("N", "16", "Checkpoints in one family."),
    UNDO("N", "0", "Keep each sandbox's files after this many calls, for the `checkpoint` tool's action `undo`."),
    QUEUE_TIMEOUT("TIME", "30s", "How long a call waits when every sandbox is busy, or the image is being built."),
    IDLE_TIMEOUT(
            "TIME",
            "",
            "Idle time after which a sandbox is deleted, or never. Default: 1h under serve, otherwise never."),
    RETAIN("TIME", "7d", "Under serve, an idle named sandbox is only stopped, and keeps its files this long."),
    MAX_TIMEOUT("TIME", "1h", "The longest call."),
    MAX_LIFETIME(
            "TIME",
            "",
            "The longest run of a machine, or never. It is then stopped and keeps its files. Default: 24h under serve, otherwise never. On kubernetes, never means 24h."),
    HEALTH_INTERVAL(
            "TIME",
            "",
            "How often machines are checked and dead ones replaced, or never. Default: 10s under serve, otherwise never."),
    DRAIN_TIMEOUT("TIME", "5s", "How long serve lets calls finish after SIGTERM."),
    STATE_DIR(
            "DIR",
            "",
            "Sandboxes' files, the database, the logs and the token. Default: agentic-sandbox in the XDG state folder."),
    CACHE_DIR("DIR", "", "Images. Default: agentic-sandbox in the XDG cache folder."),
    KVM("USE", "auto", "auto, off or force. auto wants /dev/kvm to open and an x86 processor to show vmx or svm."),
    FIRECRACKER_DIR("DIR", "", "Holds firecracker and jailer. Default: where setup puts them, then PATH."),
    KERNEL("FILE", "", "An uncompressed guest kernel with its drivers built in, in place of Debian's."),
    ROOTFS("FILE", "", "A VM's root disk (ext4, with Python 3.9 or later), in place of the image."),
    COLD_BOOT(
            "",
            "false",
            "Start every sandbox from nothing: a VM without a template, and bubblewrap without the fork server."),
    SLOWDOWN("N", "1", "Multiplies the deadlines of VMs, on a host that is itself emulated."),
    GPU_DEVICE("ADDR...", "", "The PCI address of a GPU, bound to vfio-pci, that qemu may pass through."),
    KUBE_CONTEXT("NAME", "", "The kubeconfig's context. Default: the current one, or in a Pod its service account."),
    KUBE_NAMESPACE("NAME", "", "Where sandboxes' Pods go. Default: the context's."),
    KUBE_REGISTRY("PREFIX", "", "Where the nodes pull the project's images, such as registry.example.com/team."),
    KUBE_RUNTIME_CLASS("NAME", "", "The Pods' RuntimeClass. With a Kata handler, isolation is vm."),
    KUBE_STORAGE_CLASS("NAME", "", "For volumes and preserved sandboxes. Default: the cluster's."),
    KUBE_RESERVE(
            "PERCENT",
            "10",
            "How much of a sandbox's processors, memory and disk its Pod requests. Its limits are the whole."),
    PORT("N", "8080", "The port of serve. 0 takes a free one."),
    BIND("ADDR", "127.0.0.1", "The address of serve."),
    PUBLIC_HOST("NAME...", "", "A host name by which clients reach serve, besides localhost and addresses."),
    TLS_CERT("FILE", "", "A certificate chain in PEM, with which serve speaks HTTPS."),
    TLS_KEY("FILE", "", "Its unencrypted private key in PEM."),
    URL("URL", "", "The server that create, ls and the like talk to. Default: the one on this state folder."),
    E2B("", "false", "Let serve also answer E2B's API, so that E2B's SDKs work with it."),
    NO_AUTH("", "false", "Serve without a token. Only on loopback."),
    SPEC("FILE", "", "An AgentSandbox in YAML or JSON that describes the default sandbox."),
    CONFIG("FILE", "", "A YAML or JSON file of these settings.");

    static final String VARIABLE_PREFIX = "AGENTIC_SANDBOX_";

    private final String valueLabel;
    private final String defaultValue;
    private final String help;

    Option(String valueLabel, String defaultValue, String help) {
        this.valueLabel = valueLabel;
        this.defaultValue = defaultValue;
        this.help = help;
    }

    public String key() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    public String flag() {
        return "--" + key();
    }

    public String variable() {
        return VARIABLE_PREFIX + name();
    }

    public String valueLabel() {
        return valueLabel.replace("...", "");
    }

    public boolean isSwitch() {
        return valueLabel.isEmpty();
    }

    public boolean isRepeatable() {
        return valueLabel.endsWith("...");
    }

    /** Whether its default protects less than a value would, so that a missing value must not select the default. */
    boolean restricts() {
        return switch (this) {
            case MIN_ISOLATION, BUILD_HOST, KUBE_RUNTIME_CLASS, TLS_CERT, TLS_KEY, SPEC, CONFIG -> true;
            default -> false;
        };
    }

    /** Whether an empty text is refused. As a path it would open the current folder to sandboxes. */
    boolean refusesEmptyText() {
        return restricts() || this == WORKSPACE || this == ALLOW_READ || this == ALLOW_APPLY_PATH;
    }

    /** Empty if it has none, or its help gives it. */
    public String defaultValue() {
        return defaultValue;
    }

    public String help() {
        return help;
    }
}
