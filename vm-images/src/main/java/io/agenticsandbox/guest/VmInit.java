package io.agenticsandbox.guest;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Collectors;

/** The part of a VM's initramfs that the server adds to the kernel's: the init script and the agent. */
public final class VmInit {
    /** What the agent prints on the console once the host may connect. */
    public static final String READY = "sandbox: the agent is ready";

    public static final int VSOCK_PORT = 52;

    private static final int PROGRAM = 0100755;
    private static final int FILE = 0100644;

    /** Where one of the third and later disks goes. For {@link GuestLayout#TOOLS}, the disk is the base image's. */
    public record Mount(String path, boolean readOnly) {}

    private VmInit() {}

    /** A cpio archive in the kernel's "newc" format. The path leads to python3. A build's own disk is its root. */
    public static byte[] archive(
            byte[] agentBundle, boolean builds, boolean hasTools, String path, List<Mount> mountPoints) {
        StringBuilder mounts = new StringBuilder();
        for (int index = 0; index < mountPoints.size(); index++) {
            mounts.append("/dev/vd")
                    .append((char) ('c' + index))
                    .append(' ')
                    .append(mountPoints.get(index).path())
                    .append(mountPoints.get(index).readOnly() ? " ro" : " rw")
                    .append('\n');
        }
        String command = "PATH=" + quoted(path) + " exec /bin/busybox chroot . "
                + AgentBundle.command(hasTools).stream().map(VmInit::quoted).collect(Collectors.joining(" "))
                + " </agent\n";
        ByteArrayOutputStream archive = new ByteArrayOutputStream();
        add(archive, "init", PROGRAM, ImageDefinition.resource("vm-init.sh").getBytes(UTF_8));
        add(archive, "agent-command", FILE, command.getBytes(UTF_8));
        add(archive, "mounts", FILE, mounts.toString().getBytes(UTF_8));
        if (builds) {
            add(archive, "builds", FILE, new byte[0]);
        }
        add(archive, "agent", FILE, agentBundle);
        add(archive, "TRAILER!!!", 0, new byte[0]);
        return archive.toByteArray();
    }

    private static String quoted(String word) {
        return "'" + word.replace("'", "'\\''") + "'";
    }

    private static void add(ByteArrayOutputStream archive, String name, int mode, byte[] content) {
        StringBuilder header = new StringBuilder("070701");
        for (int field :
                new int[] {archive.size(), mode, 0, 0, 1, 0, content.length, 0, 0, 0, 0, name.length() + 1, 0}) {
            header.append(HexFormat.of().toHexDigits(field));
        }
        for (byte[] part : List.of((header + name + "\0").getBytes(UTF_8), content)) {
            archive.writeBytes(part);
            archive.writeBytes(new byte[-archive.size() & 3]);
        }
    }
}
