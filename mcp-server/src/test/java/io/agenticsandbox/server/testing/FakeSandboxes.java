package io.agenticsandbox.server.testing;

import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.RunResult;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.Sandboxes;
import io.agenticsandbox.server.config.Configuration;
import io.agenticsandbox.server.config.Option;
import io.agenticsandbox.server.config.Values;
import io.agenticsandbox.server.http.Services;
import io.agenticsandbox.server.web.BodyBudget;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/**
 * The public interfaces with no machine behind them. A test gives the answers by names such as "Sandbox.run". Without
 * one, a method runs its default body, or does nothing, or gives another fake, or throws.
 */
public final class FakeSandboxes {
    public static final String ID = "sb_1";

    /** Stands for one method. */
    public interface Answer {
        Object to(List<Object> arguments) throws Exception;
    }

    private record Call(String method, List<Object> arguments) {}

    private final Map<String, Answer> answers = new ConcurrentHashMap<>();
    private final List<Call> calls = new CopyOnWriteArrayList<>();

    public FakeSandboxes() {
        gives("Sandboxes.isDraining", false);
        gives("Tokens.verify", Optional.empty());
        gives("Controls.info", info(ID));
        gives("Sandbox.info", info(ID));
        gives("Sandbox.id", ID);
        gives("Sandbox.created", false);
        gives("Sandbox.notices", List.of());
        gives("Sandbox.run", result("done"));
    }

    public void on(String method, Answer answer) {
        answers.put(method, answer);
    }

    public void gives(String method, Object value) {
        on(method, arguments -> value);
    }

    /** The arguments of each call of that method so far. */
    public List<List<Object>> callsOf(String method) {
        return calls.stream()
                .filter(call -> call.method().equals(method))
                .map(Call::arguments)
                .toList();
    }

    public Services services(BodyBudget bodies) {
        // The server sweeps its state folder, which must not be the developer's.
        Values values = new Values(Map.of(Option.STATE_DIR, List.of("target/fake-state")), Map.of());
        return Services.of(Configuration.of(values, true), fake(Sandboxes.class), bodies);
    }

    /** A running sandbox with nothing optional. */
    public static SandboxInfo info(String id) {
        return new SandboxInfo(
                id,
                Optional.empty(),
                SandboxInfo.State.RUNNING,
                RuntimeKind.DOCKER,
                Optional.empty(),
                "base",
                2,
                1024,
                2048,
                Map.of(),
                Instant.EPOCH,
                List.of(),
                List.of(),
                Map.of(),
                "",
                Optional.empty(),
                List.of(),
                Optional.empty(),
                Optional.empty(),
                false,
                false,
                Optional.empty());
    }

    public static RunResult result(String stdout) {
        return new RunResult(
                stdout,
                "",
                "",
                Optional.empty(),
                OptionalInt.of(0),
                false,
                false,
                false,
                Optional.empty(),
                Optional.empty(),
                Duration.ZERO,
                List.of(),
                Optional.empty(),
                false);
    }

    private <T> T fake(Class<T> type) {
        return type.cast(Proxy.newProxyInstance(
                type.getClassLoader(),
                new Class<?>[] {type},
                (proxy, method, arguments) ->
                        answer(proxy, method, List.of(requireNonNullElse(arguments, new Object[0])))));
    }

    private @Nullable Object answer(Object proxy, Method method, List<Object> arguments) throws Throwable {
        String name = method.getDeclaringClass().getSimpleName() + "." + method.getName();
        calls.add(new Call(name, arguments));
        Answer answer = answers.get(name);
        Class<?> type = method.getReturnType();
        if (answer != null) {
            return answer.to(arguments);
        }
        if (method.isDefault()) {
            return InvocationHandler.invokeDefault(proxy, method, arguments.toArray());
        }
        if (type == void.class) {
            return null;
        }
        if (type.isInterface() && type.getPackage().equals(Sandboxes.class.getPackage())) {
            return fake(type);
        }
        throw new UnsupportedOperationException("The test gave no answer for " + name);
    }
}
