package io.agenticsandbox.server.bench;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.server.client.ServerCommand;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** What every benchmark works with. */
record BenchContext(ServerCommand server, Baselines baselines, RuntimeKind runtime, int rounds, Optional<Path> peers) {
    /**
     * Times the subject and its baselines in turns.
     *
     * @param repeats runs of the subject in each round
     * @param rest untimed, after the subject: lets its background work end before a baseline is timed
     */
    List<Comparison> compare(String name, Job subject, int repeats, Job rest, List<Baselines.Baseline> against)
            throws IOException, InterruptedException {
        Samples own = new Samples();
        List<Samples> theirs = against.stream().map(baseline -> new Samples()).toList();
        for (int round = 0; round < rounds; round++) {
            for (int repeat = 0; repeat < repeats; repeat++) {
                own.time(subject);
            }
            rest.run();
            for (int index = 0; index < against.size(); index++) {
                if (against.get(index).job().isPresent()) {
                    theirs.get(index).time(against.get(index).job().get());
                }
            }
        }
        return IntStream.range(0, against.size())
                .mapToObj(index -> new Comparison(name, own, against.get(index).name(), theirs.get(index)))
                .toList();
    }

    BenchContext withRounds(int count) {
        return new BenchContext(server, baselines, runtime, count, peers);
    }
}
