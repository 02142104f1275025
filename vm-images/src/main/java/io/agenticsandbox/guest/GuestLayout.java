package io.agenticsandbox.guest;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The user, folders and environment that are the same inside every sandbox. */
public final class GuestLayout {
    public static final int UID = 1000;
    public static final String USER = "sandbox";
    public static final String HOSTNAME = "sandbox";
    public static final String WORKSPACE = "/workspace";
    public static final String HOME = "/home/sandbox";
    public static final String TMP = "/tmp";
    public static final String OUTPUT_FOLDER = TMP + "/.output";
    public static final String SCRATCH_FOLDER = "/dev/shm/.agent";
    public static final String SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
    public static final String HOSTS_FILE = "127.0.0.1 localhost " + HOSTNAME + "\n::1 localhost\n";

    /** Processes and threads together. */
    public static final int MAX_PROCESSES = 512;

    /** Takes HTTP, CONNECT and SOCKS5. */
    public static final int PROXY_PORT = 3128;

    /** Speaks the NATS client protocol. sandbox_messages has the number too. */
    public static final int MESSAGING_PORT = 3131;

    /** Where the agent's library.py puts the modules that the user's code may import. */
    public static final String LIBRARY_FOLDER = SCRATCH_FOLDER + "/python";

    public static final String CA_BUNDLE = SCRATCH_FOLDER + "/ca-bundle.pem";

    /** The agent's own Python and programs, read-only. common-setup.sh makes the folder. */
    public static final String TOOLS = "/.sandbox";

    /** Finds the agent's programs, and the image's where the sandbox has no {@link #TOOLS}. */
    public static final String TOOLS_PATH = TOOLS + "/bin:" + SYSTEM_PATH;

    /** A read-only view of the overlay's upper layer, on the runtimes that mount the overlay themselves. */
    public static final String UPPER_LAYER = "/dev/.upper";

    /** Where the agent finds the index and the upper layer, if /workspace and HOME are an overlay on a shared layer. */
    public static final String SHARED_LAYER = "/dev/.layer";

    /** All that root may do: enough for package managers and services. The agent's privileges.py has their numbers. */
    public static final List<String> ROOT_CAPABILITIES = List.of(
            "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID", "NET_BIND_SERVICE", "SYS_CHROOT");

    /** Clients differ in whether they take a range, so the addresses that tests commonly use are listed too. */
    private static final String LOCAL_HOSTS =
            "localhost,127.0.0.1,0.0.0.0,::1," + HOSTNAME + ",127.0.0.2,127.0.0.3,127.0.1.1,127.0.0.0/8";

    private GuestLayout() {}

    /** ALL_PROXY is not the SOCKS address, because httpx would then refuse to start without an extra package. */
    public static Map<String, String> proxyEnvironment() {
        Map<String, String> environment = new TreeMap<>(Map.of("SOCKS_PROXY", "socks5h://127.0.0.1:" + PROXY_PORT));
        // Python's urllib then forgets SOCKS_PROXY, which the websockets package would prefer and cannot use.
        environment.put("socks_proxy", "");
        environment.put("NATS_URL", "nats://127.0.0.1:" + MESSAGING_PORT);
        for (String name : List.of("http_proxy", "https_proxy", "all_proxy", "no_proxy")) {
            String value = name.equals("no_proxy") ? LOCAL_HOSTS : "http://127.0.0.1:" + PROXY_PORT;
            environment.put(name, value);
            environment.put(name.toUpperCase(Locale.ROOT), value);
        }
        return environment;
    }

    /** Makes the usual clients trust {@link #CA_BUNDLE}. */
    public static Map<String, String> bundleEnvironment() {
        Map<String, String> environment = new TreeMap<>(Map.of("APT_CONFIG", SCRATCH_FOLDER + "/apt.conf"));
        Stream.of(
                        "SSL_CERT_FILE",
                        "REQUESTS_CA_BUNDLE",
                        "CURL_CA_BUNDLE",
                        "GIT_SSL_CAINFO",
                        "NODE_EXTRA_CA_CERTS",
                        "PIP_CERT",
                        "AWS_CA_BUNDLE")
                .forEach(name -> environment.put(name, CA_BUNDLE));
        return environment;
    }

    /** The environment of the user's processes: the image's variables, overridden by those that the sandbox needs. */
    public static Map<String, String> environment(Map<String, String> ofImage, int vcpu) {
        Map<String, String> environment = new TreeMap<>();
        environment.put("LANG", "C.UTF-8");
        environment.put("TERM", "dumb");
        environment.put("PAGER", "cat");
        environment.put("GIT_TERMINAL_PROMPT", "0");
        // An editor would wait for a terminal. With this one, git keeps the message that it proposes.
        environment.put("GIT_EDITOR", "true");
        environment.put("MPLBACKEND", "Agg");
        // Numeric libraries would start a thread for each of the host's cores.
        environment.put("OMP_NUM_THREADS", Integer.toString(vcpu));
        environment.put("PIP_DISABLE_PIP_VERSION_CHECK", "1");
        environment.put("NPM_CONFIG_UPDATE_NOTIFIER", "false");
        environment.putAll(ofImage);
        environment.put("HOME", HOME);
        environment.put("USER", USER);
        environment.put("PATH", HOME + "/.local/bin:" + TOOLS + "/path:" + ofImage.getOrDefault("PATH", SYSTEM_PATH));
        // Output that is still buffered would be lost at a timeout.
        environment.put("PYTHONUNBUFFERED", "1");
        // The system's folders are root's, so the user's installs go to HOME.
        environment.put("PIP_BREAK_SYSTEM_PACKAGES", "1");
        environment.put("NPM_CONFIG_PREFIX", HOME + "/.local");
        environment.put("PYTHONPATH", withLibrary(ofImage.getOrDefault("PYTHONPATH", "")));
        environment.merge("NODE_PATH", HOME + "/.local/lib/node_modules", (image, own) -> own + ":" + image);
        return environment;
    }

    /** A PYTHONPATH that also finds {@link #LIBRARY_FOLDER}, last. */
    public static String withLibrary(String pythonPath) {
        return pythonPath.isEmpty() ? LIBRARY_FOLDER : pythonPath + ":" + LIBRARY_FOLDER;
    }
}
