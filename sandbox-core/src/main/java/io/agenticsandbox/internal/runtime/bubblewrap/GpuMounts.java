package io.agenticsandbox.internal.runtime.bubblewrap;

import static io.agenticsandbox.ErrorCode.UNSUPPORTED;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** The host's GPUs as arguments of bwrap: their device nodes, and the libraries that must match the host's driver. */
final class GpuMounts {
    static final String FOLDER = "/.gpu";
    static final String LIBRARIES = FOLDER + "/lib";

    private static final Pattern DEVICE = Pattern.compile("nvidia.*|dri|kfd");
    private static final Pattern DRIVER_LIBRARY = Pattern.compile("lib(cuda|nvidia-[\\w-]+|nvcuvid)\\.so.*");
    private static final List<String> LIBRARY_FOLDERS =
            List.of("usr/lib/x86_64-linux-gnu", "usr/lib/aarch64-linux-gnu", "usr/lib64", "usr/lib");

    private GpuMounts() {}

    static List<String> arguments(Path hostRoot) throws IOException {
        List<String> arguments = new ArrayList<>();
        for (Path device : matching(hostRoot.resolve("dev"), DEVICE)) {
            arguments.addAll(List.of("--dev-bind", device.toString(), "/dev/" + device.getFileName()));
        }
        if (arguments.isEmpty()) {
            throw new SandboxException(
                    UNSUPPORTED, "This machine has no GPU device in /dev. Load its driver, or leave out gpu.");
        }
        Map<String, Path> libraries = new TreeMap<>();
        for (String folder : LIBRARY_FOLDERS) {
            matching(hostRoot.resolve(folder), DRIVER_LIBRARY)
                    .forEach(library -> libraries.putIfAbsent(String.valueOf(library.getFileName()), library));
        }
        libraries.forEach(
                (name, library) -> arguments.addAll(List.of("--ro-bind", library.toString(), LIBRARIES + "/" + name)));
        // The drivers' libraries look their devices up there.
        for (String folder : List.of("/sys/bus/pci", "/sys/class", "/sys/dev", "/sys/devices", "/sys/module")) {
            arguments.addAll(List.of("--ro-bind-try", folder, folder));
        }
        return arguments;
    }

    private static List<Path> matching(Path folder, Pattern name) throws IOException {
        return Folders.list(folder).stream()
                .filter(path -> name.matcher(String.valueOf(path.getFileName())).matches() && Files.exists(path))
                .toList();
    }
}
