package io.agenticsandbox.server.bench;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.client.ServerCommand;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** Requests to `serve` with many stopped sandboxes in its state folder, beside the same requests with few. */
final class StoredBenchmarks {
    private static final int FEW = 10;
    private static final int MAX_RESTARTS = 15;
    private static final int CREATES_PER_ROUND = 4;
    private static final int PAGES_PER_ROUND = 30;
    private static final String NEW_NAME = "measured";

    private final ServerCommand server;
    private final Path state;
    private final int count;
    private final Samples starts = new Samples();
    private final Samples firstRequests = new Samples();
    private final Samples creates = new Samples();
    private final Samples pages = new Samples();

    private StoredBenchmarks(ServerCommand server, Path folder, int count) throws IOException, InterruptedException {
        this.server = server;
        this.state = folder.resolve(Integer.toString(count));
        this.count = count;
        StoredSandboxes.fill(server, state, count);
    }

    static List<Comparison> measure(int count, String name, BenchContext bench)
            throws IOException, InterruptedException {
        // The disks of the other runtimes are not folders, and cannot be copied cheaply.
        if (bench.runtime() != RuntimeKind.BUBBLEWRAP) {
            return List.of();
        }
        try (Scratch scratch = Scratch.of(bench)) {
            StoredBenchmarks many = new StoredBenchmarks(bench.server(), scratch.path(), count);
            StoredBenchmarks few = new StoredBenchmarks(bench.server(), scratch.path(), FEW);
            inTurns(Math.min(bench.rounds(), MAX_RESTARTS), many::restart, few::restart);
            try (HttpService withMany = HttpService.start(bench.server(), many.state);
                    HttpService withFew = HttpService.start(bench.server(), few.state)) {
                Samples warmUp = new Samples();
                inTurns(bench.rounds(), () -> create(withMany, warmUp), () -> create(withFew, warmUp));
                inTurns(
                        bench.rounds() * CREATES_PER_ROUND,
                        () -> create(withMany, many.creates),
                        () -> create(withFew, few.creates));
                int pageCount = bench.rounds() * PAGES_PER_ROUND;
                inTurns(pageCount, () -> page(withMany), () -> page(withFew));
                inTurns(
                        pageCount,
                        () -> many.pages.time(() -> page(withMany)),
                        () -> few.pages.time(() -> page(withFew)));
                many.requireLastCopy(withMany);
                few.requireLastCopy(withFew);
            }
            String baseline = "with " + FEW;
            return List.of(
                    new Comparison("a create, " + name, many.creates, baseline, few.creates),
                    new Comparison("a page of the list, " + name, many.pages, baseline, few.pages),
                    new Comparison(
                            "the first request after a restart, " + name,
                            many.firstRequests,
                            baseline,
                            few.firstRequests),
                    new Comparison("a start until serve listens, " + name, many.starts, baseline, few.starts));
        }
    }

    /** Each goes first in every other round, so that neither always meets the other's background work. */
    private static void inTurns(int rounds, Job one, Job other) throws IOException, InterruptedException {
        for (int round = 0; round < rounds; round++) {
            for (Job job : round % 2 == 0 ? List.of(one, other) : List.of(other, one)) {
                job.run();
            }
        }
    }

    /** The start is timed too, because work that moves there would otherwise go unseen. */
    private void restart() throws IOException, InterruptedException {
        long begun = System.nanoTime();
        try (HttpService service = HttpService.start(server, state)) {
            starts.add((System.nanoTime() - begun) / 1e6);
            create(service, firstRequests);
        }
    }

    /** The machine's start and the deletion are not timed, and end before the next sample. */
    private static void create(HttpService service, Samples samples) throws IOException, InterruptedException {
        samples.time(() -> service.create(NEW_NAME));
        service.api().call("POST", "/sandboxes/" + NEW_NAME + "/start");
        service.api().call("DELETE", "/sandboxes/" + NEW_NAME);
    }

    private static void page(HttpService service) throws IOException, InterruptedException {
        int size = service.api()
                .call("GET", "/sandboxes?limit=" + FEW)
                .objects("sandboxes")
                .size();
        if (size != FEW) {
            throw new IOException("A page should have had " + FEW + " sandboxes, but had " + size);
        }
    }

    /** The figures would mean nothing if the server had ignored or deleted the copies. */
    private void requireLastCopy(HttpService service) throws IOException, InterruptedException {
        JsonObject last = service.api().call("GET", "/sandboxes/" + StoredSandboxes.name(count - 1));
        if (!last.text("state").equals("stopped")) {
            throw new IOException("A stored sandbox should have been stopped, but was " + last);
        }
    }
}
