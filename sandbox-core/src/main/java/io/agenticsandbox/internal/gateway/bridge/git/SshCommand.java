package io.agenticsandbox.internal.gateway.bridge.git;

import io.agenticsandbox.Integration;
import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.internal.os.net.Destination;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** How the system's ssh is run for one endpoint: with one key, and nothing of the user's settings or agent. */
final class SshCommand {
    static final int DEFAULT_PORT = 22;

    private static final List<String> OPTIONS = List.of(
            "BatchMode=yes",
            "StrictHostKeyChecking=yes",
            "UpdateHostKeys=no",
            "CheckHostIP=no",
            "PreferredAuthentications=publickey",
            "IdentitiesOnly=yes",
            "IdentityAgent=none",
            "SendEnv=GIT_PROTOCOL",
            "ConnectTimeout=10",
            "ServerAliveInterval=30",
            "LogLevel=ERROR");

    private final List<String> words = new ArrayList<>();
    private final String folder;

    SshCommand(Integration integration, Destination server, Destination route) {
        URI endpoint = integration.endpoint();
        String user = Optional.ofNullable(endpoint.getRawUserInfo())
                .or(integration::user)
                .orElse("git");
        if (!user.matches("\\w[\\w.@-]*") || integration.secret().isPresent()) {
            throw Remote.invalid("an ssh endpoint takes a plain user name and sshKey, and no password or token");
        }
        List<String> options = new ArrayList<>(OPTIONS);
        options.add(fileOption(
                "IdentityFile",
                integration.sshKey().orElseThrow(() -> Remote.invalid("an ssh endpoint needs sshKey"))));
        integration
                .knownHosts()
                .ifPresent(file -> options.addAll(
                        List.of(fileOption("UserKnownHostsFile", file), "GlobalKnownHostsFile=/dev/null")));
        // A route changes where the server is, not who it must be.
        options.add("HostKeyAlias="
                + (server.port() == DEFAULT_PORT ? server.host() : "[" + server.host() + "]:" + server.port()));
        words.addAll(List.of(Programs.require("ssh", "openssh-client"), "-F", "/dev/null", "-T"));
        options.forEach(option -> words.addAll(List.of("-o", option)));
        words.addAll(List.of("-l", user, "-p", Integer.toString(route.port()), "--", route.host()));
        folder = endpoint.getRawPath().isEmpty() ? "" : endpoint.getRawPath().replaceFirst("/?$", "/");
    }

    ProcessBuilder serving(GitRequest request, boolean inVersion2) {
        List<String> command = new ArrayList<>(words);
        command.add(request.service().program() + " '" + (folder + request.path()).replace("'", "'\\''") + "'");
        ProcessBuilder builder = new ProcessBuilder(command);
        builder.environment().clear();
        if (inVersion2) {
            builder.environment().put("GIT_PROTOCOL", "version=2");
        }
        return builder;
    }

    private static String fileOption(String name, Path file) {
        if (!Files.isRegularFile(file) || !Files.isReadable(file)) {
            throw Remote.invalid(file + " is no readable file");
        }
        if (!file.toString().matches("[^\"\\\\%$\\p{Cntrl}]+")) {
            throw Remote.invalid(
                    "ssh would misread the path " + file + ", so move the file to one without \", \\, % or $");
        }
        return name + "=\"" + file + "\"";
    }
}
