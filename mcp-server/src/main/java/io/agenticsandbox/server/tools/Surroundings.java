package io.agenticsandbox.server.tools;

import io.agenticsandbox.Settings;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** What a model should know of this server's sandboxes. Not every client shows it the instructions. */
public final class Surroundings {
    private Surroundings() {}

    public static String of(Settings settings) {
        String installed = settings.image().equals(Settings.BASE_IMAGE)
                ? "The standard image has numpy, pandas, matplotlib, openpyxl, Node, gcc, git, curl and ripgrep."
                : "The image is " + settings.image() + ".";
        String project = settings.files().workspace().isPresent() ? " /workspace starts as a copy of the user's project." : "";
        Set<String> mounts = new TreeSet<>(settings.files().mounts().keySet());
        return installed + " There is no network." + project + (mounts.isEmpty() ? "" : " Read-only data: " + brief(mounts) + ".");
    }

    static String readableFolders(Settings settings) {
        List<Path> folders = settings.files().readable();
        return folders.isEmpty() ? "from_host needs the server's --allow-read." : "from_host may be under " + brief(folders) + ".";
    }

    private static String brief(Collection<?> items) {
        List<String> all = items.stream().map(String::valueOf).toList();
        List<String> shown = ToolResult.leading(all, 150);
        return String.join(", ", shown) + (shown.size() < all.size() ? " …" : "");
    }
}
