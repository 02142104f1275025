package io.agenticsandbox.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.ImageBuilder;
import io.agenticsandbox.RuntimeReport;
import io.agenticsandbox.Usage;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.channel.ChannelClosedException;
import io.agenticsandbox.internal.agent.channel.FakeAgent;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.SandboxRuntime;
import io.agenticsandbox.internal.runtime.Snapshot;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** Disks and machines that exist only in its books, where it also notes each misuse of them. */
public final class FakeRuntime implements SandboxRuntime {
    private final Map<String, FakeDisk> disks = new HashMap<>();
    private final List<FakeMachine> machines = new ArrayList<>();
    private final List<String> misuses = new ArrayList<>();
    private int disksMade;
    private int startsToFail;
    private int maxClaimed;
    private volatile Predicate<String> faults = point -> false;
    private volatile Path snapshotFolder;
    private volatile boolean machinesOutlastServers;

    @Override
    public RuntimeReport probe() {
        throw new AssertionError("only a real MachineProvider probes");
    }

    @Override
    public String buildImage(ImageBuilder builder, Consumer<String> progress) throws IOException {
        throw new IOException("this runtime has no images");
    }

    @Override
    public void prepare(MachineConfig config) {}

    @Override
    public String imageVersion(MachineConfig config) {
        return "first";
    }

    @Override
    public String rootRefusal() {
        return "";
    }

    @Override
    public synchronized Disk createDisk(MachineConfig config) {
        FakeDisk disk = new FakeDisk("disk-" + ++disksMade);
        disks.put(disk.name(), disk);
        return disk;
    }

    @Override
    public synchronized Disk openDisk(MachineConfig config, String name) throws IOException {
        return Optional.ofNullable(disks.get(name)).orElseThrow(() -> new IOException(name + " is gone"));
    }

    @Override
    public synchronized void erase(String name) {
        if (machines.stream().anyMatch(machine -> machine.disk.name.equals(name))) {
            misuses.add(name + " was deleted under its machine");
        }
        disks.remove(name);
        notifyAll();
    }

    @Override
    public Snapshot openSnapshot(MachineConfig config, String name) throws IOException {
        return new FakeSnapshot(snapshotFolder.resolve(name).toRealPath(), config);
    }

    /** From now on its machines are like VMs. */
    public void takeSnapshotsIn(Path folder) {
        snapshotFolder = folder;
    }

    /** From now on its machines are like Pods, whose files are lost unless they are flushed. */
    public void outlastServers() {
        machinesOutlastServers = true;
    }

    /** The test is asked before each start, claim, flush, snapshot, sync and delete. */
    public void failWhen(Predicate<String> test) {
        faults = test;
    }

    public void failOnce(String point) {
        AtomicBoolean hasFailed = new AtomicBoolean();
        failWhen(reached -> reached.equals(point) && !hasFailed.getAndSet(true));
    }

    public boolean fails(String point) {
        return faults.test(point);
    }

    public synchronized boolean hasDisk(String name) {
        return disks.containsKey(name);
    }

    public synchronized boolean hasMachineOn(String disk) {
        return machines.stream().anyMatch(machine -> machine.disk.name.equals(disk));
    }

    public synchronized void failNextStarts(int count) {
        startsToFail = count;
    }

    /** One of those that run, pooled or not. */
    public synchronized void killMachine(int choice) {
        if (!machines.isEmpty()) {
            machines.get(choice % machines.size()).guest.die();
        }
    }

    public synchronized FakeAgent agentOf(String sandbox) {
        return machines.stream()
                .filter(machine -> machine.disk.owner.equals(sandbox))
                .findFirst()
                .orElseThrow()
                .guest;
    }

    /** The most machines that ever ran for sandboxes at once. */
    public synchronized int maxClaimed() {
        return maxClaimed;
    }

    public synchronized List<String> misuses() {
        return List.copyOf(misuses);
    }

    /** Teardown is off the caller's path, so this waits for it. */
    public synchronized void awaitAtMost(int count) throws InterruptedException {
        long deadline = System.nanoTime() + Duration.ofSeconds(30).toNanos();
        while (Math.max(disks.size(), machines.size()) > count && System.nanoTime() < deadline) {
            TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
        }
        assertThat(disks.keySet()).as("disks left").hasSizeLessThanOrEqualTo(count);
        assertThat(machines).as("machines left").hasSizeLessThanOrEqualTo(count);
    }

    private void pass(String point) throws IOException {
        if (fails(point)) {
            throw new IOException("a " + point + " failed, as planned.");
        }
    }

    private synchronized Machine add(FakeMachine machine) throws IOException {
        if (startsToFail > 0) {
            startsToFail--;
            machine.guest.die();
            throw new IOException("a start failed, as planned.");
        }
        if (!disks.containsKey(machine.disk.name)
                || machines.stream().anyMatch(other -> other.disk.equals(machine.disk))) {
            misuses.add(machine.disk.name + " was started while it was deleted or in use");
        }
        machines.add(machine);
        return machine;
    }

    private synchronized void give(FakeMachine machine, String sandbox) {
        if (!machine.disk.owner.isEmpty() && !machine.disk.owner.equals(sandbox)) {
            misuses.add(machine.disk.name + " was given to two sandboxes");
        }
        machine.disk.owner = sandbox;
        machine.guest.belongTo(sandbox);
        maxClaimed = Math.max(maxClaimed, (int) machines.stream()
                .filter(one -> !one.disk.owner.isEmpty() && one.agent.isAlive())
                .count());
    }

    private synchronized void remove(FakeMachine machine) {
        machines.remove(machine);
        notifyAll();
    }

    private final class FakeDisk implements Disk {
        private final String name;
        private String owner = "";

        FakeDisk(String name) {
            this.name = name;
        }

        @Override
        public String name() {
            return name;
        }

        @Override
        public Machine start() throws IOException, InterruptedException {
            pass("start");
            FakeAgent guest = new FakeAgent();
            try {
                return add(new FakeMachine(this, guest, new Agent(guest.connect(), 1)));
            } catch (ChannelClosedException e) {
                throw new IOException(e);
            }
        }

        @Override
        public void sync() throws IOException {
            pass("sync");
        }

        @Override
        public void delete() throws IOException {
            pass("delete");
            erase(name);
        }
    }

    private final class FakeSnapshot implements Snapshot {
        private final Path folder;
        private final MachineConfig config;

        FakeSnapshot(Path folder, MachineConfig config) {
            this.folder = folder;
            this.config = config;
        }

        @Override
        public String name() {
            return folder.getFileName().toString();
        }

        @Override
        public Disk newDisk() {
            return createDisk(config);
        }

        @Override
        public boolean keepsMemory() {
            return true;
        }

        @Override
        public void delete() throws IOException {
            Files.delete(folder);
        }
    }

    private final class FakeMachine implements Machine {
        private final FakeDisk disk;
        private final FakeAgent guest;
        private final Agent agent;

        FakeMachine(FakeDisk disk, FakeAgent guest, Agent agent) {
            this.disk = disk;
            this.guest = guest;
            this.agent = agent;
        }

        @Override
        public Agent agent() {
            return agent;
        }

        @Override
        public void claim(String sandbox) throws IOException {
            pass("claim");
            give(this, sandbox);
        }

        @Override
        public boolean outlastsServer() {
            return machinesOutlastServers;
        }

        @Override
        public void flush() throws IOException {
            pass("flush");
        }

        @Override
        public Optional<Snapshot> snapshot() throws IOException {
            if (snapshotFolder == null) {
                return Optional.empty();
            }
            pass("snapshot");
            return Optional.of(new FakeSnapshot(Files.createTempDirectory(snapshotFolder, "snapshot"), null));
        }

        @Override
        public void destroy() {
            agent.disconnect("it was stopped");
            remove(this);
        }

        @Override
        public Usage usage() {
            return new Usage(Duration.ZERO, 0);
        }
    }
}
