package io.agenticsandbox.internal.agent;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.NOT_READY;
import static io.agenticsandbox.ErrorCode.SANDBOX_LOST;
import static io.agenticsandbox.ErrorCode.TOO_LARGE;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.channel.Channel;
import io.agenticsandbox.internal.agent.channel.ChannelClosedException;
import io.agenticsandbox.internal.agent.channel.Exchange;
import io.agenticsandbox.internal.agent.channel.Frame;
import io.agenticsandbox.internal.os.HostFaults;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Sends requests to one guest agent, and enforces the host's own deadlines on them. */
public final class Agent {
    /** How long the agent has, after a request's timeout, to stop the work and reply. */
    private static final Duration GRACE = Duration.ofSeconds(30);

    private static final int MAX_MESSAGE_LENGTH = 2000;
    private static final int STREAM_WINDOW = 192 << 10;
    private static final int FAST_STREAM_WINDOW = 1 << 20;
    private static final int MAX_FAST_STREAMS = 4;

    private final Set<Exchange> fastStreams = ConcurrentHashMap.newKeySet();
    private static final int INPUT_BUFFER = 64 << 10;

    /** Takes a request's data frames. */
    public interface Receiver {
        Receiver NONE = frame -> {};

        void accept(Frame frame) throws IOException, InterruptedException;
    }

    private volatile Channel channel;
    private volatile boolean isRootWithheld;
    private final Duration grace;

    /** Patience multiplies the deadlines, for emulated machines. */
    public Agent(Channel channel, int patience) {
        this(channel, GRACE.multipliedBy(patience));
    }

    Agent(Channel channel, Duration grace) {
        this.channel = channel;
        this.grace = grace;
    }

    public static JsonObject request(String operation) {
        return new JsonObject().put("op", operation);
    }

    /** Records that the agent refuses root until the host sends it the sandbox's rights. */
    public void markRootWithheld() {
        isRootWithheld = true;
    }

    public boolean isRootWithheld() {
        return isRootWithheld;
    }

    public boolean isAlive() {
        return channel.isOpen();
    }

    /** Leaves the agent running, for a later {@link #reattach}. Requests in flight fail. */
    public void detach(String key) throws InterruptedException {
        channel.detach(key, grace);
    }

    public void reattach(Channel fresh) {
        channel = fresh;
    }

    /** Fails the requests in flight, for a reason that completes "The sandbox was lost: …". */
    public void disconnect(String reason) {
        channel.close(reason);
    }

    public JsonObject call(JsonObject request) throws InterruptedException {
        return call(request, Duration.ZERO, null, Receiver.NONE);
    }

    /** An interrupt, or a failure of the input or the receiver, cancels the work and waits until it has stopped. */
    public JsonObject call(JsonObject request, Duration timeout, @Nullable InputStream input, Receiver receiver)
            throws InterruptedException {
        return parse(send(request, timeout, input, receiver));
    }

    private byte[] send(JsonObject request, Duration timeout, @Nullable InputStream input, Receiver receiver)
            throws InterruptedException {
        Exchange exchange = begin(request, input != null);
        CompletableFuture<IOException> inputFailure = new CompletableFuture<>();
        Thread feeder = input == null
                ? null
                : Thread.startVirtualThread(() -> feed(exchange, input, timeout.plus(grace), inputFailure));
        try {
            byte[] answer = await(exchange, timeout, receiver, () -> feeder != null && feeder.isAlive());
            if (inputFailure.isDone()) {
                throw unreadable(inputFailure.join());
            }
            return answer;
        } finally {
            if (feeder != null) {
                feeder.interrupt();
            }
        }
    }

    public Exchange begin(JsonObject request, boolean hasInput) throws InterruptedException {
        try {
            return channel.begin(Json.bytes(request), hasInput);
        } catch (ChannelClosedException e) {
            throw lost(e);
        }
    }

    /** Starts a request that carries a connection. Its window is small, because many may be open at once. */
    public Exchange beginStream(JsonObject request) throws InterruptedException {
        return beginStream(request, STREAM_WINDOW);
    }

    /** The same for a tunnel. A few at a time get a larger window, and so larger frames, which cost less for each byte. */
    Exchange beginFastStream(JsonObject request) throws InterruptedException {
        fastStreams.removeIf(Exchange::isFinished);
        if (fastStreams.size() >= MAX_FAST_STREAMS) {
            return beginStream(request);
        }
        Exchange exchange = beginStream(request, FAST_STREAM_WINDOW);
        fastStreams.add(exchange);
        return exchange;
    }

    private Exchange beginStream(JsonObject request, int window) throws InterruptedException {
        try {
            return channel.begin(Json.bytes(request.put("window", window)), true, window);
        } catch (ChannelClosedException e) {
            throw lost(e);
        }
    }

    /** Reads the first frame of an exchange from {@link #beginStream}. The agent sends that frame immediately. */
    Frame firstFrame(Exchange exchange) throws InterruptedException {
        return nextFrame(exchange, grace)
                .orElseThrow(() -> new SandboxException(NOT_READY, "The sandbox is too busy to answer. Try again."));
    }

    Optional<Frame> nextFrame(Exchange exchange, Duration timeout) throws InterruptedException {
        try {
            return exchange.next(System.nanoTime() + timeout.toNanos());
        } catch (ChannelClosedException e) {
            throw lost(e);
        }
    }

    /** Waits for the exit frame of an exchange from {@link #begin}. */
    JsonObject finish(Exchange exchange, Duration timeout, Receiver receiver) throws InterruptedException {
        return parse(await(exchange, timeout, receiver, () -> false));
    }

    /** Stops an exchange that has not ended. Even an interrupted caller waits, so that the work is gone on return. */
    public void cancel(Exchange exchange) {
        exchange.cancel();
        try {
            Threads.awaitUninterruptibly(
                    Threads.inBackground(() -> receive(exchange, Duration.ZERO, Receiver.NONE, () -> false)));
        } catch (ExecutionException machineGone) {
            // The work ended with the machine.
        }
    }

    private byte[] await(Exchange exchange, Duration timeout, Receiver receiver, BooleanSupplier isSendingInput)
            throws InterruptedException {
        try {
            Optional<byte[]> answer = receive(exchange, timeout, receiver, isSendingInput);
            if (answer.isPresent()) {
                return answer.get();
            }
            cancel(exchange);
            exchange.requireOpenChannel();
        } catch (ChannelClosedException e) {
            throw lost(e);
        } catch (IOException e) {
            cancel(exchange);
            throw unreadable(e);
        } catch (InterruptedException | RuntimeException e) {
            cancel(exchange);
            throw e;
        }
        throw new SandboxException(
                TOO_LARGE,
                "The call's time ran out before all of its data was passed on, so it was cancelled. The sandbox"
                        + " still runs. Read or send faster, or transfer less at once.");
    }

    /**
     * Returns the exit frame's payload, or closes the channel at the deadline. A streaming call may be late only
     * because its client is slow, so it returns empty instead, and the agent's response to a cancel shows whether it
     * is alive.
     */
    private Optional<byte[]> receive(
            Exchange exchange, Duration timeout, Receiver receiver, BooleanSupplier isSendingInput)
            throws ChannelClosedException, IOException, InterruptedException {
        long deadline = System.nanoTime() + timeout.plus(grace).toNanos();
        boolean hasStreamed = false;
        while (true) {
            Optional<Frame> frame = exchange.next(deadline);
            if (frame.isPresent() && frame.get().type() == Frame.Type.EXIT) {
                return Optional.of(frame.get().payload());
            }
            // A finished exchange has at most one window left, which a late reader may still have.
            if (frame.isPresent() && (System.nanoTime() - deadline <= 0 || exchange.isFinished())) {
                receiver.accept(frame.get());
                hasStreamed = !receiver.equals(Receiver.NONE);
            } else if (hasStreamed || isSendingInput.getAsBoolean()) {
                return Optional.empty();
            } else {
                channel.close("it stopped answering");
                exchange.requireOpenChannel();
            }
        }
    }

    /** Throws the agent's refusal, if the answer is one. */
    JsonObject parse(byte[] answer) {
        JsonObject parsed;
        try {
            parsed = JsonObject.of(Json.parse(answer));
        } catch (IOException | RuntimeException e) {
            channel.close("its agent's answer was not JSON");
            throw new SandboxException(SANDBOX_LOST, lostMessage("its agent broke"), e);
        }
        if (parsed.has("error")) {
            throw refusal(parsed.text("error"), parsed.text("message"));
        }
        return parsed;
    }

    private static void feed(
            Exchange exchange, InputStream input, Duration patience, CompletableFuture<IOException> failure) {
        byte[] buffer = new byte[INPUT_BUFFER];
        try {
            for (int count = input.read(buffer); count >= 0; count = input.read(buffer)) {
                if (!exchange.write(buffer, 0, count, patience)) {
                    return;
                }
            }
            exchange.endInput();
        } catch (IOException e) {
            // Ending the input normally would make the agent treat partial input as complete.
            failure.complete(e);
            exchange.cancel();
        } catch (InterruptedException callEnded) {
            // Nobody reads the rest.
        }
    }

    private static SandboxException refusal(String label, String message) {
        ErrorCode code = Stream.of(ErrorCode.values())
                .filter(known -> known.label().equals(label))
                .findFirst()
                .orElse(INTERNAL);
        return new SandboxException(code, Clip.of(message).within(MAX_MESSAGE_LENGTH));
    }

    private static SandboxException unreadable(IOException cause) {
        return HostFaults.of("The transfer failed on the host", cause, "Try again.");
    }

    private static SandboxException lost(ChannelClosedException cause) {
        return new SandboxException(SANDBOX_LOST, lostMessage(String.valueOf(cause.getMessage())), cause);
    }

    private static String lostMessage(String reason) {
        return "The sandbox was lost: " + reason + ". The call may have run in part and was not repeated. "
                + "Unless the sandbox was deleted, the next call brings it back and says what it has lost.";
    }
}
