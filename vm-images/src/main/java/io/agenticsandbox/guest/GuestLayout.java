package io.agenticsandbox.guest;

import java.util.Map;
import java.util.TreeMap;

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

    private GuestLayout() {}

    /** The environment of the user's processes: the image's own, under what the sandbox depends on. */
    public static Map<String, String> environment(Map<String, String> ofImage, int vcpu) {
        Map<String, String> environment = new TreeMap<>();
        environment.put("LANG", "C.UTF-8");
        environment.put("TERM", "dumb");
        environment.put("PAGER", "cat");
        environment.put("GIT_TERMINAL_PROMPT", "0");
        environment.put("MPLBACKEND", "Agg");
        // Numeric libraries would start a thread for each of the host's cores.
        environment.put("OMP_NUM_THREADS", Integer.toString(vcpu));
        environment.put("PIP_DISABLE_PIP_VERSION_CHECK", "1");
        environment.put("NPM_CONFIG_UPDATE_NOTIFIER", "false");
        environment.putAll(ofImage);
        environment.put("HOME", HOME);
        environment.put("USER", USER);
        environment.put("PATH", HOME + "/.local/bin:" + ofImage.getOrDefault("PATH", SYSTEM_PATH));
        // Output that is still buffered would be lost at a timeout.
        environment.put("PYTHONUNBUFFERED", "1");
        // The system's folders are read-only, so installs go to HOME, where they can break nothing.
        environment.put("PIP_BREAK_SYSTEM_PACKAGES", "1");
        environment.put("NPM_CONFIG_PREFIX", HOME + "/.local");
        environment.merge("NODE_PATH", HOME + "/.local/lib/node_modules", (image, own) -> own + ":" + image);
        return environment;
    }
}
