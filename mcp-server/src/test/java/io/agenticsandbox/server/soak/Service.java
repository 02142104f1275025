package io.agenticsandbox.server.soak;

import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Machines;
import io.agenticsandbox.server.testing.Rest;
import io.agenticsandbox.server.testing.Server;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;

/** The servers that follow one another on one state folder, and what they have made on the host. */
final class Service implements AutoCloseable {
    /** Fixed, so that a server at rest always holds the same. */
    static final int POOL = 4;

    /** One server. It is marked before it is killed, which alone excuses a broken connection. */
    record Life(Server server, Rest api, AtomicBoolean killed) {}

    private final String runtime;
    private final StateDisk disk;
    private final Optional<Engine> engine;
    private final Set<String> ids = ConcurrentHashMap.newKeySet();
    private volatile Life life;

    Service(String runtime, StateDisk disk, Optional<Engine> engine) throws Exception {
        this.runtime = runtime;
        this.disk = disk;
        this.engine = engine;
        this.life = start();
    }

    Life life() {
        return life;
    }

    void killAndRestart() throws Exception {
        ids.addAll(disk.names("servers"));
        life.killed().set(true);
        life.server().kill();
        saveLog();
        life.server().close();
        life = start();
    }

    /** Kills machines at random, and gives the number of processes that were hit. */
    int killSandboxes(Random random) throws Exception {
        List<ProcessHandle> machines = engine.isPresent() ? engine.get().containerProcesses() : supervisors();
        return (int) machines.stream()
                .filter(process -> random.nextInt(4) == 0)
                .filter(ProcessHandle::destroyForcibly)
                .count();
    }

    /** The processes outside the sandboxes that those depend on, and the fork server. A forked one may have lost its parent. */
    private List<ProcessHandle> supervisors() throws Exception {
        List<ProcessHandle> found = new ArrayList<>();
        Path hostsPids = Files.readSymbolicLink(Path.of("/proc/self/ns/pid"));
        for (String id : disk.names("servers")) {
            for (ProcessHandle process : new Machines(runtime, Path.of(id)).processes()) {
                try {
                    if (process.info().command().orElse("").matches(".*/(bwrap|python3[.0-9]*)")
                            && Files.readSymbolicLink(Path.of("/proc/" + process.pid() + "/ns/pid"))
                                    .equals(hostsPids)) {
                        found.add(process);
                    }
                } catch (IOException ended) {
                    // There is nothing left to kill.
                }
            }
        }
        return found;
    }

    /** What any of the servers has on the host, by kind. */
    Map<String, List<String>> resources() throws Exception {
        ids.addAll(disk.names("servers"));
        List<String> processes = new ArrayList<>();
        for (String id : ids) {
            new Machines(runtime, Path.of(id))
                    .processes()
                    .forEach(process -> processes.add(
                            process + " " + process.info().command().orElse("")));
        }
        Map<String, List<String>> found = new TreeMap<>();
        found.put("processes", processes);
        found.put(
                "cgroups",
                Command.run("find", "/sys/fs/cgroup", "-maxdepth", "8", "-type", "d")
                        .stdout()
                        .lines()
                        .filter(this::bearsAnId)
                        .toList());
        found.put("mounts", disk.mounts().stream().filter(this::bearsAnId).toList());
        found.put("disks", disk.names("disks"));
        found.put("logs", disk.names("logs"));
        found.put("server folders", disk.names("servers"));
        if (engine.isPresent()) {
            found.put("containers", engine.get().containers());
            found.put("volumes", engine.get().volumes());
        }
        return found;
    }

    @Override
    public void close() throws IOException, InterruptedException {
        if (life.server().process().isAlive()) {
            saveLog();
        }
        life.server().close();
    }

    private boolean bearsAnId(String text) {
        return ids.stream().anyMatch(text::contains);
    }

    private void saveLog() throws IOException {
        Files.writeString(
                Path.of("target", "soak-" + runtime + ".log"),
                life.server().log(),
                StandardOpenOption.CREATE,
                StandardOpenOption.APPEND);
    }

    private Life start() throws Exception {
        Map<String, String> environment =
                new TreeMap<>(engine.map(Engine::environment).orElse(Map.of()));
        // Otherwise most full collections leave dead objects in place, which would count as live heap.
        environment.put("AGENTIC_SANDBOX_JAVA_OPTS", "-XX:MarkSweepAlwaysCompactCount=1");
        Server server = Server.start(
                disk.wrapper(),
                "serve",
                disk.state(),
                environment,
                List.of(
                        "--port=0",
                        "--runtime=" + runtime,
                        "--pool=" + POOL,
                        "--max-pool=" + POOL,
                        "--max-sandboxes=256",
                        "--queue-timeout=4m"));
        return new Life(server, Rest.of(server), new AtomicBoolean());
    }
}
