package io.agenticsandbox.server.tools;

import io.agenticsandbox.Network;
import io.agenticsandbox.Settings;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** Adds facts about this server's sandboxes to tool descriptions, because not every client shows the instructions. */
public final class ToolDescriptions {
    private ToolDescriptions() {}

    public static String of(Settings settings) {
        String installed = settings.image().equals(Settings.BASE_IMAGE)
                ? "The standard image has numpy, pandas, matplotlib, openpyxl, Node, gcc, git, curl, jq and ripgrep."
                : "The image is " + settings.image() + ".";
        String project =
                settings.files().workspace().isPresent() ? " /workspace starts as a copy of the user's project." : "";
        Set<String> mounts = new TreeSet<>(settings.files().mounts().keySet());
        return installed + " " + network(settings.network()) + project
                + (mounts.isEmpty() ? "" : " Read-only data: " + brief(mounts) + ".");
    }

    private static String network(Network network) {
        String reach = network.allowInternet() || network.mode() != Network.Mode.ISOLATED
                ? "The internet is open."
                : network.allowedHosts().isEmpty()
                        ? "The network refuses every host until the user allows it."
                        : "The network allows only " + brief(network.allowedHosts()) + ".";
        List<String> secrets = network.secrets().stream()
                .map(secret -> "$" + secret.variable() + " for " + secret.host())
                .toList();
        List<String> bridges = network.integrations().stream()
                .map(integration -> integration.type().label())
                .distinct()
                .toList();
        return reach
                + (secrets.isEmpty() ? "" : " Secrets that work in headers: " + brief(secrets) + ".")
                + (bridges.isEmpty() ? "" : " Set up in the environment: " + brief(bridges) + ".");
    }

    static String profiles(Settings settings) {
        return "Profiles: " + brief(new TreeSet<>(settings.profiles().keySet())) + ".";
    }

    static String readableFolders(Settings settings) {
        List<Path> folders = settings.files().readable();
        return folders.isEmpty()
                ? "from_host needs the server's --allow-read."
                : "from_host may be under " + brief(folders) + ".";
    }

    private static String brief(Collection<?> items) {
        List<String> all = items.stream().map(String::valueOf).toList();
        List<String> shown = ToolResult.leading(all, 150);
        return String.join(", ", shown) + (shown.size() < all.size() ? " …" : "");
    }
}
