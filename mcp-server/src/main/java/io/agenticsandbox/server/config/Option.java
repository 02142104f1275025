package io.agenticsandbox.server.config;

import java.util.Locale;

/** Every setting, with its default and help text. The command line and the reference are generated from this list. */
public enum Option {
    RUNTIME(
            "NAME",
            "auto",
            "auto, firecracker, docker, bubblewrap, qemu or kubernetes. auto tries firecracker, docker and bubblewrap in that order. A named runtime never falls back."),
    MIN_ISOLATION("LEVEL", "container", "container or vm. vm refuses runtimes that share the host's kernel."),
    IMAGE("NAME", "base", "base, browser, claude-code, a local Docker image, or a registry image such as node:22."),
    SCOPE(
            "SCOPE",
            "session",
            "session or call. With call, a tool call that names no sandbox runs in an ephemeral sandbox."),
    POOL("N", "2", "Minimum number of pre-started sandboxes in the pool. 0 turns the pool off."),
    MAX_POOL("N", "8", "Maximum pool size. The pool grows while callers find it empty, and shrinks when idle."),
    PRELOAD("MODULE...", "", "A Python module, such as pandas, that sandboxes import while they wait in the pool."),
    VCPU("N", "2", "CPUs per sandbox."),
    MEMORY("SIZE", "1G", "Memory per sandbox."),
    DISK("SIZE", "5G", "Disk space per sandbox, shared by /workspace, HOME, /tmp and changes to system files."),
    GPU("", "false", "Give each sandbox the host's GPUs."),
    MAX_VCPU("N", "", "Maximum CPUs that a caller may request. Default: the host's CPU count."),
    MAX_MEMORY("SIZE", "8G", "Maximum memory that a caller may request."),
    MAX_DISK("SIZE", "50G", "Maximum disk size that a caller may request."),
    ROOT(
            "MODE",
            "auto",
            "Whether sandboxes may use sudo: auto, allow or deny. auto allows sudo in VMs. Except under serve, auto also allows sudo where the sandbox's root is not the host's root."),
    ALLOW_IMAGE(
            "NAME...",
            "",
            "An additional image that callers may request, or a pattern such as python:* or ghcr.io/acme/**."),
    ALLOW_BUILD("", "false", "Let callers build images. Build steps run as root inside a sandbox."),
    BUILD_HOST(
            "PATTERN...",
            "",
            "A host that image builds may reach, in addition to the tenant's allowed hosts. Default: @debian, @ubuntu, @python and @node."),
    MAX_IMAGES("N", "16", "Maximum built images per tenant."),
    TOOLS("SET", "all", "all or core. core lists only the five core tools and disables background commands."),
    WORKSPACE("DIR", "", "Each new top-level sandbox starts with a copy of this folder."),
    WORKSPACE_INCLUDE("PATTERN...", "", "Git-ignored files to include in the workspace, in .gitignore syntax."),
    KEEP("", "false", "Under stdio, keep named sandboxes and the project's default sandbox after the server exits."),
    MAX_WORKSPACE("SIZE", "2G", "Maximum workspace size, including git history."),
    ALLOW_APPLY("", "false", "Let the `changes` tool write back to the workspace."),
    ALLOW_APPLY_PATH(
            "PATH...",
            "",
            "A dotfile or dot-folder in the workspace, such as .gitignore, that may also be written back."),
    ALLOW_READ("DIR...", "", "A host folder that write_file may copy from."),
    MOUNT("HOST:GUEST...", "", "A host folder to mount read-only in every sandbox."),
    OUTPUT_DIR("DIR", "", "Where read_file saves files for the user. Default: outputs in the state folder."),
    ALLOW_HOST(
            "PATTERN...",
            "",
            "A host that sandboxes may reach: pypi.org, *.example.com, db.test:5432, or @python, @node, @github, @debian, @ubuntu, @go, @rust, @java, @dev."),
    ALLOW_INTERNET("", "false", "Let sandboxes reach every public address."),
    ROUTE(
            "NAME:PORT=HOST:PORT...",
            "",
            "Routes NAME to a private address, for sandboxes that are allowed to reach NAME."),
    SECRET(
            "ENV@HOST...",
            "",
            "Lets sandboxes use the server's variable ENV in requests to HOST, which must also be allowed. Sandboxes see only a placeholder."),
    SECRETS_KEY(
            "FILE",
            "",
            "A file of 32 or more random characters that encrypts tenants' secrets. Default: secrets.key in the state folder."),
    CA_FILE("FILE...", "", "Additional PEM CA certificates that the gateway and sandboxes trust."),
    BANDWIDTH("SIZE", "1G", "Maximum network traffic per sandbox per second."),
    MAX_CONNECTIONS("N", "128", "Maximum open connections per sandbox. Further connections wait."),
    ALLOW_NETWORK_MODE(
            "MODE...", "", "bridge or host: lets the spec use that mode on docker, which bypasses the gateway."),
    MAX_SANDBOXES(
            "N",
            "64",
            "Maximum running sandboxes, not counting the pool. At the limit, the sandbox that has been idle longest is stopped and keeps its files."),
    MAX_FAMILY("N", "64", "Maximum sandboxes per family (a top-level sandbox and its descendants)."),
    MAX_FAMILY_MEMORY("SIZE", "64G", "Maximum total memory of a family's sandboxes."),
    MAX_DEPTH("N", "4", "Maximum levels of descendants below a top-level sandbox."),
    MAX_CHECKPOINTS("N", "16", "Maximum checkpoints per family."),
    UNDO("N", "0", "How many file-changing calls per sandbox the `checkpoint` tool's `undo` action can revert."),
    QUEUE_TIMEOUT("TIME", "30s", "How long a call waits when every sandbox is busy, or the image is being built."),
    IDLE_TIMEOUT(
            "TIME",
            "",
            "Idle time after which a sandbox is deleted, or never. Default: 1h under serve, otherwise never."),
    RETAIN(
            "TIME",
            "7d",
            "Under serve, an idle named sandbox is stopped instead of deleted, and its files are kept this long."),
    MAX_TIMEOUT("TIME", "1h", "Maximum duration of a call."),
    MAX_LIFETIME(
            "TIME",
            "",
            "Maximum time that a sandbox runs before it is stopped, or never. Its files are kept. Default: 24h under serve, otherwise never. On kubernetes, never means 24h."),
    HEALTH_INTERVAL(
            "TIME",
            "",
            "How often the server checks machines and replaces dead machines, or never. Default: 10s under serve, otherwise never."),
    DRAIN_TIMEOUT("TIME", "5s", "How long serve lets calls finish after SIGTERM."),
    STATE_DIR(
            "DIR",
            "",
            "Folder for sandbox files, the database, logs and the token. Default: agentic-sandbox in the XDG state folder."),
    CACHE_DIR("DIR", "", "Folder for cached images. Default: agentic-sandbox in the XDG cache folder."),
    KVM(
            "USE",
            "auto",
            "auto, off or force. auto uses KVM if /dev/kvm can be opened and, on x86, the CPU reports vmx or svm."),
    FIRECRACKER_DIR(
            "DIR",
            "",
            "Folder with the firecracker and jailer binaries. Default: where setup installs them, then PATH."),
    KERNEL("FILE", "", "An uncompressed guest kernel with its drivers built in, in place of Debian's."),
    ROOTFS("FILE", "", "A VM's root disk (ext4, with Python 3.9 or later), in place of the image."),
    COLD_BOOT(
            "",
            "false",
            "Start every sandbox from scratch: VMs without a template, and bubblewrap without the fork server."),
    SLOWDOWN("N", "1", "Multiplies VM timeouts, for a host that is itself emulated."),
    GPU_DEVICE("ADDR...", "", "The PCI address of a GPU, bound to vfio-pci, that qemu may pass through."),
    KUBE_CONTEXT(
            "NAME",
            "",
            "The kubeconfig context. Default: the current context, or inside a Pod the Pod's service account."),
    KUBE_NAMESPACE("NAME", "", "The namespace for sandbox Pods. Default: the context's namespace."),
    KUBE_REGISTRY(
            "PREFIX",
            "",
            "The registry from which nodes pull this project's images, such as registry.example.com/team."),
    KUBE_RUNTIME_CLASS("NAME", "", "The Pods' RuntimeClass. With a Kata handler, isolation is vm."),
    KUBE_STORAGE_CLASS(
            "NAME", "", "The StorageClass for volumes and preserved sandboxes. Default: the cluster's default class."),
    KUBE_RESERVE(
            "PERCENT",
            "10",
            "A Pod's resource requests, as a percentage of the sandbox's CPUs, memory and disk. The Pod's limits are the full amounts."),
    PORT("N", "8080", "The port that serve listens on. 0 picks a free port."),
    BIND("ADDR", "127.0.0.1", "The address that serve listens on."),
    PUBLIC_HOST(
            "NAME...",
            "",
            "A host name that clients may use to reach serve, in addition to localhost and IP addresses."),
    TLS_CERT("FILE", "", "A PEM certificate chain. Makes serve use HTTPS."),
    TLS_KEY("FILE", "", "The unencrypted PEM private key for --tls-cert."),
    URL(
            "URL",
            "",
            "The server that commands such as create and ls connect to. Default: the server that uses this state folder."),
    E2B("", "false", "Also serve E2B's API, so that E2B's SDKs work with this server."),
    NO_AUTH("", "false", "Serve without a token. Allowed only on a loopback address."),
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

    /**
     * Whether the default is less restrictive than an explicit value. If so, an empty value must not mean the default.
     */
    boolean restricts() {
        return switch (this) {
            case MIN_ISOLATION, BUILD_HOST, KUBE_RUNTIME_CLASS, TLS_CERT, TLS_KEY, SPEC, CONFIG -> true;
            default -> false;
        };
    }

    /** Whether an empty value is rejected. An empty path would expose the current folder to sandboxes. */
    boolean refusesEmptyText() {
        return restricts() || this == WORKSPACE || this == ALLOW_READ || this == ALLOW_APPLY_PATH;
    }

    /** Returns the default, or an empty string if there is no default or the help text describes it. */
    public String defaultValue() {
        return defaultValue;
    }

    public String help() {
        return help;
    }
}
