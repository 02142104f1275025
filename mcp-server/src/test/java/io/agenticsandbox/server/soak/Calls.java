package io.agenticsandbox.server.soak;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.Reply;
import io.agenticsandbox.server.testing.Rest;
import io.agenticsandbox.server.testing.StreamableClient;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;

/** Calls to whichever server runs. Each gives an answer or is {@link Refused}; all else, a hang too, is a failure. */
record Calls(Service service, Tally tally) {
    static final Duration HANG = Duration.ofMinutes(5);

    private static final Duration PAUSE = Duration.ofMillis(250);

    interface Call<T> {
        T to(Rest api) throws Exception;
    }

    JsonObject tool(String name, Object... arguments) throws Exception {
        return once(api -> {
            Reply reply = new StreamableClient(api.server(), "soak")
                    .begin(name, arguments)
                    .reply();
            if (reply.isError()) {
                throw Refused.parse(reply.text());
            }
            return reply.fields();
        });
    }

    JsonObject post(String path, String body) throws Exception {
        return rest(api -> api.post(path, body)).json();
    }

    Rest.Answer rest(Call<Rest.Answer> request) throws Exception {
        return once(api -> {
            Rest.Answer answer = request.to(api);
            if (answer.status() >= 400) {
                throw Refused.parse(answer.refusal());
            }
            return answer;
        });
    }

    <T> T once(Call<T> call) throws Exception {
        Service.Life life = service.life();
        FutureTask<T> task = new FutureTask<>(() -> call.to(life.api()));
        Thread.startVirtualThread(task);
        tally.add("calls", 1);
        try {
            return task.get(HANG.toSeconds(), TimeUnit.SECONDS);
        } catch (ExecutionException e) {
            Throwable cause = e.getCause() instanceof ExecutionException inner ? inner.getCause() : e.getCause();
            if (cause instanceof Refused refusal) {
                throw noted(refusal);
            }
            if (cause instanceof IOException && life.killed().get()) {
                Eventually.holds(HANG, () -> assertThat(service.life()).isNotSameAs(life));
                throw noted(new Refused(Refused.SERVER_KILLED, cause.toString()));
            }
            throw e;
        }
    }

    /** For a step on a durable sandbox: faults pass, so it must succeed in the end, and nothing may go missing. */
    <T> T insist(Callable<T> step) throws Exception {
        long deadline = System.nanoTime() + HANG.toNanos();
        while (true) {
            try {
                return step.call();
            } catch (Refused refusal) {
                if (refusal.isNotFound() || System.nanoTime() > deadline) {
                    throw new AssertionError("It did not recover: " + refusal.getMessage(), refusal);
                }
            }
        }
    }

    private Refused noted(Refused refusal) throws InterruptedException {
        tally.refused(refusal);
        // As a real client backs off. Otherwise refusals would crowd out all other work.
        Thread.sleep(PAUSE);
        return refusal;
    }
}
